package dag

import (
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// Effects is what a DAG's run can start: the assets that its tasks produce, and the DAGs that they run by a fixed id.
type Effects struct {
	Produces []models.AssetName
	Calls    []models.DagID
}

func (d *DAG) Effects() (effects Effects) {
	for i := range d.Tasks {
		task := &d.Tasks[i]
		effects.Produces = append(effects.Produces, task.Produces...)
		if task.SubDag != nil && task.SubDag.ID.Language == "" {
			effects.Calls = append(effects.Calls, models.DagID(task.SubDag.ID.Source))
		}
	}
	return effects
}

// AssetGraph says how DAGs start each other.
type AssetGraph struct {
	// Effects returns nothing for a DAG that does not exist.
	Effects func(models.DagID) Effects
	// Consumers returns the DAGs that are scheduled on an asset, in a fixed order.
	Consumers func(models.AssetName) []models.DagID
}

// LeadsTo follows effects through sub-DAGs and through the DAGs that assets start, until one of the wanted assets is
// produced. It returns that asset with its producer, which is "" if the asset is among the given effects.
func (g AssetGraph) LeadsTo(effects Effects, wanted []models.AssetName) (asset models.AssetName, producer models.DagID, found bool) {
	var queue []models.DagID
	seenDags, seenAssets := map[models.DagID]bool{}, map[models.AssetName]bool{}
	visit := func(ids []models.DagID) {
		for _, id := range ids {
			if !seenDags[id] {
				seenDags[id], queue = true, append(queue, id)
			}
		}
	}
	for {
		for _, asset := range effects.Produces {
			if slices.Contains(wanted, asset) {
				return asset, producer, true
			}
			if !seenAssets[asset] {
				seenAssets[asset] = true
				visit(g.Consumers(asset))
			}
		}
		if visit(effects.Calls); len(queue) == 0 {
			return "", "", false
		}
		producer, queue = queue[0], queue[1:]
		effects = g.Effects(producer)
	}
}
