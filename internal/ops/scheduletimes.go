package ops

import (
	"cmp"
	"time"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// readTimes fills in when the stored schedule of d fires, and checks that it will.
func (r *NewSchedule) readTimes(d *plan.DagFacts) error {
	row := d.Schedule
	row.Cron, row.Quartz, row.Period, row.DropsMissed = r.Cron, r.Quartz, r.Period, r.Catchup == CatchupNone
	row.KeepsDay = !r.AddsUp
	row.Zone = cmp.Or(r.Timezone, d.Graph.Schedule.Zone, "UTC")
	field, err := r.form()
	if err != nil {
		return err
	}
	if _, err := timetable.LoadZone(row.Zone); err != nil {
		return invalid("timezone", err)
	}
	if r.At != "" {
		first, _, err := parseSpan("at", r.At, row.Zone)
		if err != nil {
			return err
		}
		row.FirstAt = new(first.UTC().Truncate(time.Second))
	}
	if r.End != "" {
		_, last, err := parseSpan("end", r.End, row.Zone)
		if err != nil {
			return err
		}
		row.EndAt = new(last.UTC().Truncate(time.Second))
	}
	table, err := timetable.New(d.Spec())
	if err != nil {
		return invalid(field, err)
	}
	switch _, fires := table.Next(row.SetAt); {
	case fires:
		return nil
	case r.End != "":
		return invalidf("end", "the schedule %q has no tick from now to its end, %s: choose a later end", d.Spec(), r.End)
	default:
		return invalidf(field, "the schedule %q has no tick in the future: choose a later time", d.Spec())
	}
}

// form returns the field that says when the schedule fires.
func (r *NewSchedule) form() (field string, err error) {
	switch {
	case r.Catchup != "" && r.Catchup != CatchupNewest && r.Catchup != CatchupNone:
		return "", invalidf("catchup", "there is no catchup %.60q: use newest or none", r.Catchup)
	case r.Cron != "" && r.Quartz+r.At+r.Period == "":
		return "cron", nil
	case r.Quartz != "" && r.Cron+r.At+r.Period == "":
		return "quartz", nil
	case r.Cron+r.Quartz != "" || r.At+r.Period == "":
		return "", invalidf("cron", "say when it fires in exactly one way: cron, quartz, at with period, or at alone")
	case r.At == "":
		return "", invalidf("at", "a period counts from a first time: give that as at")
	case r.Period != "":
		return "period", nil
	default:
		return "at", nil
	}
}

// nextTick returns the next fire time of a schedule, or nil.
func (o *core) nextTick(spec timetable.Spec) *time.Time {
	if table, err := timetable.New(spec); err == nil {
		if next, ok := table.Next(o.store.Now()); ok {
			return &next.Fire
		}
	}
	return nil
}
