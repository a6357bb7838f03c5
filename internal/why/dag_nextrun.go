package why

import (
	"context"
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// droppedTicks reports the DAG's latest ticks if they got no run.
func (x *explanation) droppedTicks(ctx context.Context, d *plan.DagFacts) ([]Reason, error) {
	spans, err := x.Store.Dags.DroppedTicks(ctx, d.Dag.ID, 1)
	if len(spans) == 0 {
		return nil, err
	}
	span := &spans[0]
	if d.Dag.LastTick == nil || span.FirstTick.After(*d.Dag.LastTick) {
		// The tick ran ahead of a catch-up, under an earlier id of the DAG.
		return nil, nil
	}
	// After an outage the newest tick gets a run and the earlier ticks are dropped. The dropped ticks are reported only
	// until the tick after that run has fired.
	if table, err := timetable.New(d.Spec()); err == nil {
		if next, ok := table.Next(span.LastTick); ok && next.Fire.Before(*d.Dag.LastTick) {
			return nil, nil
		}
	}
	return []Reason{{
		Text:   describeTicks(span.FirstTick, span.LastTick) + " got no run: " + span.Reason,
		Remedy: fmt.Sprintf("to make up for that, use `tideway backfills create %s`", d.Dag.ID),
	}}, nil
}

func describeTicks(first, last time.Time) string {
	if first.Equal(last) {
		return "the tick at " + plan.DescribeTime(first)
	}
	return fmt.Sprintf("the ticks from %s to %s", plan.DescribeTime(first), plan.DescribeTime(last))
}

// scheduleMismatches reports the parameters and tasks in a stored schedule that do not fit the DAG's current version.
func scheduleMismatches(d *plan.DagFacts) (reasons []Reason) {
	if d.Schedule == nil {
		return nil
	}
	check, remedy := d.CheckSchedule(), fmt.Sprintf("set it again with `tideway dags schedule %s`", d.Dag.ID)
	if check.Err != nil {
		reasons = append(reasons, Reason{Text: "each tick fails: " + check.Err.Error(), Remedy: remedy})
	}
	if len(check.Ignored) > 0 {
		reasons = append(reasons, Reason{Text: "its stored schedule names what the DAG no longer has, which is passed over: " + firstFew(check.Ignored), Remedy: remedy})
	}
	return reasons
}

// nextRunCause says what a DAG's next run waits for.
func nextRunCause(d *plan.DagFacts, now time.Time) Reason {
	spec, byHand := d.Spec(), fmt.Sprintf("`tideway dags trigger %s`", d.Dag.ID)
	if awaited := d.AwaitedAssets(); len(awaited) > 0 {
		return Reason{Text: "it waits for these assets to be produced: " + firstFew(awaited), Remedy: "have the tasks that produce them succeed, or start a run: " + byHand}
	}
	if len(d.Assets()) > 0 {
		return Reason{Text: "its assets have been produced, and it gets a run once max_active_runs allows"}
	}
	if !spec.Fires() {
		return Reason{Text: "it has no schedule, so it runs only when it is asked to", Remedy: "start a run: " + byHand}
	}
	table, err := timetable.New(spec)
	if err != nil {
		return Reason{Text: "its schedule cannot be read: " + err.Error(), Remedy: "correct the schedule"}
	}
	switch next, ok := table.Next(now); {
	case d.Schedule != nil && ok:
		return Reason{Text: fmt.Sprintf("its next tick is at %s, by the schedule that %s has set", plan.DescribeTime(next.Fire), d.Schedule.SetBy)}
	case d.Schedule != nil:
		return Reason{
			Text:   fmt.Sprintf("the schedule that %s has set has no more ticks", d.Schedule.SetBy),
			Remedy: fmt.Sprintf("set another with `tideway dags schedule %s`, or go back to its file's with `tideway dags unschedule %[1]s`", d.Dag.ID),
		}
	case !ok && !spec.End.IsZero():
		return Reason{Text: "its schedule has no more ticks, as its end_date is " + plan.DescribeTime(spec.End), Remedy: "move end_date, or start a run: " + byHand}
	case !ok:
		return Reason{Text: "its schedule has no more ticks", Remedy: "change the schedule, or start a run: " + byHand}
	case spec.Start.After(now):
		return Reason{Text: fmt.Sprintf("its start_date is %s, so its first tick is at %s", plan.DescribeTime(spec.Start), plan.DescribeTime(next.Fire))}
	default:
		return Reason{Text: "its next tick is at " + plan.DescribeTime(next.Fire)}
	}
}
