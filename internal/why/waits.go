package why

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Stranded is a task that is ready to run, but that no worker will take until someone acts.
type Stranded struct {
	DagID        models.DagID
	RunID        models.RunID
	Text, Remedy string
}

// Stranded returns one stranded task for each distinct cause, among the runs that the reader may see.
func (e Explainer) Stranded(ctx context.Context) (found []Stranded, err error) {
	x, seen := &explanation{Explainer: e}, map[string]bool{}
	defer x.unlockPlanner()
	if err := x.lockPlanner(ctx); err != nil {
		return nil, err
	}
	for i := range x.open {
		run := &x.open[i].Run
		if !x.planner.Shows(run.DagID) {
			continue
		}
		for _, root := range x.planner.RootCauses(run.Key) {
			if root.Kind == plan.NoWorker && !seen[root.Text] {
				seen[root.Text], found = true, append(found, Stranded{DagID: run.DagID, RunID: run.RunID, Text: root.Text, Remedy: root.Remedy})
			}
		}
	}
	return found, nil
}

// Waits says in a phrase what an open run waits for, and what each requested task instance waits for. A phrase is "" if
// the run or task is not waiting.
type Waits struct {
	Run   string
	Tasks []string
}

// Waits returns the immediate cause of each wait. Run and Task go further, and follow a wait to its root causes.
func (e Explainer) Waits(ctx context.Context, run models.RunKey, tasks []models.InstanceKey) (Waits, error) {
	x := &explanation{Explainer: e}
	defer x.unlockPlanner()
	if err := x.lockPlanner(ctx); err != nil {
		return Waits{}, err
	}
	if err := x.answerQuestions(ctx, run); err != nil {
		return Waits{}, err
	}
	waits := Waits{Run: x.planner.ExplainRun(run).Text, Tasks: make([]string, len(tasks))}
	for i, key := range tasks {
		waits.Tasks[i] = x.planner.Explain(key).Text
	}
	return waits, nil
}
