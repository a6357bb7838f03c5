package plan

import (
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// NewRun returns a queued run of d for a tick, pinned to the current version and files.
func NewRun(d *models.Dag, kind models.RunKind, tick timetable.Tick, params models.JSON, now time.Time) models.DagRun {
	// A date may have any number of manual runs, so theirs are named after the moment of the trigger.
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

// NewInstances returns the task instances that a run begins with.
func NewInstances(run models.RunKey, graph *dag.Graph) []models.TaskInstance {
	instances := make([]models.TaskInstance, len(graph.Tasks))
	for i := range graph.Tasks {
		instances[i] = models.TaskInstance{
			InstanceKey: models.InstanceKey{RunKey: run, TaskID: graph.Tasks[i].ID, MapIndex: models.NoIndex},
			State:       models.TaskPending,
		}
	}
	return instances
}

// stored returns t as every database gives it back.
func stored(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }
