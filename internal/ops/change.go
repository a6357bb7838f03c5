package ops

import (
	"cmp"
	"context"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Effect is what an action would do to one task instance. State is the instance's state before the action.
type Effect struct {
	TaskName
	State  models.TaskState
	Result string
}

// preview returns the rows of a run and the plan that an action would make for them. It writes nothing.
func (o *core) preview(ctx context.Context, found *foundRun, decide decision) (facts plan.RunFacts, decided plan.RunPlan, err error) {
	if facts, err = o.store.Runs.Facts(ctx, found.run); err == nil {
		// The planner changes the rows that it is given.
		copied := facts
		copied.Instances = slices.Clone(facts.Instances)
		decided, err = decide(copied)
	}
	return facts, decided, refuseIfDeleted(asRefusal(err))
}

// effects lists, in the DAG's order, the task instances for which result does not return "".
func effects(facts *plan.RunFacts, result func(*models.TaskInstance, *dag.Task) string) (list []Effect) {
	for _, row := range inDagOrder(facts.Instances, facts.Graph) {
		if task := facts.Graph.Task(row.TaskID); task != nil && result(&row, task) != "" {
			list = append(list, Effect{TaskName: nameOf(row.InstanceKey), State: row.State, Result: result(&row, task)})
		}
	}
	return list
}

// inDagOrder returns a copy of the instances, sorted by their task's place in the DAG and then by item.
func inDagOrder(instances []models.TaskInstance, graph *dag.Graph) []models.TaskInstance {
	return slices.SortedFunc(slices.Values(instances), func(a, b models.TaskInstance) int {
		x, _ := graph.Index(a.TaskID)
		y, _ := graph.Index(b.TaskID)
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a.MapIndex, b.MapIndex))
	})
}

// decision works out what an action does to a run.
type decision func(plan.RunFacts) (plan.RunPlan, error)

// changeRun applies a decision to a run in one transaction, and returns the run after the change.
func (o *core) changeRun(ctx context.Context, found *foundRun, event auditEvent, decide decision) (_ RunDetail, err error) {
	if err = o.store.Runs.Change(audited(ctx, event), found.run.Key, decide); err == nil {
		found.run, err = o.store.Runs.Get(ctx, found.run.Key)
	}
	if err != nil {
		return RunDetail{}, refuseIfDeleted(asRefusal(err))
	}
	return o.describeRun(ctx, found)
}
