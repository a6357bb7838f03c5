package explain

import (
	"context"
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// pausedBy says who paused a DAG or, if one is named, its run. It is "" if the audit log does not know.
func (q *inquiry) pausedBy(ctx context.Context, d *models.Dag, run models.RunID) (string, error) {
	like := models.AuditEntry{Project: d.Project, Action: "dag.pause", Target: string(d.ID)}
	if run != "" {
		like.Action, like.Target = "run.pause", like.Target+" "+string(run)
	}
	entry, err := q.Store.Audit.Last(ctx, like)
	// An older entry is about a DAG of that name that has been deleted.
	if entry == nil || entry.At.Before(d.CreatedAt) {
		return "", err
	}
	return fmt.Sprintf("paused by %s at %s", entry.Actor, plan.DescribeTime(entry.At)), nil
}

// pausedDag is the text for a DAG that is paused.
func (q *inquiry) pausedDag(ctx context.Context, d *plan.DagFacts) (string, error) {
	switch by, err := q.pausedBy(ctx, &d.Dag, ""); {
	case by != "" || err != nil:
		return "the DAG was " + by, err
	case d.Graph.Paused:
		return "the DAG has been paused since it was first seen, as its file says paused: true", nil
	default:
		return "the DAG is paused", nil
	}
}

func (q *inquiry) describePause(ctx context.Context, run *models.DagRun, root *plan.RootCause) (string, error) {
	d, err := q.Store.Dags.Get(ctx, run.DagID)
	if err != nil {
		return "", err
	}
	if root.Kind == plan.DagPaused {
		return q.pausedDag(ctx, d)
	}
	by, err := q.pausedBy(ctx, &d.Dag, run.RunID)
	if by == "" {
		return root.Text, err
	}
	return "the run was " + by, nil
}
