package why

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Stranded is a task that is ready, and that no worker will take until someone acts.
type Stranded struct {
	DagID        models.DagID
	RunID        models.RunID
	Text, Remedy string
}

// Stranded returns one for each cause, among the runs that the reader may see.
func (e Explainer) Stranded(ctx context.Context) (found []Stranded, err error) {
	q, seen := &explanation{Explainer: e}, map[string]bool{}
	defer q.unlockPlanner()
	if err := q.lockPlanner(ctx); err != nil {
		return nil, err
	}
	for i := range q.open {
		run := &q.open[i].Run
		if !q.planner.Shows(run.DagID) {
			continue
		}
		for _, root := range q.planner.RootCauses(run.Key) {
			if root.Kind == plan.NoWorker && !seen[root.Text] {
				seen[root.Text], found = true, append(found, Stranded{DagID: run.DagID, RunID: run.RunID, Text: root.Text, Remedy: root.Remedy})
			}
		}
	}
	return found, nil
}

// Waits is what an open run and some of its task instances wait for, each in a phrase, or "" for nothing.
type Waits struct {
	Run   string
	Tasks []string
}

// Waits gives the nearest cause of each wait, where Run and Task follow it to its roots.
func (e Explainer) Waits(ctx context.Context, run models.RunKey, tasks []models.InstanceKey) (Waits, error) {
	q := &explanation{Explainer: e}
	defer q.unlockPlanner()
	if err := q.lockPlanner(ctx); err != nil {
		return Waits{}, err
	}
	if err := q.answerQuestions(ctx, run); err != nil {
		return Waits{}, err
	}
	waits := Waits{Run: q.planner.ExplainRun(run).Text, Tasks: make([]string, len(tasks))}
	for i, key := range tasks {
		waits.Tasks[i] = q.planner.Explain(key).Text
	}
	return waits, nil
}
