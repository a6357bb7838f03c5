package plan

import (
	"iter"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// run is an open run.
type run struct {
	row   models.DagRun
	graph *dag.Graph
	dag   *dagState
	// owner is the DAG of the outermost run. The run's work and memory count against its budget.
	owner        *dagState
	outermostKey models.RunKey
	// kind and share are those of the outermost parent run, if the run has one.
	kind  workKind
	share *share
	alarm
	// tasks are in the order of the graph. removedTasks still have an open attempt, although the run has moved to a
	// version that lacks them.
	tasks        []task
	removedTasks map[models.TaskID]*task
	// scope, sealer, skipped and usedQueues are caches, which are filled on first use.
	scope      *dag.Scope
	sealer     dag.Sealer
	skipped    map[models.TaskID]bool
	usedQueues []models.QueueName

	// unfinished counts the unfinished tasks, open the open attempts, and active the attempts for which Active is true.
	unfinished, open, active int
	// preconditionsLeft counts the unfinished tasks that must finish before the run can start.
	preconditionsLeft int
	// limits are the time limits of the run, which are evaluated when they are first needed.
	limits []timeLimit
	// outputSize is the size in bytes of the outputs of all task instances.
	outputSize int
	held       load
	recursion  recursion
	// failure is the instance that failed first, not counting allowed failures.
	failure *instance
	// followers are the task instances of later runs that wait for a task of this run. Those under the key nil wait for
	// the whole run.
	followers map[*task]map[models.InstanceKey]bool

	toReview             indexedHeap[*instance, byRank]
	postponed            indexedHeap[*instance, byPostponed]
	inReview, inRunQueue heapIndex
	pending              *pendingPlan
}

func (r *run) markForReview(s *State) { s.runsToReview.add(r) }

type byRunKey struct{}

func (byRunKey) before(a, b *run) bool   { return a.row.Key < b.row.Key }
func (byRunKey) index(r *run) *heapIndex { return &r.inReview }

func (r *run) task(id models.TaskID) *task {
	if i, ok := r.graph.Index(id); ok {
		return &r.tasks[i]
	}
	return r.removedTasks[id]
}

func (r *run) instances() iter.Seq[*instance] {
	return func(yield func(*instance) bool) {
		for i := range r.tasks {
			if !r.tasks[i].each(yield) {
				return
			}
		}
		for _, removed := range r.removedTasks {
			if !removed.each(yield) {
				return
			}
		}
	}
}

// markAllForReview marks the run for review, with every task instance that is unfinished or still has an attempt.
func (s *State) markAllForReview(r *run) {
	r.markForReview(s)
	for ti := range r.instances() {
		if ti.attempt != nil || ti.live() && !ti.row.State.Finished() {
			ti.markForReview(s)
		}
	}
}

// paused reports whether the run may start no task, because the run or its DAG is paused.
func (r *run) paused() bool {
	return r.row.Ending == "" && (r.row.State == models.RunPaused || r.pausedByDag())
}

// pausedByDag reports whether the run is held back because its DAG is paused. Only scheduled and asset runs are held
// back: a run that a person asked for goes on.
func (r *run) pausedByDag() bool {
	unasked := r.row.Kind == models.ScheduledRun || r.row.Kind == models.AssetRun
	return r.dag.Dag.Paused && unasked && r.row.Backfill == 0
}

func (s *State) reviewRun(r *run) {
	defer Subject{Run: r.row.Key}.nameInPanic()
	s.alarms.remove(r)
	r.dag.runQueue.remove(r)
	s.watchDeadline(r)
	s.stopRunIfDue(r)
	s.checkPlacement(r)
	for r.awaitsStart() {
		ti := s.nextToReview(r)
		if ti == nil {
			break
		}
		if ti.task.Precondition {
			s.reviewOrPostpone(ti)
		}
	}
	if r.awaitsStart() {
		s.watchLimits(r)
		s.queueRun(r)
		return
	}
	for ti := s.nextToReview(r); ti != nil; ti = s.nextToReview(r) {
		s.reviewOrPostpone(ti)
	}
	s.runsToReview.remove(r)
	if r.unfinished == 0 && r.open == 0 {
		s.finishRun(r)
		return
	}
	s.watchLimits(r)
	if !r.dag.runQueue.empty() && r.dag.inDateOrder() {
		r.dag.markForReview(s)
	}
}

func (r *run) awaitsStart() bool {
	return r.row.State == models.RunQueued && r.row.Ending == "" && r.unfinished > 0
}

// awaitsRunSlot reports whether the run waits only for a place under max_active_runs.
func (r *run) awaitsRunSlot() bool {
	return r.row.State == models.RunQueued && r.preconditionsLeft == 0
}

func (s *State) queueRun(r *run) {
	switch {
	case r.preconditionsLeft > 0:
	case r.row.Kind == models.SubRun:
		s.startRun(r)
	case !r.paused():
		r.dag.runQueue.add(r)
		r.dag.markForReview(s)
	}
}

// stopRunIfDue stops a run whose parent was stopped, whose time is up, or whose failure policy cancels the other tasks.
func (s *State) stopRunIfDue(r *run) {
	if r.row.Ending != "" || r.unfinished == 0 {
		return
	}
	timeout := r.graph.Timeout
	if cause := s.parentStop(r); cause != nil {
		s.stopRun(r, models.RunCancelled, cause)
	} else if r.row.StartedAt != nil && timeout > 0 && s.reached(r, r.row.StartedAt.Add(timeout)) {
		s.stopRun(r, models.RunFailed, models.Causef("the run timed out after %s", timetable.FormatDuration(timeout)))
	} else if within := r.graph.RunQueue.StartWithin; within > 0 && r.isUntouchedTick() && s.reached(r, r.row.IntervalEnd.Add(within)) {
		s.stopRun(r, models.RunCancelled, models.Causef("the run had not started %s after its time", timetable.FormatDuration(within)))
	} else if r.failure != nil && r.graph.OnFailureOf(&r.row) == models.CancelOthers {
		s.stopRun(r, models.RunFailed, r.failure.failureCause())
	}
}

// stopRun decides a run's result early. The run stays open until its attempts have stopped and its teardowns have run.
func (s *State) stopRun(r *run, result models.RunState, cause *models.Cause) {
	if r.row.Ending != "" {
		return
	}
	row := s.editRun(r)
	row.Ending, row.Cause = result, cause
	s.markAllForReview(r)
}

// finishRun ends a run that has no unfinished task and no open attempt, and forgets it.
func (s *State) finishRun(r *run) {
	row := s.editRun(r)
	if row.State = row.Ending; row.State == "" {
		row.State, row.Cause = r.result()
	}
	row.Ending, row.EndedAt = "", new(s.now)
	if row.Kind == models.SubRun && row.State == models.RunSuccess {
		row.Outputs = r.outputs()
	}
	s.planFor(r).Frees = true
	s.watchLimits(r)
	s.notifyOfRun(r, resultEvent(row.State))
	s.dropRun(r)
}
