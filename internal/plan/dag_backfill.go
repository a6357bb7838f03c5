package plan

import (
	"fmt"
	"iter"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// maxBackfillDates is the most dates that one backfill may have.
const maxBackfillDates = 100_000

// ticksBetween yields the ticks from first to last by logical date, both included, whatever the DAG's start and
// end dates say.
func ticksBetween(spec timetable.Spec, first, last time.Time) iter.Seq[timetable.Tick] {
	// A fixed interval counts from the start date, so that date is moved back by whole intervals to keep the same
	// ticks.
	if spec.Every == 0 {
		spec.Start = time.Time{}
	} else if early := spec.Start.Sub(first); early > 0 && !spec.KeepsTimeOfDay() {
		spec.Start = spec.Start.Add(-early.Truncate(spec.Every) - spec.Every)
	}
	spec.End = time.Time{}
	return func(yield func(timetable.Tick) bool) {
		table, err := timetable.New(spec)
		if err != nil {
			return
		}
		if spec.KeepsTimeOfDay() {
			table = table.Unbounded()
		}
		for tick, ok := table.Next(first.Add(-time.Microsecond)); ok && !tick.Logical.After(last); tick, ok = table.Next(tick.Fire) {
			if !tick.Logical.Before(first) && !yield(tick) {
				return
			}
		}
	}
}

// FirstTick returns the first tick whose logical date is between first and last, both included.
func FirstTick(spec timetable.Spec, first, last time.Time) (timetable.Tick, bool) {
	for tick := range ticksBetween(spec, first, last) {
		return tick, true
	}
	return timetable.Tick{}, false
}

// BackfillDates returns the ticks from first to last whose intervals have ended by now.
func BackfillDates(spec timetable.Spec, first, last, now time.Time) ([]models.BackfillDate, error) {
	var dates []models.BackfillDate
	for tick := range ticksBetween(spec, first, last) {
		if tick.Fire.After(now) {
			break
		}
		if len(dates) == maxBackfillDates {
			return nil, fmt.Errorf("the range holds more than %d ticks: backfill a part of it at a time", maxBackfillDates)
		}
		dates = append(dates, models.BackfillDate{
			LogicalDate: stored(tick.Logical), IntervalStart: stored(tick.IntervalStart), IntervalEnd: stored(tick.Fire),
		})
	}
	return dates, nil
}

// BackfillAction decides what a backfill does for one date. existing is the state of the date's scheduled or backfill
// run, or "" if the date has no such run.
func BackfillAction(reprocess models.Reprocess, existing models.RunState) models.BackfillAction {
	switch {
	case existing == "":
		return models.BackfillCreate
	case !existing.Finished() || reprocess == models.ReprocessNone:
		return models.BackfillKeep
	case existing == models.RunSuccess && reprocess == models.ReprocessFailed:
		return models.BackfillKeep
	default:
		return models.BackfillRedo
	}
}

// BackfillParams returns the parameters of the runs that a backfill creates: those of the stored schedule, overridden
// by the given ones.
func (d *DagFacts) BackfillParams(given models.JSON) (dag.Values, error) {
	var scheduled models.JSON
	if d.Schedule != nil {
		scheduled = d.Schedule.Params
	}
	return carryParams(d.Graph, scheduled, given)
}

// BackfillLaunch returns the run that a backfill creates for a date.
func BackfillLaunch(b *models.Backfill, date *models.BackfillDate, d *DagFacts, now time.Time) (Launch, error) {
	given, err := d.BackfillParams(b.Params)
	tick := timetable.Tick{Logical: date.LogicalDate, IntervalStart: date.IntervalStart, Fire: date.IntervalEnd}
	launch := unattendedRun(d, models.BackfillRun, tick, given, now)
	launch.Run.Backfill, launch.Run.IgnorePast = b.ID, date.Position == 0
	return launch, err
}

// BackfillRedo runs a finished run again as part of a backfill, on the DAG's latest version. The run keeps the
// parameters that the backfill does not set.
func BackfillRedo(b *models.Backfill, date *models.BackfillDate, facts RunFacts, d *DagFacts) (RunPlan, error) {
	run := &facts.Run
	values, err := carryParams(d.Graph, run.Params, b.Params)
	if err != nil {
		return RunPlan{}, err
	}
	if run.Params, err = d.Graph.ResolveParams(values); err != nil {
		return RunPlan{}, wrongState("the parameters of run %s do not fit the latest version, so give the backfill new values: %w", run.RunID, err)
	}
	run.Backfill, run.IgnorePast, run.Worker = b.ID, date.Position == 0, ""
	return redo(facts, Rerun{Latest: d})
}
