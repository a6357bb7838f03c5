package explain

import (
	"context"
	"errors"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// inquiry is the work on one answer.
type inquiry struct {
	Explainer
	// These two are set by consult.
	seated bool
	reading
	// descents counts the runs of sub-DAGs that have been looked into.
	descents int
}

// lackOfScheduler returns the reason that outweighs all others, if it holds.
func (q *inquiry) lackOfScheduler(ctx context.Context) ([]Reason, error) {
	if host, err := q.Store.Cluster.ActiveScheduler(ctx); host != "" || err != nil {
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
	d, err := q.Store.Dags.Get(ctx, id)
	return errors.Is(err, store.ErrNotFound) || err == nil && q.Visible(d.Dag.Project)
}

func (q *inquiry) answerQuestions(ctx context.Context, run models.RunKey) error {
	answers, err := q.Store.Planner.Answer(ctx, q.planner.Questions(run))
	q.planner.Apply(plan.Facts{Answers: answers})
	return err
}
