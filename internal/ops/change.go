package ops

import (
	"cmp"
	"context"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Effect is what an action would do to one task.
type Effect struct {
	TaskName
	// State is the one that it has now.
	State  models.TaskState
	Result string
}

// preview returns the rows of a run, and what an action would make of them.
func (o *core) preview(ctx context.Context, found *foundRun, decide decision) (facts plan.RunFacts, decided plan.RunPlan, err error) {
	if facts, err = o.store.Runs.Facts(ctx, found.run); err == nil {
		// The planner changes the rows that it is given.
		copied := facts
		copied.Instances = slices.Clone(facts.Instances)
		decided, err = decide(copied)
	}
	return facts, decided, refuseIfDeleted(asRefusal(err))
}

// effects lists the instances for which result is not "", in the DAG's order.
func effects(facts *plan.RunFacts, result func(*models.TaskInstance, *dag.Task) string) (list []Effect) {
	for i := range facts.Instances {
		row := &facts.Instances[i]
		if task := facts.Graph.Task(row.TaskID); task != nil && result(row, task) != "" {
			list = append(list, Effect{TaskName: nameOf(row.InstanceKey), State: row.State, Result: result(row, task)})
		}
	}
	slices.SortStableFunc(list, func(a, b Effect) int {
		x, _ := facts.Graph.Index(a.TaskID)
		y, _ := facts.Graph.Index(b.TaskID)
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a.key(0).MapIndex, b.key(0).MapIndex))
	})
	return list
}

// decision works out what an action does to a run.
type decision func(plan.RunFacts) (plan.RunPlan, error)

// changeRun carries out an action, and returns the run as it then is.
func (o *core) changeRun(ctx context.Context, found *foundRun, entry auditEvent, decide decision) (_ RunDetail, err error) {
	if err = o.store.Runs.Change(audited(ctx, entry), found.run.Key, decide); err == nil {
		found.run, err = o.store.Runs.Get(ctx, found.run.Key)
	}
	if err != nil {
		return RunDetail{}, refuseIfDeleted(asRefusal(err))
	}
	return o.describeRun(ctx, found)
}
