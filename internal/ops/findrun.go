package ops

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Pin returns the reference that names the same run by its id, and so will always do.
func (o Runs) Pin(ctx context.Context, ref RunRef) (RunRef, error) {
	found, err := o.findRun(ctx, ref, models.RoleRead)
	if err != nil {
		return ref, err
	}
	return RunRef{DagID: ref.DagID, RunID: found.run.RunID}, nil
}

// foundRun is a run with its DAG as that is now, and the version that it is pinned to.
type foundRun struct {
	dag   *plan.DagFacts
	run   *models.DagRun
	graph *dag.Graph
}

// view shows a row of the run as far as the actor may read it. It may be called within a transaction, where it cannot
// look up other DAGs, so it names those only to an actor who may read all.
func (f *foundRun) view(ctx context.Context, row *models.DagRun) Run {
	view := viewer{shows: func(id models.DagID) bool { return id == row.DagID || mayRead(ctx, models.AllProjects) }}.run(row)
	if !mayRead(ctx, f.dag.Dag.Project) {
		view.Params, view.Reason, view.Parent = object(""), "", nil
	}
	return view
}

// act names an action on the run, or on one of its tasks, for the audit log.
func (f *foundRun) act(action models.Action, task *models.InstanceKey, detail any) act {
	target := string(f.run.DagID) + " " + string(f.run.RunID)
	if task != nil {
		target += " " + plan.InstanceName(*task)
	}
	return act{action: action, project: f.dag.Dag.Project, target: target, detail: detail}
}

func (o *core) findRun(ctx context.Context, ref RunRef, roles ...models.Role) (*foundRun, error) {
	d, err := o.findDag(ctx, ref.DagID, roles...)
	if err != nil {
		return nil, err
	}
	run, err := o.runNamed(ctx, d, ref.RunID)
	if err != nil {
		return nil, err
	}
	return o.withVersion(ctx, d, run)
}

func (o *core) withVersion(ctx context.Context, d *plan.DagFacts, run *models.DagRun) (*foundRun, error) {
	graph, err := o.store.Versions.Graph(ctx, run.Version)
	return &foundRun{dag: d, run: run, graph: graph}, gone(err)
}

func (o *core) runNamed(ctx context.Context, d *plan.DagFacts, name models.RunID) (*models.DagRun, error) {
	id := d.Dag.ID
	filters := []store.RunFilter{{Dag: id, RunID: name}}
	missing := refuse(NotFound, "DAG %s has no run %.250q: give a run id from `tideway runs list %s`, a logical date, or latest", id, name, id)
	if name == latest {
		filters[0].RunID, missing = "", refuse(NotFound, "DAG %s has no runs yet", id)
	} else if first, last, notDate := parseSpan("", string(name), d.Graph.Schedule.Zone); notDate == nil {
		filters = append(filters, store.RunFilter{Dag: id, From: first, To: last}, store.RunFilter{Dag: id, From: first, To: endOfSecond(last)})
	}
	for _, filter := range filters {
		if run, err := o.store.Runs.Newest(ctx, filter); run != nil || err != nil {
			return run, err
		}
	}
	return nil, missing
}
