package plan

import (
	"cmp"
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// stray is the index of a task that is not in its run's graph.
const stray = -1

// task is a task within one run.
type task struct {
	*dag.Task
	index, rank, weight int
	// whole is the task's only instance, or the one that stands for all items of a mapped task.
	whole node
	mapping
	membership

	upstream tally
	// passedOverBy is a switch that chose another branch.
	passedOverBy *task
	// holds are the tasks that wait for this one, and heldBy counts the reverse, by way of a setup and teardown.
	holds  []*task
	heldBy int
	// failedSetup is the setup that the task lies behind, if that failed.
	failedSetup *task
	// result is what expressions see of the finished task, once one has looked.
	result *dag.TaskResult
}

func (t *task) holdBack(other *task) {
	t.holds = append(t.holds, other)
	other.heldBy++
}

// node is a task instance, with its attempt while that is open or has yet to be concluded.
type node struct {
	run     *run
	task    *task
	row     models.TaskInstance
	attempt *models.Attempt
	alarm
	lane    *lane
	inquiry *inquiry

	toReview, inLane, atGate place
	// dueAt is when a repeated check that is in a lane fell due, in Unix microseconds.
	dueAt  int64
	edited bool
}

func (n *node) wake(s *State) {
	n.run.toReview.add(n)
	n.run.wake(s)
}

// byRank has upstream tasks reviewed first, so that a task sees together all that happened before it.
type byRank struct{}

func (byRank) before(a, b *node) bool {
	return cmp.Or(cmp.Compare(a.task.rank, b.task.rank), cmp.Compare(a.row.MapIndex, b.row.MapIndex)) < 0
}
func (byRank) place(n *node) *place { return &n.toReview }

func (s *State) node(key models.InstanceKey) *node {
	r := s.runs[key.RunKey]
	if r == nil {
		return nil
	}
	t := r.task(key.TaskID)
	if t == nil || key.MapIndex >= len(t.items) {
		return nil
	}
	return t.node(key.MapIndex)
}

func (n *node) isItem() bool { return n.row.MapIndex != models.NoIndex }

// live reports whether the instance is part of the run as it is now defined.
func (n *node) live() bool { return n.task.index != stray && n.row.MapIndex < n.task.whole.row.Items }

func (n *node) name() string { return InstanceName(n.row.InstanceKey) }

// InstanceName names a task instance within its run.
func InstanceName(key models.InstanceKey) string {
	if key.MapIndex == models.NoIndex {
		return string(key.TaskID)
	}
	return fmt.Sprintf("%s[%d]", key.TaskID, key.MapIndex)
}

func (n *node) describeFailure() string {
	if n.row.Reason == "" {
		return fmt.Sprintf("task %s failed", n.name())
	}
	return fmt.Sprintf("task %s failed: %s", n.name(), n.row.Reason)
}

func (s *State) setState(n *node, state models.TaskState) {
	if n.row.State == state {
		return
	}
	if n.isItem() {
		n.task.countItem(n.row.State, -1)
		n.task.countItem(state, +1)
	}
	s.edit(n).State = state
}

// finish gives an instance its result, and has all that depends on it reviewed.
func (s *State) finish(n *node, state models.TaskState, reason string) {
	s.setState(n, state)
	s.dismiss(n)
	row, r := s.edit(n), n.run
	row.Reason, row.WakeAt = reason, nil
	row.EndedAt = cmp.Or(row.EndedAt, new(s.now))
	row.Excused = row.Excused || state == models.TaskFailed && n.task.AllowFailure
	r.outputSize += len(row.Outputs)

	if r.noteFailure(n) {
		s.tellOfFirstFailure(n)
		s.applyFailurePolicy(r)
	}
	if n.isItem() {
		n.task.whole.wake(s)
		return
	}
	if r.unfinished--; n.task.Gate {
		s.passGate(r)
	}
	s.tellOfResult(n)
	if state == models.TaskSuccess {
		s.produce(n)
	}
	s.passOn(n.task)
	s.releaseFollowers(r, n.task)
	s.expireTask(r, n.task.ID)
}

// noteFailure reports whether n is the first failure to count against the run.
func (r *run) noteFailure(n *node) bool {
	if n.row.State != models.TaskFailed || n.row.Excused || n.task.FailureHandled {
		return false
	}
	first := r.failure == nil
	if first || failedBefore(n, r.failure) {
		r.failure = n
	}
	return first
}

func failedBefore(a, b *node) bool {
	// A member says more than its block does.
	if (a.task.Block == nil) != (b.task.Block == nil) {
		return a.task.Block == nil
	}
	if a.row.EndedAt == nil || b.row.EndedAt == nil || a.row.EndedAt.Equal(*b.row.EndedAt) {
		// An item says more than its mapped task does.
		if a.task == b.task && a.isItem() != b.isItem() {
			return a.isItem()
		}
		return byRank{}.before(a, b)
	}
	return a.row.EndedAt.Before(*b.row.EndedAt)
}

func (s *State) applyFailurePolicy(r *run) {
	switch r.graph.OnFailureOf(&r.row) {
	case dag.CancelOthers:
		s.endRun(r, models.RunFailed, r.failure.describeFailure())
	case dag.FinishRunning:
		s.wakeAll(r)
	default:
	}
}

// passOn tells the tasks behind t that it has finished.
func (s *State) passOn(t *task) {
	r, outcome := t.whole.run, outcomeOf(&t.whole.row)
	if len(t.Switch) > 0 && t.whole.row.State == models.TaskSuccess {
		passOver(t)
	}
	for _, link := range r.graph.Children(t.index) {
		child := &r.tasks[link.To]
		child.upstream.add(t.sends(link.When, child))
		child.whole.wake(s)
	}
	s.wakeMembers(t)
	if t.block != nil {
		t.block.membersLeft--
		t.block.whole.wake(s)
	}
	for _, held := range t.holds {
		held.heldBy--
		if outcome == models.TaskFailed && held.Teardown == nil {
			held.failedSetup = t
		}
		held.whole.wake(s)
	}
}

// outcomeOf returns the state that an instance counts as.
func outcomeOf(row *models.TaskInstance) models.TaskState {
	if row.Excused {
		return models.TaskSuccess
	}
	return row.State
}
