package explain

import (
	"context"
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// maxCountedTicks bounds the counting of a backlog.
const maxCountedTicks = 10_000

// Unpause says in one sentence what unpausing a DAG now would start.
func (e Explainer) Unpause(ctx context.Context, d *plan.DagFacts) (string, error) {
	if !d.Dag.Paused {
		return "The DAG is not paused.", nil
	}
	q := &inquiry{Explainer: e}
	defer q.leave()
	if err := q.consult(ctx); err != nil {
		return "", err
	}
	return q.unpausing(d), nil
}

func (q *inquiry) unpausing(d *plan.DagFacts) string {
	now, resumed := q.Store.Now(), *d
	resumed.Dag.Paused, resumed.Dag.ScheduledSince = false, now
	var effects []string
	if ticks := plan.DueTicks(&resumed, now, maxCountedTicks+1); len(ticks) > 0 {
		effects = append(effects, describeBacklog(d, ticks))
	}
	if len(d.Assets()) > 0 && len(d.AwaitedAssets()) == 0 && !d.Dag.Missing && d.Dag.Lock == nil {
		effects = append(effects, "starts a run for the assets that have been produced")
	}
	held := 0
	for _, run := range q.runsOf(d.Dag.ID) {
		if q.planner.ExplainRun(run.Key).Kind == plan.DagPaused {
			held++
		}
	}
	if held > 0 {
		effects = append(effects, fmt.Sprintf("lets %s go on", dag.Count(held, "held run")))
	}
	switch {
	case len(effects) > 0:
		return "Unpausing now " + strings.Join(effects, ", and ") + "."
	case d.Dag.Missing:
		return "Unpausing now starts nothing: its file is gone."
	case d.Dag.Lock != nil:
		return "Unpausing now starts nothing: it is locked."
	default:
		return "Unpausing now starts nothing: " + trigger(&resumed, now).Text + "."
	}
}

func describeBacklog(d *plan.DagFacts, ticks []timetable.Tick) string {
	first := ticks[0].Fire
	if len(ticks) == 1 {
		return fmt.Sprintf("starts 1 run, for the missed tick at %s", plan.DescribeTime(first))
	}
	text := fmt.Sprintf("starts %d runs, for %s", len(ticks), describeTicks(first, ticks[len(ticks)-1].Fire))
	if len(ticks) > maxCountedTicks {
		text = fmt.Sprintf("starts more than %d runs, for the ticks since %s", maxCountedTicks, plan.DescribeTime(first))
	}
	if most := d.Graph.MaxActiveRuns; most > 0 && most < len(ticks) {
		text += fmt.Sprintf(", %d at a time", most)
	}
	return text
}
