package yaml

import (
	"fmt"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// schedule is the value of the key `schedule`. At most one field is set.
type schedule struct {
	crons  []string
	every  timetable.CalendarDuration
	quartz string
	assets []placed[models.AssetName]
}

var (
	dateShape = shape{expected: "a date such as 2026-01-31", scalar: dag.StringParam}

	cron = checked("a cron", func(text string) (string, error) { return text, timetable.CheckCron(text) })

	scheduleKeys = newTable("a schedule", adviseInSchedule,
		define("quartz", "A Quartz cron, which begins with seconds.",
			checked("a Quartz cron", func(text string) (string, error) { return text, timetable.CheckQuartz(text) }),
			func(s *schedule, v string) { s.quartz = v }),
		define("assets", "A run starts each time all of these have been produced anew.", listOf("a list of assets", withPlace(asset)),
			func(s *schedule, v []placed[models.AssetName]) { s.assets = v }).calledElsewhere("datasets"),
	)

	scheduleForm = form[schedule]{shape{
		expected: "a cron, a preset, a duration, a list of crons, {quartz: ...} or {assets: [...]}",
		scalar:   dag.StringParam, items: &cron.shape, keys: scheduleKeys.infos,
	}, readSchedule}
)

func readSchedule(r *reader, f field) (s schedule, ok bool) {
	switch f.kind {
	case listNode:
		s.crons, ok = listOf("", cron).read(r, f)
		return s, ok
	case mappingNode:
		r.exclusive(f.node, scheduleKeys.names, "keep one of them")
		return object("", scheduleKeys).read(r, f)
	default:
		return checked("", parseSchedule).read(r, f)
	}
}

func parseSchedule(text string) (schedule, error) {
	if text == "" || strings.EqualFold(text, "none") {
		return schedule{}, nil
	}
	every, err := timetable.ParseCalendarDuration(text)
	switch {
	case err == nil && every.Length() < time.Second:
		return schedule{}, fmt.Errorf("%.40q is too short: use 1s or more", text)
	case err == nil:
		return schedule{every: every}, nil
	case len(strings.Fields(text)) <= 2 && '0' <= text[0] && text[0] <= '9' && !strings.ContainsAny(text, "*:"):
		return schedule{}, err
	case timetable.CheckCron("@"+text) == nil:
		return schedule{}, fmt.Errorf(`a preset begins with @: write "@%s"`, text)
	default:
		return schedule{crons: []string{text}}, timetable.CheckCron(text)
	}
}

func (d *dagDraft) setSchedule(s schedule) {
	spec := &d.DAG.Schedule
	spec.Crons, spec.Quartz = s.crons, s.quartz
	spec.SetEvery(s.every)
	for _, asset := range s.assets {
		if d.AssetsAt == nil {
			d.AssetsAt = map[models.AssetName]dag.Position{}
		}
		if _, repeated := d.AssetsAt[asset.value]; !repeated {
			d.AssetsAt[asset.value] = asset.node.at()
			d.DAG.Assets = append(d.DAG.Assets, asset.value)
		}
	}
}

func readStartDate(r *reader, d *dagDraft, f field) {
	start, _, err := timetable.ParseDate(f.text, d.zone)
	if err != nil {
		r.errorf(f.node, "%s: %v", f.name, err)
	}
	d.DAG.Schedule.Start = start.UTC()
}

func readEndDate(r *reader, d *dagDraft, f field) {
	end, hasTime, err := timetable.ParseDate(f.text, d.zone)
	if err == nil && !hasTime {
		end, _, err = timetable.ParseDate(strings.TrimSpace(f.text)+" 23:59:59", d.zone)
	}
	if err != nil {
		r.errorf(f.node, "%s: %v", f.name, err)
	}
	d.DAG.Schedule.End = end.UTC()
}

func parseDay(text string) (string, error) {
	day, hasTime, err := timetable.ParseDate(text, time.UTC)
	if hasTime {
		return "", fmt.Errorf("%.40q has a time, and only whole days are skipped: remove the time", text)
	}
	return day.Format(time.DateOnly), err
}

// checkSchedule checks the schedule against the DAG's other keys, such as end_date, overlap and params.
func (r *reader) checkSchedule(d *dagDraft, root *node) {
	spec := d.DAG.Schedule
	bounded := !spec.Start.IsZero() && !spec.End.IsZero()
	if table, err := timetable.New(spec); err != nil {
		at := root
		if bounded && spec.End.Before(spec.Start) {
			at = root.get("end_date")
		} else if written := root.get("schedule"); written != nil {
			at = written
		}
		r.errorf(at, "%v", err)
	} else if bounded && spec.Fires() {
		if _, fires := table.Next(time.Time{}); !fires {
			r.warnf(root.get("end_date"), "the schedule never fires between start_date and end_date: move one of them")
		}
	}

	if spec.Catchup == timetable.CatchupAll && d.DAG.Overlap != models.SideBySide {
		r.warnf(root.get("overlap"), "with catchup: true every tick gets a run, so overlap: %s has no effect: remove one of them", d.DAG.Overlap)
	}
	if spec.Fires() || len(d.DAG.Assets) > 0 {
		for _, key := range d.required {
			r.errorf(key, "parameter %q has no default, so a scheduled run would have no value for it: "+
				"give it a default, or remove the schedule", key.text)
		}
	}
}
