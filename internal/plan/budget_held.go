package plan

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// The planner keeps every open run in memory. What a run holds counts against its owner: the DAG whose run started it,
// through any number of sub-DAGs, or else its own DAG.

const (
	// maxHeldInstances and maxHeldBytes bound the load of one owner.
	maxHeldInstances = 1_000_000
	maxHeldBytes     = 512 << 20
	// maxRunOutputs bounds the bytes of one run's outputs.
	maxRunOutputs = 256 << 20
	// maxTaskParams bounds the bytes of the parameters that one task gives to the sub-DAG runs that it has open at once.
	maxTaskParams = 256 << 20
)

var (
	errHoldsTooManyInstances = dag.Limitf("the DAG's open runs and their sub-DAGs would have more than %d task instances: "+
		"give each item a batch, or lower max_parallel or max_active_runs", maxHeldInstances)
	errHoldsTooManyBytes = dag.Limitf("the DAG's open runs and their sub-DAGs would hold more than %d MiB of parameters, items and outputs: "+
		"write data to a file, and pass its path", maxHeldBytes>>20)
)

// load is what runs take of the scheduler's memory: task instances, and the bytes of parameters, items and outputs.
type load struct{ instances, bytes int }

func (l load) plus(other load) load {
	return load{l.instances + other.instances, l.bytes + other.bytes}
}

func (l load) negated() load { return load{-l.instances, -l.bytes} }

func (r *run) hold(more load) { r.held, r.owner.held = r.held.plus(more), r.owner.held.plus(more) }

// holdRows counts the rows of a freshly loaded run.
func (r *run) holdRows() {
	rows := load{bytes: len(r.row.Params)}
	for ti := range r.instances() {
		rows = rows.plus(load{1, len(ti.row.Item) + len(ti.row.Outputs)})
		r.outputSize += len(ti.row.Outputs)
	}
	r.hold(rows)
}

// checkRoom returns an error if the run's owner may not hold that much more.
func (s *State) checkRoom(r *run, more load) error {
	switch total := r.owner.held.plus(s.passUseOf(r).launched).plus(more); {
	case more.instances > 0 && total.instances > maxHeldInstances:
		return errHoldsTooManyInstances
	case more.bytes > 0 && total.bytes > maxHeldBytes:
		return errHoldsTooManyBytes
	default:
		return nil
	}
}

// roomForRuns returns how many more runs of its own the DAG may hold.
func (d *dagState) roomForRuns() int {
	return max(0, maxHeldInstances-d.held.instances) / max(1, len(d.Graph.Tasks))
}

func (s *State) setOutputs(ti *instance, outputs models.JSON) {
	row := s.edit(ti)
	growth := len(outputs) - len(row.Outputs)
	row.Outputs = outputs
	ti.run.outputSize += growth
	ti.run.hold(load{bytes: growth})
	s.spend(ti.run, stepsToStore(outputs))
}

// takeOutputs copies the outputs of an attempt to its instance, or returns an error if they do not fit.
func (s *State) takeOutputs(ti *instance, outputs models.JSON) error {
	growth := len(outputs) - len(ti.row.Outputs)
	if growth > 0 && ti.run.outputSize+growth > maxRunOutputs {
		return dag.Limitf("its outputs take the run's past %d MiB: write data to a file, and output its path", maxRunOutputs>>20)
	}
	if err := s.checkRoom(ti.run, load{bytes: growth}); err != nil {
		return err
	}
	s.setOutputs(ti, outputs)
	return nil
}

// holdLaunch counts a new run of a sub-DAG, or returns an error if it does not fit. Each item of a mapped task gets an
// equal part of maxTaskParams, so that the first item fails, before any memory is spent.
func (s *State) holdLaunch(ti *instance, child *Launch) error {
	atOnce := max(1, ti.task.whole.row.Items)
	if ti.task.MaxParallel > 0 {
		atOnce = min(atOnce, ti.task.MaxParallel)
	}
	more := load{len(child.Graph.Tasks), len(child.Run.Params)}
	if more.bytes*atOnce > maxTaskParams {
		return dag.Limitf("%d KiB of params for each of %s at once come to more than %d MiB: write data to a file and pass its path, or set max_parallel",
			more.bytes>>10, dag.Count(atOnce, "run"), maxTaskParams>>20)
	}
	if err := s.checkRoom(ti.run, more); err != nil {
		return err
	}
	used := s.passUseOf(ti.run)
	used.launched = used.launched.plus(more)
	s.spend(ti.run, stepsToCreate(child.Graph)+stepsToStore(child.Run.Params))
	return nil
}

// noteLimit makes the items of a task that have not started fail like one that has passed a limit. They would most
// likely pass it too, each after spending a whole budget.
func (ti *instance) noteLimit(err error) {
	if ti.isItem() && dag.IsOverLimit(err) {
		ti.task.overLimit = err
	}
}
