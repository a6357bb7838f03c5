package ops

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Definition returns a DAG as it is compiled now. It is shared, and must not be changed.
func (o Dags) Definition(ctx context.Context, id models.DagID) (*dag.Graph, error) {
	d, err := o.findDag(ctx, id, models.RoleRead)
	if err != nil {
		return nil, err
	}
	return d.Graph, nil
}

// DefinitionIn is Definition for an actor who is about to use a role on a DAG, which must be in the project and not
// be missing. It takes only that role.
func (o Dags) DefinitionIn(ctx context.Context, project models.ProjectName, id models.DagID, role models.Role) (*dag.Graph, error) {
	if err := need(ctx, role, project); err != nil {
		return nil, err
	}
	d, err := o.store.Dags.Get(ctx, id)
	if err == nil && (d.Dag.Project != project || d.Dag.Missing) {
		err = store.ErrNotFound
	}
	if err != nil {
		return nil, when(err, store.ErrNotFound, NotFound, "project %s has no DAG %.250q", project, id)
	}
	return d.Graph, nil
}

// Definitions returns those of a project's DAGs that are not missing.
func (o Dags) Definitions(ctx context.Context, project models.ProjectName) ([]*dag.Graph, error) {
	if err := need(ctx, models.RoleRead, project); err != nil {
		return nil, err
	}
	dags, err := o.store.Dags.Facts(ctx, []models.ProjectName{project})
	return views(dags, func(d *plan.DagFacts) *dag.Graph { return d.Graph }), err
}
