package why

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Explainer answers for one reader.
type Explainer struct {
	Planners  *PlannerCache
	Store     *store.Store
	Languages dag.Languages
	// Visible says which projects the answers may name.
	Visible func(models.ProjectName) bool
}

// maxReasons bounds one answer.
const maxReasons = 20

// Answer says why something is not running.
type Answer struct {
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
	// Remedy is "" if only time will release it.
	Remedy string
	Log    []string
}

// sentence returns the text with the task that it is about.
func (r *Reason) sentence() string {
	if r.Task == nil {
		return r.Text
	}
	return "task " + plan.InstanceName(*r.Task) + ": " + r.Text
}

// summarise returns reasons under a head, which it ends with the first of them.
func summarise(head string, reasons []Reason) Answer {
	if len(reasons) == 0 {
		return Answer{Summary: head + "."}
	}
	if more := len(reasons) - maxReasons; more > 1 {
		reasons = append(reasons[:maxReasons], Reason{Text: fmt.Sprintf("there are %d more reasons", more), Remedy: "ask about one run or one task to see them"})
	}
	summary := head + ": " + reasons[0].sentence()
	if !slices.Contains([]byte(".?!"), summary[len(summary)-1]) {
		summary += "."
	}
	return Answer{Summary: summary, Reasons: reasons}
}

// firstFew lists names, and counts those that would make the list long.
func firstFew[Name ~string](names []Name) string {
	const shown = 5
	return dag.JoinFew(names, shown)
}

// explanation is the work on one answer.
type explanation struct {
	Explainer
	// These two are set by consult.
	locked bool
	snapshot
	// subRuns counts the runs of sub-DAGs that have been looked into.
	subRuns int
}

// noScheduler returns the reason that outweighs all others, if it holds.
func (q *explanation) noScheduler(ctx context.Context) ([]Reason, error) {
	if host, err := q.Store.Cluster.ActiveScheduler(ctx); host != "" || err != nil {
		return nil, err
	}
	return []Reason{{Text: "no scheduler is running", Remedy: "start `tideway standalone`, or `tideway scheduler`, on this database"}}, nil
}

// conceal keeps a stored reason from naming a DAG of a project that the reader may not see.
func (q *explanation) conceal(ctx context.Context, reason string) string {
	return plan.Conceal(reason, func(id models.DagID) bool { return q.shows(ctx, id) })
}

// shows hides a DAG whose project cannot be found out.
func (q *explanation) shows(ctx context.Context, id models.DagID) bool {
	if all := q.Visible(models.AllProjects); all || id == "" {
		return all
	}
	d, err := q.Store.Dags.Get(ctx, id)
	return errors.Is(err, store.ErrNotFound) || err == nil && q.Visible(d.Dag.Project)
}
