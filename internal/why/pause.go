package why

import (
	"context"
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// maxCountedTicks bounds how many missed ticks are counted, since a short schedule can have millions.
const maxCountedTicks = 10_000

// Unpause says in one sentence what unpausing a DAG now would start.
func (e Explainer) Unpause(ctx context.Context, d *plan.DagFacts) (string, error) {
	if !d.Dag.Paused {
		return "The DAG is not paused.", nil
	}
	x := &explanation{Explainer: e}
	defer x.unlockPlanner()
	if err := x.lockPlanner(ctx); err != nil {
		return "", err
	}
	return x.describeUnpause(d), nil
}

func (x *explanation) describeUnpause(d *plan.DagFacts) string {
	now, resumed := x.Store.Now(), *d
	resumed.Dag.Paused, resumed.Dag.ScheduledSince = false, now
	var effects []string
	if ticks := plan.DueTicks(&resumed, now, maxCountedTicks+1); len(ticks) > 0 {
		effects = append(effects, describeBacklog(d, ticks))
	}
	if len(d.Assets()) > 0 && len(d.AwaitedAssets()) == 0 && !d.Dag.Missing && d.Dag.Lock == nil {
		effects = append(effects, "starts a run for the assets that have been produced")
	}
	waiting := 0
	for _, run := range x.openRunsOf(d.Dag.ID) {
		if x.planner.ExplainRun(run.Key).Kind == plan.DagPaused {
			waiting++
		}
	}
	if waiting > 0 {
		effects = append(effects, fmt.Sprintf("lets %s go on", dag.Count(waiting, "held run")))
	}
	switch {
	case len(effects) > 0:
		return "Unpausing now " + strings.Join(effects, ", and ") + "."
	case d.Dag.Missing:
		return "Unpausing now starts nothing: its file is gone."
	case d.Dag.Lock != nil:
		return "Unpausing now starts nothing: it is locked."
	default:
		return "Unpausing now starts nothing: " + nextRunCause(&resumed, now).Text + "."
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

// pausedBy says who paused a run, or the DAG if run is "". It returns "" if the audit log has no entry.
func (x *explanation) pausedBy(ctx context.Context, d *models.Dag, run models.RunID) (string, error) {
	like := models.AuditEntry{Project: d.Project, Action: "dag.pause", Target: string(d.ID)}
	if run != "" {
		like.Action, like.Target = "run.pause", like.Target+" "+string(run)
	}
	entry, err := x.Store.Audit.Last(ctx, like)
	// An entry that is older than the DAG is about a deleted DAG of the same name.
	if entry == nil || entry.At.Before(d.CreatedAt) {
		return "", err
	}
	return fmt.Sprintf("paused by %s at %s", entry.Actor, plan.DescribeTime(entry.At)), nil
}

func (x *explanation) describeDagPause(ctx context.Context, d *plan.DagFacts) (string, error) {
	switch by, err := x.pausedBy(ctx, &d.Dag, ""); {
	case by != "" || err != nil:
		return "the DAG was " + by, err
	case d.Graph.Paused:
		return "the DAG has been paused since it was first seen, as its file says paused: true", nil
	default:
		return "the DAG is paused", nil
	}
}

func (x *explanation) describePause(ctx context.Context, run *models.DagRun, root *plan.RootCause) (string, error) {
	d, err := x.Store.Dags.Get(ctx, run.DagID)
	if err != nil {
		return "", err
	}
	if root.Kind == plan.DagPaused {
		return x.describeDagPause(ctx, d)
	}
	by, err := x.pausedBy(ctx, &d.Dag, run.RunID)
	if by == "" {
		return root.Text, err
	}
	return "the run was " + by, nil
}
