package explain

import (
	"context"

	"github.com/tideway-scheduler/tideway/models"
)

// Waits is what an open run and some of its task instances wait for, each in a phrase, or "" for nothing.
type Waits struct {
	Run   string
	Tasks []string
}

// Waits gives the nearest cause of each wait, where Run and Task follow it to its roots.
func (e Explainer) Waits(ctx context.Context, run models.RunKey, tasks []models.InstanceKey) (Waits, error) {
	q := &inquiry{Explainer: e}
	defer q.leave()
	if err := q.consult(ctx); err != nil {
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
