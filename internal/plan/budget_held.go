package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// The planner keeps every open run in memory. A task fails only for what its own outermost run holds, with all its
// sub-DAGs. When several runs of a DAG reach a limit together, the later runs wait.

const (
	// maxHeldInstances and maxHeldBytes bound the load of an outermost run with its sub-DAGs.
	maxHeldInstances = 1_000_000
	maxHeldBytes     = 512 << 20
	// maxRunOutputs bounds the bytes of one run's outputs.
	maxRunOutputs = 256 << 20
	// maxTaskParams bounds the bytes of the parameters that one task gives to the sub-DAG runs that it has open at once.
	maxTaskParams = 256 << 20
	// roomCheckInterval is how often a task that waits for room is reviewed.
	roomCheckInterval = 2 * time.Second
)

var (
	errHoldsTooManyInstances = dag.Limitf("the run and its sub-DAGs would have more than %d task instances: "+
		"give each item a batch, or lower max_parallel", maxHeldInstances)
	errHoldsTooManyBytes = dag.Limitf("the run and its sub-DAGs would hold more than %d MiB of parameters, items and outputs: "+
		"write data to a file, and pass its path", maxHeldBytes>>20)
)

// load is what runs take of the scheduler's memory: task instances, and the bytes of parameters, items and outputs.
type load struct{ instances, bytes int }

func (l load) plus(other load) load {
	return load{l.instances + other.instances, l.bytes + other.bytes}
}

func (l load) negated() load { return load{-l.instances, -l.bytes} }

func (r *run) hold(more load) {
	d := r.owner
	r.held, d.held = r.held.plus(more), d.held.plus(more)
	if d.heldByRun[r.outermostKey] = d.heldByRun[r.outermostKey].plus(more); d.heldByRun[r.outermostKey] == (load{}) {
		delete(d.heldByRun, r.outermostKey)
	}
}

// holdRows counts the rows of a freshly loaded run.
func (s *State) holdRows(r *run) {
	r.outermostKey = s.outermostRun(r).row.Key
	rows := load{bytes: len(r.row.Params)}
	for ti := range r.instances() {
		rows = rows.plus(load{1, len(ti.row.Item) + len(ti.row.Outputs)})
		r.outputSize += len(ti.row.Outputs)
	}
	r.hold(rows)
}

// checkRoom returns an error if the run's outermost run may not hold that much more.
func (s *State) checkRoom(r *run, more load) error {
	switch total := r.owner.heldByRun[r.outermostKey].plus(s.passUseOf(r).launched).plus(more); {
	case more.instances > 0 && total.instances > maxHeldInstances:
		return errHoldsTooManyInstances
	case more.bytes > 0 && total.bytes > maxHeldBytes:
		return errHoldsTooManyBytes
	default:
		return nil
	}
}

// runInTheWay returns an earlier run for which the task must wait because the DAG's open runs together hold all that
// they may, or nil. The earliest run never waits, so runs cannot wait for each other for ever. Nor does a run that is
// being stopped, which is about to free its room.
func (s *State) runInTheWay(t *task) *run {
	d := t.whole.run.owner
	addsInstances := t.SubDag != nil || t.Mapped() && t.whole.row.Items == 0
	full := d.held.bytes >= maxHeldBytes || addsInstances && d.held.instances >= maxHeldInstances
	// A task whose items are being written does not wait, since prepareItems has counted them all already.
	if !full || t.elements != nil {
		return nil
	}
	own := s.outermostRun(t.whole.run)
	earliest := own
	for _, other := range d.started {
		if !other.paused() && cmp.Or(other.row.LogicalDate.Compare(earliest.row.LogicalDate), cmp.Compare(other.row.Key, earliest.row.Key)) < 0 {
			earliest = other
		}
	}
	if earliest == own || own.row.Ending != "" {
		return nil
	}
	return earliest
}

// waitsForRoom reports whether the task, or its items, must wait for room. If so, it sets the task's alarm.
func (s *State) waitsForRoom(t *task) bool {
	waits := s.runInTheWay(t) != nil
	if waits {
		s.setAlarm(&t.whole, s.now.Add(roomCheckInterval))
	}
	return waits
}

func (s *State) explainRoom(t *task) WaitReason {
	earliest := s.runInTheWay(t)
	if earliest == nil {
		return notSeenYet
	}
	text := fmt.Sprintf("the DAG's open runs hold %d task instances or %d MiB of parameters, items and outputs, which is the limit", maxHeldInstances, maxHeldBytes>>20)
	if s.Shows(earliest.row.DagID) {
		text += fmt.Sprintf(", and run %s goes first", earliest.row.RunID)
	}
	return WaitReason{AtLimit, text, "let an open run end, or cancel one"}
}

// roomForRuns returns how many more runs of its own the DAG may hold.
func (d *dagState) roomForRuns() int {
	return max(0, maxHeldInstances-d.held.instances) / max(1, len(d.Graph.Tasks))
}

// MaxBackfillRuns returns how many runs a backfill may have open at once. They leave room for the DAG's other runs.
func MaxBackfillRuns(graph *dag.Graph) int { return maxHeldInstances / 2 / max(1, len(graph.Tasks)) }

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

// holdLaunch counts a new run of a sub-DAG, or returns an error if it does not fit. For a mapped task, the parameters
// of the first item to start are multiplied by the items that may run at once, so that the task fails before any memory
// is spent. The item's own value is not multiplied, since other items may be smaller.
func (s *State) holdLaunch(ti *instance, child *Launch) error {
	atOnce := max(1, ti.task.whole.row.Items)
	if ti.task.MaxParallel > 0 {
		atOnce = min(atOnce, ti.task.MaxParallel)
	}
	more := load{len(child.Graph.Tasks), len(child.Run.Params)}
	if ti.task.inFlight == 0 && (more.bytes-len(ti.row.Item))*atOnce > maxTaskParams {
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

// noteLimit records that an item has passed a limit, so that the task's pending items fail with the same error. They
// would most likely pass the limit too, each after spending a whole budget.
func (ti *instance) noteLimit(err error) {
	if ti.isItem() && dag.IsOverLimit(err) {
		ti.task.overLimit = err
	}
}
