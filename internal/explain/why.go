package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// maxReasons bounds one answer.
const maxReasons = 20

// Why says why something is not running.
type Why struct {
	Summary string
	// Reasons has the root causes first.
	Reasons []Reason
}

// Reason is one cause.
type Reason struct {
	// RunID and Task say what it is about, when that is narrower than what was asked about. They are always of that DAG.
	RunID models.RunID
	Task  *models.InstanceKey
	// Child is the sub-DAG's run, started by Task, in which the cause lies.
	Child *models.DagRun
	Text  string
	// Release is "" if only time will release it.
	Release string
	Log     []string
}

// sentence returns the text with the task that it is about.
func (r *Reason) sentence() string {
	if r.Task == nil {
		return r.Text
	}
	return "task " + plan.InstanceName(*r.Task) + ": " + r.Text
}

// summarise returns reasons under a head, which it ends with the first of them.
func summarise(head string, reasons []Reason) Why {
	if len(reasons) == 0 {
		return Why{Summary: head + "."}
	}
	if more := len(reasons) - maxReasons; more > 1 {
		reasons = append(reasons[:maxReasons], Reason{Text: fmt.Sprintf("there are %d more reasons", more), Release: "ask about one run or one task to see them"})
	}
	summary := head + ": " + reasons[0].sentence()
	if !slices.Contains([]byte(".?!"), summary[len(summary)-1]) {
		summary += "."
	}
	return Why{Summary: summary, Reasons: reasons}
}

// inquiry is the work on one answer.
type inquiry struct {
	Explainer
	// These three are set by consult.
	seated  bool
	planner *plan.State
	open    []plan.RunFacts
	// descents counts the runs of sub-DAGs that have been looked into.
	descents int
}

// lackOfScheduler returns the reason that outweighs all others, if it holds.
func (q *inquiry) lackOfScheduler(ctx context.Context) ([]Reason, error) {
	if host, err := q.Store.ActiveScheduler(ctx); host != "" || err != nil {
		return nil, err
	}
	return []Reason{{Text: "no scheduler is running", Release: "start `tideway standalone`, or `tideway scheduler`, on this database"}}, nil
}

// conceal keeps a stored reason from naming a DAG of a project that the reader may not see.
func (q *inquiry) conceal(ctx context.Context, reason string) string {
	return plan.Conceal(reason, func(id models.DagID) bool { return q.shows(ctx, id) })
}

// shows hides a DAG whose project cannot be found out.
func (q *inquiry) shows(ctx context.Context, id models.DagID) bool {
	if all := q.Visible(models.AllProjects); all || id == "" {
		return all
	}
	d, err := q.Store.Dag(ctx, id)
	return errors.Is(err, store.ErrNotFound) || err == nil && q.Visible(d.Dag.Project)
}

// pausedBy says who paused a DAG or, if one is named, its run. It is "" if the audit log does not know.
func (q *inquiry) pausedBy(ctx context.Context, d *models.Dag, run models.RunID) (string, error) {
	like := models.AuditEntry{Project: d.Project, Action: "dag.pause", Target: string(d.ID)}
	if run != "" {
		like.Action, like.Target = "run.pause", like.Target+" "+string(run)
	}
	entry, err := q.Store.LastAct(ctx, like)
	// An older entry is about a DAG of that name that has been deleted.
	if entry == nil || entry.At.Before(d.CreatedAt) {
		return "", err
	}
	return fmt.Sprintf("paused by %s at %s", entry.Actor, describeTime(entry.At)), nil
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
