package plan

import (
	"cmp"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// removedTask is the index of a task that is not in its run's graph.
const removedTask = -1

// task is a task within one run.
type task struct {
	*dag.Task
	index, rank int
	// weight orders the ready tasks within one DAG, and priority orders them against the tasks of other DAGs.
	weight, priority int
	// whole is the task's only instance. For a mapped task it is the instance without an index, which sums up the
	// items.
	whole instance
	mapping
	membership

	upstream resultCounts
	// skippedBySwitch is the upstream switch that did not choose this task, or nil.
	skippedBySwitch *task
	// mustPrecede lists the tasks that wait for this one because of a setup or a teardown, whether or not an edge joins
	// them. mustFollow counts the unfinished tasks that this one waits for in that way.
	mustPrecede []*task
	mustFollow  int
	// failedSetup is the setup that covers this task, if that setup has failed.
	failedSetup *task
	// result caches what expressions see of the task once it has finished.
	result *dag.TaskResult
}

func (t *task) precede(other *task) {
	t.mustPrecede = append(t.mustPrecede, other)
	other.mustFollow++
}

// instance is a task instance. Its attempt is nil unless one is open, or has ended and its result is yet to be applied.
type instance struct {
	run     *run
	task    *task
	row     models.TaskInstance
	attempt *models.Attempt
	alarm
	readyQueue *readyQueue
	question   *openQuestion

	inReview, inReadyQueue, inThrottled, inPostponed heapIndex
	// dueAt is when a sensor's next check fell due, in Unix microseconds. It is zero for other instances in a ready
	// queue.
	dueAt  int64
	edited bool
}

// markForReview also takes the instance out of its ready queue. Its review may be postponed, and it must not be
// admitted meanwhile, since its run may have been paused or stopped.
func (ti *instance) markForReview(s *State) {
	s.removeFromReadyQueue(ti)
	ti.run.toReview.add(ti)
	ti.run.markForReview(s)
}

// byRank reviews upstream tasks first, so that a task is decided on all the results that the pass gives its upstreams.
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

// live reports whether the instance is still part of its run. It is not if a new version has removed its task, or if
// its for_each list has become too short for its index.
func (ti *instance) live() bool {
	return ti.task.index != removedTask && ti.row.MapIndex < ti.task.whole.row.Items
}

func (ti *instance) name() string { return ti.row.Name() }

func (ti *instance) failureCause() *models.Cause {
	return models.Causef("task %s failed", ti.name()).Because(ti.row.Cause)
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

// finish gives a task instance its result, and marks everything that depends on it for review.
func (s *State) finish(ti *instance, state models.TaskState, cause *models.Cause) {
	s.setState(ti, state)
	s.dropQuestion(ti)
	row, r := s.edit(ti), ti.run
	row.Cause, row.WakeAt = cause, nil
	row.EndedAt = cmp.Or(row.EndedAt, new(s.now))
	row.Excused = row.Excused || state == models.TaskFailed && ti.task.AllowFailure

	if r.noteFailure(ti) {
		s.notifyOfFirstFailure(ti)
		s.applyFailurePolicy(r)
	}
	if ti.isItem() {
		ti.task.whole.markForReview(s)
		return
	}
	if r.unfinished--; ti.task.Precondition {
		s.finishPrecondition(r)
	}
	s.notifyOfResult(ti)
	if state == models.TaskSuccess {
		s.produce(ti)
	}
	s.propagateResult(ti.task)
	s.releaseFollowers(r, ti.task)
	s.askAgainAboutTask(r, ti.task.ID)
}

// noteFailure keeps r.failure up to date, and reports whether this is the first failure that counts against the run.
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
	// A block's member counts as failing before the block, because the member's cause is more specific.
	if (a.task.Block == nil) != (b.task.Block == nil) {
		return a.task.Block == nil
	}
	if a.row.EndedAt == nil || b.row.EndedAt == nil || a.row.EndedAt.Equal(*b.row.EndedAt) {
		// An item counts as failing before its mapped task, because the item's cause is more specific.
		if a.task == b.task && a.isItem() != b.isItem() {
			return a.isItem()
		}
		return byRank{}.before(a, b)
	}
	return a.row.EndedAt.Before(*b.row.EndedAt)
}

func (s *State) applyFailurePolicy(r *run) {
	switch r.graph.OnFailureOf(&r.row) {
	case models.CancelOthers:
		s.stopRun(r, models.RunFailed, r.failure.failureCause())
	case models.FinishRunning:
		s.markAllForReview(r)
	default:
	}
}

// propagateResult passes the result of a finished task on to its downstream tasks, its members and its block.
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
	for _, follower := range t.mustPrecede {
		follower.mustFollow--
		if outcome == models.TaskFailed && follower.Teardown == nil {
			follower.failedSetup = t
		}
		follower.whole.markForReview(s)
	}
}

// outcomeOf returns the state that downstream tasks see. An allowed failure and a requested skip count as a success.
func outcomeOf(row *models.TaskInstance) models.TaskState {
	if row.Excused {
		return models.TaskSuccess
	}
	return row.State
}
