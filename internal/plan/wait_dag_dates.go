package plan

import (
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// maxTargetTicks bounds the runs that one wait with match: interval looks at.
const maxTargetTicks = 10_000

// zone returns the run's time zone. It falls back to UTC if this host lacks the zone, as templates report that error.
func (r *run) zone() *time.Location {
	if zone, err := timetable.LoadZone(r.graph.Schedule.Zone); err == nil {
		return zone
	}
	return time.UTC
}

// tickDate returns the logical date that a scheduled run with the same data interval would have. It differs from the
// run's own logical date when the run, or its parent run, was triggered between two ticks.
func (r *run) tickDate() time.Time {
	switch row := &r.row; {
	case row.Parent != nil && !row.Parent.TickDate.IsZero():
		return row.Parent.TickDate
	case row.LogicalDate.Equal(row.IntervalStart) || row.LogicalDate.Equal(row.IntervalEnd):
		return row.LogicalDate
	case r.graph.Schedule.LogicalDate == timetable.IntervalStart:
		return row.IntervalStart
	default:
		return row.IntervalEnd
	}
}

// hasInterval is false for a run of a DAG without a schedule, such as one that runs on assets.
func (r *run) hasInterval() bool { return r.row.IntervalStart.Before(r.row.IntervalEnd) }

func (d *dagState) hasTicks() bool { return d.timetable != nil && d.Spec().Fires() }

// offset adds a wait's offset to a date of the waiting run.
func (ti *instance) offset(date time.Time, d *dagState) time.Time {
	by := ti.task.Wait.Dag.Offset
	if !d.hasTicks() {
		return stored(by.AddTo(date, ti.run.zone()))
	}
	return stored(d.timetable.Offset(date, by, ti.run.zone()))
}

// targetDates returns the logical dates of the runs of DAG d that a wait needs. There is at least one.
func (ti *instance) targetDates(d *dagState) []time.Time {
	r := ti.run
	switch {
	case ti.task.Wait.Dag.Match == dag.MatchLatest:
		return []time.Time{ti.offset(r.row.LogicalDate, d)}
	case d.hasTicks() && !r.hasInterval():
		return []time.Time{d.dateFor(ti.offset(r.row.LogicalDate, d), r.zone())}
	case d.hasTicks() && ti.task.Wait.Dag.Match == dag.MatchInterval:
		return d.datesWithin(ti.offset(r.row.IntervalStart, d), ti.offset(r.row.IntervalEnd, d))
	default:
		return []time.Time{ti.offset(r.tickDate(), d)}
	}
}

// datesWithin returns the dates of the ticks whose intervals end between start and end, up to maxTargetTicks+1 of them.
// If there are none, it returns the date of the last earlier tick, whose run has the newest data.
func (d *dagState) datesWithin(start, end time.Time) (dates []time.Time) {
	for tick, ok := d.timetable.Next(start); ok && !tick.Fire.After(end) && len(dates) <= maxTargetTicks; tick, ok = d.timetable.Next(tick.Fire) {
		dates = append(dates, stored(tick.Logical))
	}
	if len(dates) == 0 {
		return []time.Time{d.lastDateBy(end)}
	}
	return dates
}

// dateFor returns the logical date of the DAG's tick that matches a moment. Midnight is taken to be a date given
// without a time, and matches the first tick of that day, as it does when a run is triggered.
func (d *dagState) dateFor(moment time.Time, zone *time.Location) time.Time {
	if d.timetable.Has(moment) {
		return moment
	}
	if midnight := timetable.Day.Start(moment, 0, zone); midnight.Equal(moment) {
		if tick, found := FirstTick(d.Spec(), midnight, timetable.Day.Start(moment, 1, zone).Add(-time.Microsecond)); found {
			return stored(tick.Logical)
		}
	}
	return d.lastDateBy(moment)
}

// lastDateBy returns the date of the last tick whose interval has ended by a time.
func (d *dagState) lastDateBy(end time.Time) time.Time {
	return stored(d.timetable.TickOf(d.timetable.Manual(end)).Logical)
}
