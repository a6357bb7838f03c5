package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type DagVersion struct {
	Hash models.Hash
	// At is when the version was first published.
	At     time.Time
	source models.Hash
}

// Versions returns the current version of a DAG, followed by the versions that its runs still use, the newest first.
func (o Dags) Versions(ctx context.Context, id models.DagID) ([]DagVersion, error) {
	d, err := o.findDag(ctx, id, models.RoleRead)
	if err != nil {
		return nil, err
	}
	rows, err := o.store.Versions.List(ctx, &d.Dag)
	versions := mapRows(rows, func(v *models.DagVersion) DagVersion {
		return DagVersion{Hash: v.Hash, At: v.CreatedAt, source: v.Source}
	})
	// Move the current version to the front. It is not the newest version if an edit has been reverted.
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

// Definition returns the current compiled DAG. The result is shared and must not be changed.
func (o Dags) Definition(ctx context.Context, id models.DagID) (*dag.Graph, error) {
	d, err := o.findDag(ctx, id, models.RoleRead)
	if err != nil {
		return nil, err
	}
	return d.Graph, nil
}

// DefinitionIn returns the current compiled DAG like Definition, but requires the given role in place of the read role.
// It refuses a DAG that is in another project or whose file is gone.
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

// Definitions returns the compiled DAGs of a project, except for DAGs whose file is gone.
func (o Dags) Definitions(ctx context.Context, project models.ProjectName) ([]*dag.Graph, error) {
	if err := need(ctx, models.RoleRead, project); err != nil {
		return nil, err
	}
	dags, err := o.store.Dags.Facts(ctx, []models.ProjectName{project})
	return mapRows(dags, func(d *plan.DagFacts) *dag.Graph { return d.Graph }), err
}

// Relation is a way in which a DAG depends on an asset or on another DAG.
type Relation string

const (
	ProducesAsset Relation = "produces"
	OnAsset       Relation = "is scheduled on"
	WaitsForDag   Relation = "waits for"
	RunsDag       Relation = "runs"
)

type Dependency struct {
	DagID    models.DagID
	Relation Relation
	// Either Asset or Other is set.
	Asset models.AssetName
	Other models.DagID
	// Awaited is set if the DAG is scheduled on Asset and still waits for it to be produced.
	Awaited bool
}

// Dependencies returns the dependencies of all DAGs that the actor may read and that are not missing.
func (o Dags) Dependencies(ctx context.Context) (list []Dependency, err error) {
	projects, err := scopeOf(ctx, models.AllProjects, models.RoleRead)
	if err != nil {
		return nil, err
	}
	dags, err := o.store.Dags.Facts(ctx, projects)
	seen, v := map[Dependency]bool{}, o.viewer(ctx)
	add := func(d Dependency) {
		if !seen[d] && (d.Other == "" || v.shows(d.Other)) {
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

// TaskDefinition describes a task's kind and dependencies, independent of any run.
type TaskDefinition struct {
	ID        models.TaskID    `json:"id"`
	Kind      dag.Kind         `json:"kind"`
	Type      string           `json:"type,omitempty" doc:"What the DAG's format calls this sort of task"`
	Group     string           `json:"group,omitempty"`
	DependsOn []models.TaskID  `json:"depends_on"`
	Tasks     []TaskDefinition `json:"tasks,omitempty" doc:"The members of a block"`
}

// TaskDefinitions returns the tasks of d as a tree, in which a block (a task that contains tasks) holds its members.
func TaskDefinitions(d *dag.DAG) []TaskDefinition {
	members := map[models.TaskID][]dag.Task{}
	for _, t := range d.Tasks {
		members[t.Within] = append(members[t.Within], t)
	}
	var within func(block models.TaskID) []TaskDefinition
	within = func(block models.TaskID) []TaskDefinition {
		return mapRows(members[block], func(t *dag.Task) TaskDefinition {
			return TaskDefinition{
				ID: t.ID, Kind: t.Kind(), Type: cmp.Or(t.Type, string(t.StepName())), Group: t.Group,
				DependsOn: slices.Compact(mapRows(t.Upstream, func(e *dag.Edge) models.TaskID { return e.From })), Tasks: within(t.ID),
			}
		})
	}
	return within("")
}
