package ops

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// CancelRun stops a run. It may still be open when this returns.
func (o *Ops) CancelRun(ctx context.Context, ref RunRef) (RunDetail, error) {
	return o.changeRun(ctx, ref, func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Cancel(facts, "cancelled by "+actorOf(ctx).Name, o.store.Now())
	})
}

// PauseRun keeps a run from starting tasks.
func (o *Ops) PauseRun(ctx context.Context, ref RunRef) (RunDetail, error) {
	return o.changeRun(ctx, ref, plan.Pause)
}

// ResumeRun lets a paused run go on.
func (o *Ops) ResumeRun(ctx context.Context, ref RunRef) (RunDetail, error) {
	return o.changeRun(ctx, ref, plan.Resume)
}

// changeRun carries out an action, and returns the run as it then is.
func (o *Ops) changeRun(ctx context.Context, ref RunRef, decide func(plan.RunFacts) (plan.RunPlan, error)) (RunDetail, error) {
	run, _, err := o.findRun(ctx, ref)
	if err == nil {
		err = asConflict(o.store.ChangeRun(ctx, run.Key, decide))
	}
	if err != nil {
		return RunDetail{}, err
	}
	return o.Run(ctx, RunRef{DagID: run.DagID, RunID: run.RunID})
}

// Mark asks for a task to be given a result.
type Mark struct {
	State models.TaskState `json:"state" enum:"success,failed,skipped"`
}

// MarkTask gives a task a result, stopping it if it runs. What failed behind it is cleared.
func (o *Ops) MarkTask(ctx context.Context, ref TaskRef, mark Mark) (RunDetail, error) {
	found, err := o.findTask(ctx, ref, wholeOrItem)
	if err != nil {
		return RunDetail{}, err
	}
	return o.changeRun(ctx, found.ref(), func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Mark(facts, found.row.InstanceKey, mark.State, actorOf(ctx).Name, o.store.Now())
	})
}

// Answer comes with an approval or a rejection.
type Answer struct {
	Note string `json:"note,omitempty" maxLength:"10000"`
}

// DecideApproval approves or rejects a task that waits for that.
func (o *Ops) DecideApproval(ctx context.Context, ref TaskRef, approved bool, answer Answer) (RunDetail, error) {
	found, err := o.findTask(ctx, ref, itemIfMapped)
	if err != nil {
		return RunDetail{}, err
	}
	actor := actorOf(ctx)
	if wait := found.task.Wait; wait != nil && wait.Approval != nil && !actor.Admin && !wait.Approval.Allows(actor.Name) {
		return RunDetail{}, refuse(Forbidden, "%s is not among the approvers of task %s", actor.Name, ref.TaskID)
	}
	return o.changeRun(ctx, found.ref(), func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Decide(facts, found.row.InstanceKey, plan.Decision{Approved: approved, By: actor.Name, Note: answer.Note}, o.store.Now())
	})
}
