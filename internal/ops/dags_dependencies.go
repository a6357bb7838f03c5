package ops

import (
	"context"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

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
