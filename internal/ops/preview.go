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

// Offers says which actions on a task the actor may take, as far as roles go.
type Offers struct{ Clear, Mark, Decide bool }

// Actions returns what the actor may do about a task.
func (o Tasks) Actions(ctx context.Context, ref TaskRef) (Offers, error) {
	found, err := o.findTask(ctx, ref, wholeOrItem, models.RoleRead)
	if err != nil {
		return Offers{}, err
	}
	executes := ActorOf(ctx).Can(models.RoleExecute, found.dag.Dag.Project)
	return Offers{
		Clear: executes, Mark: executes && o.needToMark(ctx, found) == nil,
		Decide: found.task.Kind() == dag.ApprovalWait && needApprover(ctx, &found.dag.Dag, found.task) == nil,
	}, nil
}

// preview returns the rows of a run, and what an action would make of them.
func (o *core) preview(ctx context.Context, found *foundRun, decide decision) (facts plan.RunFacts, decided plan.RunPlan, err error) {
	if facts, err = o.store.Runs.Facts(ctx, found.run); err == nil {
		// The planner changes the rows that it is given.
		copied := facts
		copied.Instances = slices.Clone(facts.Instances)
		decided, err = decide(copied)
	}
	return facts, decided, gone(asRefusal(err))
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

// PreviewCancel returns what CancelRun would touch.
func (o Runs) PreviewCancel(ctx context.Context, ref RunRef) ([]Effect, error) {
	found, err := o.findRun(ctx, ref, models.RoleExecute)
	if err != nil {
		return nil, err
	}
	facts, decided, err := o.preview(ctx, found, func(facts plan.RunFacts) (plan.RunPlan, error) { return plan.Cancel(facts, "", o.store.Now()) })
	if err != nil {
		return nil, err
	}
	stopped := stoppedBy(&decided)
	return effects(&facts, func(row *models.TaskInstance, task *dag.Task) string {
		switch {
		case row.State.Finished():
			return ""
		case stopped[row.InstanceKey]:
			return "is stopped"
		case task.Teardown != nil && facts.Run.StartedAt != nil:
			return "is a teardown, and is not cancelled"
		default:
			return "is cancelled"
		}
	}), nil
}

func stoppedBy(decided *plan.RunPlan) map[models.InstanceKey]bool {
	stopped := map[models.InstanceKey]bool{}
	for _, stop := range decided.Stops {
		stopped[stop.Attempt.InstanceKey] = true
	}
	return stopped
}

// PreviewMark returns what MarkTask would touch.
func (o Tasks) PreviewMark(ctx context.Context, ref TaskRef, mark Mark) ([]Effect, error) {
	if !slices.Contains([]models.TaskState{models.TaskSuccess, models.TaskFailed, models.TaskSkipped}, mark.State) {
		return nil, invalidf("state", "a task can be marked as success, failed or skipped")
	}
	found, err := o.findTask(ctx, ref, wholeOrItem, models.RoleExecute)
	if err == nil {
		err = o.needToMark(ctx, found)
	}
	if err != nil {
		return nil, err
	}
	facts, decided, err := o.preview(ctx, found.foundRun, func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Mark(facts, found.row.InstanceKey, mark.State, "", o.store.Now())
	})
	if err != nil {
		return nil, err
	}
	after := map[models.InstanceKey]models.TaskState{}
	for i := range decided.Instances {
		after[decided.Instances[i].InstanceKey] = decided.Instances[i].State
	}
	return effects(&facts, func(row *models.TaskInstance, _ *dag.Task) string {
		switch state := after[row.InstanceKey]; {
		case state == "":
			return ""
		case !state.Finished():
			return "is cleared"
		case row.State == models.TaskRunning || row.State == models.TaskWaiting:
			return "is stopped, and becomes " + string(state)
		default:
			return "becomes " + string(state)
		}
	}), nil
}

// PreviewDecision returns the tasks that wait behind an approval.
func (o Tasks) PreviewDecision(ctx context.Context, ref TaskRef) ([]Effect, error) {
	found, err := o.findTask(ctx, ref, itemIfMapped, models.RoleRead)
	if err == nil && found.task.Kind() == dag.ApprovalWait {
		err = needApprover(ctx, &found.dag.Dag, found.task)
	}
	if err != nil {
		return nil, err
	}
	facts, _, err := o.preview(ctx, found.foundRun, func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Decide(facts, found.row.InstanceKey, plan.Decision{}, o.store.Now())
	})
	if err != nil {
		return nil, err
	}
	at, _ := found.graph.Index(ref.TaskID)
	behind := found.graph.Descendants(at)
	return effects(&facts, func(row *models.TaskInstance, task *dag.Task) string {
		if at, _ := found.graph.Index(task.ID); !behind[at] || row.State.Finished() {
			return ""
		}
		return "waits behind it"
	}), nil
}
