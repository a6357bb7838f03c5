package plan

import (
	"cmp"
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// removedTask is the index of a task that is not in its run's graph.
const removedTask = -1

// task is a task within one run.
type task struct {
	*dag.Task
	index, rank, weight int
	// whole is the task's only instance, or the one that stands for all items of a mapped task.
	whole instance
	mapping
	membership

	upstream resultCounts
	// skippedBySwitch is a switch that chose another branch.
	skippedBySwitch *task
	// mustPrecede are the tasks that wait for this one, and heldBy counts the reverse, by way of a setup and teardown.
	mustPrecede []*task
	mustFollow  int
	// failedSetup is the setup that the task lies behind, if that failed.
	failedSetup *task
	// result is what expressions see of the finished task, once one has looked.
	result *dag.TaskResult
}

func (t *task) precede(other *task) {
	t.mustPrecede = append(t.mustPrecede, other)
	other.mustFollow++
}

// instance is a task instance, with its attempt while that is open or has yet to be concluded.
type instance struct {
	run     *run
	task    *task
	row     models.TaskInstance
	attempt *models.Attempt
	alarm
	readyQueue *readyQueue
	question   *openQuestion

	inReview, inReadyQueue, inThrottled heapIndex
	// dueAt is when a repeated check that is in a lane fell due, in Unix microseconds.
	dueAt  int64
	edited bool
}

func (ti *instance) markForReview(s *State) {
	ti.run.toReview.add(ti)
	ti.run.markForReview(s)
}

// byRank has upstream tasks reviewed first, so that a task sees together all that happened before it.
type byRank struct{}

func (byRank) before(a, b *instance) bool {
	return cmp.Or(cmp.Compare(a.task.rank, b.task.rank), cmp.Compare(a.row.MapIndex, b.row.MapIndex)) < 0
}
func (byRank) index(ti *instance) *heapIndex { return &ti.inReview }

func (s *State) instance(key models.InstanceKey) *instance {
	r := s.runs[key.RunKey]
	if r == nil {
		return nil
	}
	t := r.task(key.TaskID)
	if t == nil || key.MapIndex >= len(t.items) {
		return nil
	}
	return t.instance(key.MapIndex)
}

func (ti *instance) isItem() bool { return ti.row.MapIndex != models.NoIndex }

// live reports whether the instance is part of the run as it is now defined.
func (ti *instance) live() bool {
	return ti.task.index != removedTask && ti.row.MapIndex < ti.task.whole.row.Items
}

func (ti *instance) name() string { return InstanceName(ti.row.InstanceKey) }

// InstanceName names a task instance within its run.
func InstanceName(key models.InstanceKey) string {
	if key.MapIndex == models.NoIndex {
		return string(key.TaskID)
	}
	return fmt.Sprintf("%s[%d]", key.TaskID, key.MapIndex)
}

func (ti *instance) describeFailure() string {
	if ti.row.Reason == "" {
		return fmt.Sprintf("task %s failed", ti.name())
	}
	return fmt.Sprintf("task %s failed: %s", ti.name(), ti.row.Reason)
}

func (s *State) setState(ti *instance, state models.TaskState) {
	if ti.row.State == state {
		return
	}
	if ti.isItem() {
		ti.task.countItem(ti.row.State, -1)
		ti.task.countItem(state, +1)
	}
	s.edit(ti).State = state
}

// finish gives an instance its result, and has all that depends on it reviewed.
func (s *State) finish(ti *instance, state models.TaskState, reason string) {
	s.setState(ti, state)
	s.dropQuestion(ti)
	row, r := s.edit(ti), ti.run
	row.Reason, row.WakeAt = reason, nil
	row.EndedAt = cmp.Or(row.EndedAt, new(s.now))
	row.Excused = row.Excused || state == models.TaskFailed && ti.task.AllowFailure
	r.outputSize += len(row.Outputs)

	if r.noteFailure(ti) {
		s.notifyOfFirstFailure(ti)
		s.applyFailurePolicy(r)
	}
	if ti.isItem() {
		ti.task.whole.markForReview(s)
		return
	}
	if r.unfinished--; ti.task.Gate {
		s.passGate(r)
	}
	s.notifyOfResult(ti)
	if state == models.TaskSuccess {
		s.produce(ti)
	}
	s.propagateResult(ti.task)
	s.releaseFollowers(r, ti.task)
	s.askAgainAboutTask(r, ti.task.ID)
}

// noteFailure reports whether n is the first failure to count against the run.
func (r *run) noteFailure(ti *instance) bool {
	if ti.row.State != models.TaskFailed || ti.row.Excused || ti.task.FailureHandled {
		return false
	}
	first := r.failure == nil
	if first || failedBefore(ti, r.failure) {
		r.failure = ti
	}
	return first
}

func failedBefore(a, b *instance) bool {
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
		s.stopRun(r, models.RunFailed, r.failure.describeFailure())
	case dag.FinishRunning:
		s.markAllForReview(r)
	default:
	}
}

// propagateResult tells the tasks behind t that it has finished.
func (s *State) propagateResult(t *task) {
	r, outcome := t.whole.run, outcomeOf(&t.whole.row)
	if len(t.Switch) > 0 && t.whole.row.State == models.TaskSuccess {
		skipUnchosen(t)
	}
	for _, link := range r.graph.Children(t.index) {
		child := &r.tasks[link.To]
		child.upstream.add(t.resultOnEdge(link.When, child))
		child.whole.markForReview(s)
	}
	s.markMembersForReview(t)
	if t.block != nil {
		t.block.membersLeft--
		t.block.whole.markForReview(s)
	}
	for _, held := range t.mustPrecede {
		held.mustFollow--
		if outcome == models.TaskFailed && held.Teardown == nil {
			held.failedSetup = t
		}
		held.whole.markForReview(s)
	}
}

// outcomeOf returns the state that an instance counts as.
func outcomeOf(row *models.TaskInstance) models.TaskState {
	if row.Excused {
		return models.TaskSuccess
	}
	return row.State
}
