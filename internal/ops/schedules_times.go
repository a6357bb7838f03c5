package ops

import (
	"cmp"
	"time"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// readTimes copies the request's times into d.Schedule, and checks that the schedule has a tick in the future.
func (r *NewSchedule) readTimes(d *plan.DagFacts) error {
	row := d.Schedule
	row.Cron, row.Quartz, row.Period, row.DropsMissed = r.Cron, r.Quartz, r.Period, r.Catchup == CatchupNone
	row.KeepsDay = !r.AddsUp
	row.Zone = cmp.Or(r.Timezone, d.Graph.Schedule.Zone, "UTC")
	field, err := r.timesField()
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

// timesField checks that the request gives exactly one kind of schedule (cron, quartz, period or at), and returns the
// name of that field.
func (r *NewSchedule) timesField() (field string, err error) {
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

// nextTick returns the next fire time of a schedule, or nil if it has none.
func nextTick(spec timetable.Spec, now time.Time) *time.Time {
	if table, err := timetable.New(spec); err == nil {
		if next, ok := table.Next(now); ok {
			return &next.Fire
		}
	}
	return nil
}

type CronQuery struct {
	Expression string       `query:"expression" required:"true" maxLength:"1000" doc:"A cron expression, a preset such as @daily, or a duration"`
	Quartz     bool         `query:"quartz" doc:"Read it as Quartz does"`
	Timezone   string       `query:"timezone" doc:"UTC if absent"`
	After      string       `query:"after" doc:"An ISO date, with or without a time; now if absent"`
	Count      int          `query:"count" minimum:"1" maximum:"1000" default:"5"`
	DagID      models.DagID `query:"dag_id" doc:"Decides the value of H"`
}

// FireTimes returns the next fire times of a schedule, and its zone. It needs no database.
func FireTimes(query CronQuery, now time.Time) ([]time.Time, *time.Location, error) {
	schedule := timetable.Spec{Zone: query.Timezone, Seed: string(query.DagID)}
	if every, err := timetable.ParseCalendarDuration(query.Expression); err == nil && every.Length() > 0 {
		schedule.SetEvery(every)
	} else if query.Quartz {
		schedule.Quartz = query.Expression
	} else {
		schedule.Crons = []string{query.Expression}
	}
	if _, err := timetable.LoadZone(query.Timezone); err != nil {
		return nil, nil, invalid("timezone", err)
	}
	table, err := timetable.New(schedule)
	if err != nil {
		return nil, nil, invalid("expression", err)
	}
	if query.After != "" {
		if now, _, err = timetable.ParseDate(query.After, table.Zone()); err != nil {
			return nil, nil, invalidf("after", "after: %w", err)
		}
	}
	times := []time.Time{}
	for tick, ok := table.Next(now); ok && len(times) < query.Count; tick, ok = table.Next(tick.Fire) {
		times = append(times, tick.Fire)
	}
	return times, table.Zone(), nil
}
