package ops

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Cancel stops a run. It may still be open when this returns.
func (o Runs) Cancel(ctx context.Context, ref RunRef) (RunDetail, error) {
	return o.controlRun(ctx, ref, "run.cancel", func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Cancel(facts, "cancelled by "+string(ActorOf(ctx).Name), o.store.Now())
	})
}

// Pause keeps a run from starting tasks.
func (o Runs) Pause(ctx context.Context, ref RunRef) (RunDetail, error) {
	return o.controlRun(ctx, ref, "run.pause", plan.Pause)
}

// Resume lets a paused run go on.
func (o Runs) Resume(ctx context.Context, ref RunRef) (RunDetail, error) {
	return o.controlRun(ctx, ref, "run.resume", plan.Resume)
}

// decision works out what an action does to a run.
type decision func(plan.RunFacts) (plan.RunPlan, error)

func (o Runs) controlRun(ctx context.Context, ref RunRef, action models.Action, decide decision) (RunDetail, error) {
	found, err := o.findRun(ctx, ref, models.RoleExecute)
	if err != nil {
		return RunDetail{}, err
	}
	return o.changeRun(ctx, found, found.act(action, nil, nil), decide)
}

// changeRun carries out an action, and returns the run as it then is.
func (o *core) changeRun(ctx context.Context, found *foundRun, entry act, decide decision) (_ RunDetail, err error) {
	if err = o.store.Runs.Change(audited(ctx, entry), found.run.Key, decide); err == nil {
		found.run, err = o.store.Runs.Get(ctx, found.run.Key)
	}
	if err != nil {
		return RunDetail{}, gone(asRefusal(err))
	}
	return o.describeRun(ctx, found)
}

// Mark asks for a task to be given a result.
type Mark struct {
	State models.TaskState `json:"state" enum:"success,failed,skipped"`
}

// Mark gives a task a result, stopping it if it runs. What failed behind it is cleared.
func (o Tasks) Mark(ctx context.Context, ref TaskRef, mark Mark) (RunDetail, error) {
	found, err := o.findTask(ctx, ref, wholeOrItem, models.RoleExecute)
	if err == nil {
		err = o.needToMark(ctx, found)
	}
	if err != nil {
		return RunDetail{}, err
	}
	return o.changeRun(ctx, found.foundRun, found.act("task.mark", &found.row.InstanceKey, string(mark.State)), func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Mark(facts, found.row.InstanceKey, mark.State, string(ActorOf(ctx).Name), o.store.Now())
	})
}
