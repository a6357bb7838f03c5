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

// Definition returns a DAG as it is compiled now. It is shared, and must not be changed.
func (o *Ops) Definition(ctx context.Context, id models.DagID) (*dag.Graph, error) {
	d, err := o.findDag(ctx, id, models.RoleRead)
	if err != nil {
		return nil, err
	}
	return d.Graph, nil
}

// DefinitionIn is Definition for an actor who is about to use a role on a DAG, which must be in the project and not
// be missing. It takes only that role.
func (o *Ops) DefinitionIn(ctx context.Context, project models.ProjectName, id models.DagID, role models.Role) (*dag.Graph, error) {
	if err := need(ctx, role, project); err != nil {
		return nil, err
	}
	d, err := o.store.Dag(ctx, id)
	if err == nil && (d.Dag.Project != project || d.Dag.Missing) {
		err = store.ErrNotFound
	}
	if err != nil {
		return nil, when(err, store.ErrNotFound, NotFound, "project %s has no DAG %.250q", project, id)
	}
	return d.Graph, nil
}

// Definitions returns those of a project's DAGs that are not missing.
func (o *Ops) Definitions(ctx context.Context, project models.ProjectName) ([]*dag.Graph, error) {
	if err := need(ctx, models.RoleRead, project); err != nil {
		return nil, err
	}
	dags, err := o.store.DagFacts(ctx, []models.ProjectName{project})
	return views(dags, func(d *plan.DagFacts) *dag.Graph { return d.Graph }), err
}

// DagVersion is one form that a DAG has had.
type DagVersion struct {
	Hash models.Hash
	// At is when it was first published.
	At     time.Time
	source models.Hash
}

// DagVersions returns the current version of a DAG, and then those that its runs still use, the newest first.
func (o *Ops) DagVersions(ctx context.Context, id models.DagID) ([]DagVersion, error) {
	d, err := o.findDag(ctx, id, models.RoleRead)
	if err != nil {
		return nil, err
	}
	rows, err := o.store.Versions(ctx, &d.Dag)
	versions := views(rows, func(v *models.DagVersion) DagVersion {
		return DagVersion{Hash: v.Hash, At: v.CreatedAt, source: v.Source}
	})
	// After an edit has been undone, the current one is not the newest.
	if at := slices.IndexFunc(versions, func(v DagVersion) bool { return v.Hash == d.Dag.Version }); at > 0 {
		versions = slices.Concat(versions[at:at+1], versions[:at], versions[at+1:])
	}
	return versions, err
}

// Source returns the text of the file that a version of a DAG came from.
func (o *Ops) Source(ctx context.Context, id models.DagID, version models.Hash) (string, error) {
	versions, err := o.DagVersions(ctx, id)
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(versions, func(v DagVersion) bool { return v.Hash == version })
	if at < 0 {
		return "", refuse(NotFound, "DAG %s has no version %.12q: only those that a run uses are kept", id, version)
	}
	text, err := o.store.Blob(ctx, versions[at].source)
	return string(text), gone(err)
}

// Relation is a way in which one DAG follows another.
type Relation string

// The relations.
const (
	ProducesAsset Relation = "produces"
	OnAsset       Relation = "is scheduled on"
	WaitsForDag   Relation = "waits for"
	RunsDag       Relation = "runs"
)

// Dependency ties a DAG to an asset or to another DAG.
type Dependency struct {
	DagID    models.DagID
	Relation Relation
	// One of these is set.
	Asset models.AssetName
	Other models.DagID
	// Awaited is set for an asset that has not been produced since the DAG's last run on assets.
	Awaited bool
}

// Dependencies returns those of the DAGs that the actor may read, and that are not missing.
func (o *Ops) Dependencies(ctx context.Context) (list []Dependency, err error) {
	projects, err := scopeOf(ctx, models.AllProjects, models.RoleRead)
	if err != nil {
		return nil, err
	}
	dags, err := o.store.DagFacts(ctx, projects)
	seen := map[Dependency]bool{}
	add := func(d Dependency) {
		if !seen[d] {
			seen[d], list = true, append(list, d)
		}
	}
	for i := range dags {
		d, id := &dags[i], dags[i].Dag.ID
		for _, asset := range d.Assets() {
			add(Dependency{DagID: id, Relation: OnAsset, Asset: asset, Awaited: !slices.Contains(d.Marks, asset)})
		}
		for j := range d.Graph.Tasks {
			task := &d.Graph.Tasks[j]
			for _, asset := range task.Produces {
				add(Dependency{DagID: id, Relation: ProducesAsset, Asset: asset})
			}
			if task.Kind() == dag.DagWait {
				add(Dependency{DagID: id, Relation: WaitsForDag, Other: task.Wait.Dag.ID})
			} else if task.SubDag != nil && task.SubDag.ID.Language == "" {
				add(Dependency{DagID: id, Relation: RunsDag, Other: models.DagID(task.SubDag.ID.Source)})
			}
		}
	}
	return list, err
}
