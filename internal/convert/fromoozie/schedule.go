package fromoozie

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/coordinator"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	day = 24 * time.Hour
	// manyRuns stands for unlimited concurrency, which a DAG file cannot express.
	manyRuns = 1000
)

func (t *coordinatorTranslator) setSchedule() {
	spec, out := t.DAG.Schedule, t.out
	t.moveTo(t.Root)
	t.zone, _ = timetable.LoadZone(spec.Zone) // The compiler has checked the zone.
	if spec.UTCCron.Expr != "" {
		t.setCron(strings.Fields(spec.UTCCron.Expr), spec.Start)
	} else {
		t.setStride(spec.Stride)
	}
	if t.zone.String() != "UTC" {
		out.Timezone = t.zone.String()
	}
	t.sample(spec)
	out.Paused, out.MaxActiveRuns = t.DAG.Paused, cmp.Or(t.DAG.MaxActiveRuns, manyRuns)
	if throttle := t.Root.Child("controls").Child("throttle"); throttle != nil {
		t.dropf(throttle.At, "<throttle> has no counterpart: runs that wait now count towards max_active_runs")
	}
	if out.Schedule+out.Quartz == "" {
		t.notef(convert.Dropped, "no native schedule fires at the times of this frequency, so the DAG has none: write one")
		return
	}
	out.Start, out.End, out.Catchup = t.samples[0], spec.End, "true"
	if out.End.Before(out.Start) {
		out.Start = spec.Start
	}
	t.moveTo(t.Root.Child("controls").Child("execution"))
	switch t.Coordinator.Controls.Execution {
	case coordinator.LastOnly:
		out.Catchup, out.Overlap = "latest", models.KeepLatest
	case coordinator.None:
		out.Catchup, out.Overlap = "", models.SkipIfOpen
	case coordinator.LIFO:
		t.notef(convert.Changed, "LIFO has no counterpart: the oldest run now goes first")
	default:
	}
}

// setCron translates a cron. It stays in UTC, since Oozie matches it in UTC.
func (t *coordinatorTranslator) setCron(fields []string, start time.Time) {
	if _, nextChange := start.In(t.zone).ZoneBounds(); !nextChange.IsZero() {
		t.notef(convert.Changed, "the cron now stays on UTC all year: to follow the clocks of %s, write it in that zone", t.zone)
	}
	t.zone = time.UTC
	if fields[4] == "*" && fields[2] != "?" {
		fields[4] = "?"
	} else if fields[2] == "*" && fields[4] != "?" {
		fields[2] = "?"
	}
	quartz := "0 " + strings.Join(fields, " ")
	if _, err := timetable.New(timetable.Spec{Quartz: quartz}); err == nil {
		t.out.Quartz = quartz
	}
}

func (t *coordinatorTranslator) setStride(s timetable.Stride) {
	first, days := s.From.In(t.zone), s.Count
	if s.Unit == timetable.Week {
		days *= 7
	}
	clock := fmt.Sprintf("%d %d ", first.Minute(), first.Hour())
	switch {
	case s.Unit == timetable.Minute:
		t.out.Schedule = timetable.CalendarDuration{Elapsed: time.Duration(s.Count) * time.Minute}.String()
	case s.Unit == timetable.Month:
		t.out.Schedule = monthly(clock, first, s.Count)
	case days == 1:
		t.out.Schedule = clock + "* * *"
	case days == 7:
		t.out.Schedule = clock + "* * " + strconv.Itoa(int(first.Weekday()))
	default:
		t.out.Schedule = strconv.Itoa(days) + "d"
	}
}

// monthly returns a cron that fires every count months, or "" if no cron can.
func monthly(clock string, first time.Time, count int) string {
	if 12%count != 0 || first.Day() == 29 || first.Day() == 30 {
		return ""
	}
	months := []string{"*"}
	if count > 1 {
		months = nil
		for month := (int(first.Month())-1)%count + 1; month <= 12; month += count {
			months = append(months, strconv.Itoa(month))
		}
	}
	return clock + strings.Replace(strconv.Itoa(first.Day()), "31", "L", 1) + " " + strings.Join(months, ",") + " *"
}

// sample fills in t.samples. It looks past the coordinator's end time, since the user is likely to extend the schedule.
func (t *coordinatorTranslator) sample(spec timetable.Spec) {
	const inARow, spread = 60, 160
	spec.End = time.Time{}
	table, _ := timetable.New(spec) // The compiler has checked the schedule.
	var after time.Time
	for i := range inARow + spread {
		tick, more := table.Next(after)
		if !more {
			return
		}
		if t.samples, after = append(t.samples, tick.Logical.In(t.zone)), tick.Fire; i >= inARow {
			after = after.Add(5*day + 7*time.Hour)
		}
	}
}
