package plan

import (
	"errors"
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

func (s *State) subscribe(d *dagState) {
	if d.Dag.Paused || d.Dag.Missing {
		return
	}
	for _, asset := range d.Assets() {
		include(s.consumers, asset, d.Dag.ID, +1)
	}
}

func (s *State) unsubscribe(d *dagState) {
	if d.Graph == nil {
		return
	}
	for _, asset := range d.Assets() {
		include(s.consumers, asset, d.Dag.ID, -1)
	}
}

// produce records that a task has produced its assets, with one AssetMark for each DAG that is scheduled on them. The
// marks are written with the task's success, and start runs once the store has returned them as facts.
func (s *State) produce(ti *instance) {
	for _, asset := range ti.task.Produces {
		for _, id := range slices.Sorted(maps.Keys(s.consumers[asset])) {
			out := s.planFor(ti.run)
			out.Marks = append(out.Marks, models.AssetMark{DagID: id, Asset: asset})
		}
	}
}

// refuseAssetLoop fails a task, and returns true, if an asset started its run and its success would lead to that run's
// DAG being started again. The check of the DAG folder reports such a loop, but does not stop it from being published.
func (s *State) refuseAssetLoop(ti *instance) bool {
	if len(ti.task.Produces) == 0 {
		return false
	}
	first := s.outermostRun(ti.run)
	if first.row.Kind != models.AssetRun || first.dag.Graph == nil {
		return false
	}
	graph := dag.AssetGraph{
		Effects: func(id models.DagID) dag.Effects {
			d := s.published(id)
			if d == nil {
				return dag.Effects{}
			}
			s.spend(ti.run, dag.Steps(len(d.Graph.Tasks))+stepsPerRow/100)
			return d.Graph.Effects()
		},
		Consumers: func(asset models.AssetName) []models.DagID { return slices.Sorted(maps.Keys(s.consumers[asset])) },
	}
	_, _, loops := graph.LeadsTo(dag.Effects{Produces: ti.task.Produces}, first.dag.Assets())
	if loops {
		s.failToStart(ti, errAssetLoop)
	}
	return loops
}

var errAssetLoop = errors.New("what it produces leads to an asset that started this run, so the runs would never end: take the asset out of produces or out of the schedule")

// AwaitedAssets returns the assets that must still be produced before the DAG gets its next run.
func (d *DagFacts) AwaitedAssets() []models.AssetName {
	return slices.DeleteFunc(slices.Clone(d.Assets()), func(asset models.AssetName) bool { return slices.Contains(d.Marks, asset) })
}

func (s *State) planAssetRun(d *dagState, plan *DagPlan) {
	if len(d.Assets()) == 0 || len(d.AwaitedAssets()) > 0 || d.Dag.Lock != nil || d.runsAllowed() <= len(plan.Runs) {
		return
	}
	plan.Runs = append(plan.Runs, unattendedRun(&d.DagFacts, models.AssetRun, d.timetable.Manual(s.now), nil, s.now))
	plan.UsesMarks, d.Marks = true, nil
}
