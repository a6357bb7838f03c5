package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// NewRun returns a queued run of d for a tick, pinned to the current version and files.
func NewRun(d *models.Dag, kind models.RunKind, tick timetable.Tick, params models.JSON, now time.Time) models.DagRun {
	// A manual run is named after the time of the trigger, because one logical date may have many manual runs.
	named := tick.Logical
	if kind == models.ManualRun {
		named = now
	}
	return models.DagRun{
		DagID: d.ID, RunID: models.RunID(fmt.Sprintf("%s__%s", kind, stored(named).Format(dag.TimeLayout))),
		Kind: kind, State: models.RunQueued,
		Version: d.Version, Tree: d.Tree, Params: params,
		LogicalDate: stored(tick.Logical), IntervalStart: stored(tick.IntervalStart), IntervalEnd: stored(tick.Fire),
		CreatedAt: stored(now),
	}
}

func NewInstances(run models.RunKey, graph *dag.Graph) []models.TaskInstance {
	instances := make([]models.TaskInstance, len(graph.Tasks))
	for i := range graph.Tasks {
		instances[i] = newInstance(run, graph.Tasks[i].ID, models.NoIndex)
	}
	return instances
}

func newInstance(run models.RunKey, task models.TaskID, index int) models.TaskInstance {
	return models.TaskInstance{InstanceKey: models.InstanceKey{RunKey: run, TaskID: task, MapIndex: index}, State: models.TaskPending}
}

// unattendedRun returns a run that the scheduler creates on its own. Nobody can be asked for a missing parameter, so
// such a run fails and says why.
func unattendedRun(d *DagFacts, kind models.RunKind, tick timetable.Tick, given dag.Values, now time.Time) Launch {
	params, err := d.Graph.ResolveParams(given)
	run := NewRun(&d.Dag, kind, tick, params, now)
	if err != nil {
		run.Ending, run.Cause = models.RunFailed, models.CauseOf(err)
	}
	return Launch{Run: run, Graph: d.Graph}
}

func takesParam(graph *dag.Graph, name string) bool {
	return graph.OpenParams || slices.ContainsFunc(graph.Params, func(p dag.Param) bool { return p.Name == name })
}
