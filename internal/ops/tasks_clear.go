package ops

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Clear asks for a task to run again.
type Clear struct {
	Retry
	Downstream bool `json:"downstream,omitempty" doc:"Also clear all that lies behind it"`
}

// ClearRange asks for a task to run again in the newest run of each date in a range.
type ClearRange struct {
	Clear
	DateRange
}

// Clear makes a task run again.
func (o Tasks) Clear(ctx context.Context, ref TaskRef, request Clear) (Rerun, error) {
	if err := o.awaitVersion(ctx, ref.DagID, request.Version); err != nil {
		return Rerun{}, err
	}
	found, err := o.findRun(ctx, ref.RunRef, models.RoleExecute)
	if err != nil {
		return Rerun{}, err
	}
	graph := found.graph
	if request.Version != OriginalVersion {
		if graph = found.dag.Graph; graph.Task(ref.TaskID) == nil && found.graph.Task(ref.TaskID) != nil {
			return Rerun{}, refuse(Conflict, "the latest version of DAG %s has no task %s: use the original version", ref.DagID, ref.TaskID)
		}
	}
	if err := checkTask(graph, ref.TaskID); err != nil {
		return Rerun{}, err
	}
	if ref.Index.given && !graph.Task(ref.TaskID).Mapped() {
		return Rerun{}, errNotMapped(ref.TaskID)
	}
	key := models.InstanceKey{RunKey: found.run.Key, TaskID: ref.TaskID, MapIndex: ref.Index.mapIndex()}
	return o.rerunOne(audited(ctx, found.event("task.clear", &key, request)), found, request.Retry, request.of(key.TaskID, key.MapIndex))
}

func (c Clear) of(task models.TaskID, index int) rerunDecision {
	return func(facts plan.RunFacts, how plan.Rerun) (plan.RunPlan, error) {
		return plan.Clear(facts, models.InstanceKey{RunKey: facts.Run.Key, TaskID: task, MapIndex: index}, c.Downstream, how)
	}
}

// ClearRange makes a task run again in the newest run of each date in a range, and returns these runs by date. It
// changes all of them or none.
func (o Tasks) ClearRange(ctx context.Context, id models.DagID, task models.TaskID, request ClearRange) ([]Rerun, error) {
	if err := o.awaitVersion(ctx, id, request.Version); err != nil {
		return nil, err
	}
	d, err := o.findDag(ctx, id, models.RoleExecute)
	if err != nil {
		return nil, err
	}
	runs, err := o.runsInRange(ctx, d, task, request)
	if err != nil {
		return nil, err
	}
	event := auditEvent{action: "task.clear", project: d.Dag.Project, target: string(id) + " " + string(task), detail: request}
	return o.rerun(audited(ctx, event), d, plan.NewestOfEachDate(runs), request.Retry, request.of(task, models.NoIndex))
}

func (o Tasks) runsInRange(ctx context.Context, d *plan.DagFacts, task models.TaskID, request ClearRange) ([]models.DagRun, error) {
	id := d.Dag.ID
	if err := checkTask(d.Graph, task); err != nil && request.Version != OriginalVersion {
		return nil, err
	}
	first, last, err := request.parse(d.Graph)
	if err != nil {
		return nil, err
	}
	runs, err := o.store.Runs.List(ctx, store.RunFilter{Dag: id, From: first, To: endOfSecond(last)})
	if err == nil && len(runs) == 0 {
		err = refuse(NotFound, "DAG %s has no run from %s to %s", id, request.From, request.To)
	}
	return runs, err
}
