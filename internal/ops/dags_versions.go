package ops

import (
	"context"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// DagVersion is one form that a DAG has had.
type DagVersion struct {
	Hash models.Hash
	// At is when it was first published.
	At     time.Time
	source models.Hash
}

// Versions returns the current version of a DAG, and then those that its runs still use, the newest first.
func (o Dags) Versions(ctx context.Context, id models.DagID) ([]DagVersion, error) {
	d, err := o.findDag(ctx, id, models.RoleRead)
	if err != nil {
		return nil, err
	}
	rows, err := o.store.Versions.List(ctx, &d.Dag)
	versions := mapRows(rows, func(v *models.DagVersion) DagVersion {
		return DagVersion{Hash: v.Hash, At: v.CreatedAt, source: v.Source}
	})
	// After an edit has been undone, the current one is not the newest.
	if at := slices.IndexFunc(versions, func(v DagVersion) bool { return v.Hash == d.Dag.Version }); at > 0 {
		versions = slices.Concat(versions[at:at+1], versions[:at], versions[at+1:])
	}
	return versions, err
}

// Source returns the text of the file that a version of a DAG came from.
func (o Dags) Source(ctx context.Context, id models.DagID, version models.Hash) (string, error) {
	versions, err := o.Versions(ctx, id)
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(versions, func(v DagVersion) bool { return v.Hash == version })
	if at < 0 {
		return "", refuse(NotFound, "DAG %s has no version %.12q: only those that a run uses are kept", id, version)
	}
	text, err := o.store.Files.Blob(ctx, versions[at].source)
	return string(text), refuseIfDeleted(err)
}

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
		return nil, refuseIf(err, store.ErrNotFound, NotFound, "project %s has no DAG %.250q", project, id)
	}
	return d.Graph, nil
}

// Definitions returns those of a project's DAGs that are not missing.
func (o Dags) Definitions(ctx context.Context, project models.ProjectName) ([]*dag.Graph, error) {
	if err := need(ctx, models.RoleRead, project); err != nil {
		return nil, err
	}
	dags, err := o.store.Dags.Facts(ctx, []models.ProjectName{project})
	return mapRows(dags, func(d *plan.DagFacts) *dag.Graph { return d.Graph }), err
}
