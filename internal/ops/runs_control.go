package ops

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Cancel asks a run to stop. The run stays open until its tasks and teardowns have ended.
func (o Runs) Cancel(ctx context.Context, ref RunRef) (RunDetail, error) {
	return o.controlRun(ctx, ref, "run.cancel", func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Cancel(facts, models.Causef("cancelled by %s", ActorOf(ctx).Name), o.store.Now())
	})
}

// Pause keeps a run from starting more tasks.
func (o Runs) Pause(ctx context.Context, ref RunRef) (RunDetail, error) {
	return o.controlRun(ctx, ref, "run.pause", plan.Pause)
}

func (o Runs) Resume(ctx context.Context, ref RunRef) (RunDetail, error) {
	return o.controlRun(ctx, ref, "run.resume", plan.Resume)
}

func (o Runs) controlRun(ctx context.Context, ref RunRef, action models.Action, decide decision) (RunDetail, error) {
	found, err := o.findRun(ctx, ref, models.RoleExecute)
	if err != nil {
		return RunDetail{}, err
	}
	return o.changeRun(ctx, found, found.event(action, nil, nil), decide)
}

// PreviewCancel returns the tasks that Cancel would affect.
func (o Runs) PreviewCancel(ctx context.Context, ref RunRef) ([]Effect, error) {
	found, err := o.findRun(ctx, ref, models.RoleExecute)
	if err != nil {
		return nil, err
	}
	facts, decided, err := o.preview(ctx, found.run, func(facts plan.RunFacts) (plan.RunPlan, error) { return plan.Cancel(facts, nil, o.store.Now()) })
	if err != nil {
		return nil, err
	}
	stopped := map[models.InstanceKey]bool{}
	for _, stop := range decided.Stops {
		stopped[stop.Attempt.InstanceKey] = true
	}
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

// Retry clears the failed tasks of a run and the tasks downstream of them, so that they run again.
func (o Runs) Retry(ctx context.Context, ref RunRef, request Retry) (Rerun, error) {
	if err := o.awaitVersion(ctx, ref.DagID, request.Version); err != nil {
		return Rerun{}, err
	}
	found, err := o.findRun(ctx, ref, models.RoleExecute)
	if err != nil {
		return Rerun{}, err
	}
	return o.rerunOne(audited(ctx, found.event("run.retry", nil, request)), found, request, plan.Retry)
}
