package plan

import (
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// review decides the next step of a task instance from its current rows, and takes that step if it can.
func (s *State) review(ti *instance) {
	s.stopWaiting(ti)
	switch {
	case ti.attempt != nil:
		s.followAttempt(ti)
	case !ti.live() || ti.row.State.Finished():
	case ti.row.Items > 0:
		s.finishMapped(ti.task)
	case ti.isOpenBlock():
		s.finishBlock(ti)
	case ti.task.block != nil && ti.task.block.whole.row.State.Finished():
		s.finishWithBlock(ti)
	case ti.row.State == models.TaskPending && !ti.isItem():
		s.considerTask(ti)
	case ti.stopCause() != nil:
		s.finish(ti, models.TaskCancelled, ti.stopCause())
	case ti.run.paused():
	case ti.row.State == models.TaskPending:
		s.considerItem(ti)
	case ti.row.State == models.TaskUpForRetry:
		if ti.row.WakeAt == nil || s.reached(ti, *ti.row.WakeAt) {
			s.tryAgain(ti)
		}
	default:
		s.resume(ti)
	}
	if ti.task.Mapped() {
		s.releaseNextItem(ti.task)
	}
}

// stopWaiting takes an instance out of the alarms, the ready queues and the items that wait for max_parallel. Its
// review puts it back if it must still wait.
func (s *State) stopWaiting(ti *instance) {
	s.alarms.remove(ti)
	s.removeFromReadyQueue(ti)
	ti.task.throttled.remove(ti)
}

// stopCause returns why the instance must be cancelled, or nil: its run is being stopped, or another task has failed
// under on_failure: finish_running. The teardowns of a started run are never cancelled this way.
func (ti *instance) stopCause() *models.Cause {
	r := ti.run
	switch {
	case ti.task.Teardown != nil && r.row.StartedAt != nil:
		return nil
	case r.row.Ending != "" && r.row.Cause != nil:
		return r.row.Cause
	case r.row.Ending != "":
		return models.Causef("the run has ended")
	case r.failure != nil && r.graph.OnFailureOf(&r.row) == models.FinishRunning && !ti.underWay():
		return models.Causef("task %s failed, and on_failure is finish_running", r.failure.name())
	default:
		return nil
	}
}

// underWay reports whether the instance runs a process, an external job or a sub-DAG. Sensors and waits do not count.
func (ti *instance) underWay() bool {
	a := ti.attempt
	return a != nil && a.State.Open() && a.StartedAt != nil && a.Phase != models.PhaseCheck && a.Phase != models.PhaseIdle
}

// considerTask decides whether a pending task starts, goes on waiting, or ends without running.
func (s *State) considerTask(ti *instance) {
	result, why := ti.task.decide()
	stop := ti.stopCause()
	switch {
	case stop != nil && (result == proceed || result == undecided || ti.task.upstream.cancelled > 0):
		s.finish(ti, models.TaskCancelled, stop)
	case result == skip:
		s.finish(ti, models.TaskSkipped, why)
	case result == cancel:
		s.finish(ti, models.TaskCancelled, why)
	case result == upstreamFailed:
		s.finish(ti, models.TaskUpstreamFailed, why)
	case result == undecided || ti.run.paused():
		s.dropQuestion(ti)
	case ti.run.skips(ti.task.ID):
		s.edit(ti).Excused = true
		s.finish(ti, models.TaskSkipped, models.Causef("the run was told to skip it"))
	case !s.pastAllows(ti) || waitsForEarlierRun(ti):
	case s.waitsForRoom(ti.task) || s.refuseAssetLoop(ti):
	case ti.task.Mapped():
		s.expand(ti.task)
	case s.conditionHolds(ti):
		s.begin(ti)
	}
}

// resume puts a scheduled instance back in its ready queue. If an upstream task has been cleared or added since, the
// instance becomes pending again.
func (s *State) resume(ti *instance) {
	if result, _ := ti.task.decide(); result == proceed || ti.isItem() {
		s.begin(ti)
	} else {
		s.tryAgain(ti)
	}
}

func (r *run) skips(id models.TaskID) bool {
	if r.skipped == nil && len(r.row.Skip) > 0 {
		r.skipped = make(map[models.TaskID]bool, len(r.row.Skip))
		for _, id := range r.row.Skip {
			r.skipped[id] = true
		}
	}
	return r.skipped[id]
}

// retrying reports whether an attempt has failed or was lost since the instance was created or last cleared. Its
// conditions were met then, and are not checked again.
func (ti *instance) retrying() bool {
	// During a rolling upgrade, a clear by the earlier release resets StartedAt but leaves HostFaults.
	return ti.row.Failures+ti.row.Losses > 0 || ti.row.HostFaults > 0 && ti.row.StartedAt != nil
}

// conditionHolds reports whether the instance's `if` is true. If it is false or fails, the instance is finished here.
func (s *State) conditionHolds(ti *instance) bool {
	if ti.task.If.IsZero() || ti.retrying() {
		return true
	}
	holds, err := evaluate(s, ti, ti.task.If, dag.Languages.Bool)
	switch {
	case err != nil:
		s.failToStart(ti, fmt.Errorf("if: %w", err))
	case !holds:
		state := models.TaskSkipped
		if ti.task.CancelIfUnmet {
			state = models.TaskCancelled
		}
		s.finish(ti, state, models.Quotef("its condition is false: %.200s", ti.task.If.Source))
	}
	return err == nil && holds
}

// begin starts a task instance whose upstream tasks and conditions allow it. A new kind of task gets its case here.
func (s *State) begin(ti *instance) {
	var err error
	switch ti.task.Kind() {
	case dag.RunTask, dag.SensorTask, dag.ExternalTask:
		err = s.schedule(ti)
	case dag.TimeWait, dag.DagWait, dag.ApprovalWait:
		err = s.beginWait(ti)
	case dag.SubDagTask:
		err = s.beginChild(ti)
	case dag.BlockTask:
		s.beginBlock(ti)
	case dag.SwitchTask:
		err = s.choose(ti)
	case dag.EndTask:
		err = s.runEndTask(ti)
	case dag.NoOp:
		s.markStarted(ti)
		s.finish(ti, models.TaskSuccess, nil)
	}
	if err != nil {
		s.failToStart(ti, err)
	}
}

func (s *State) markStarted(ti *instance) { s.markStartedAt(ti, new(s.now)) }

// markStartedAt records the first start of an instance since it was created or last cleared. It does nothing if at is
// nil.
func (s *State) markStartedAt(ti *instance, at *time.Time) {
	if at == nil || ti.row.StartedAt != nil {
		return
	}
	s.edit(ti).StartedAt = at
	if !ti.isItem() {
		s.notifyOfTask(ti, models.EventStart, nil)
	}
}

// failToStart fails an instance that cannot be started. It records a failed attempt, so that the failure stays in the
// history after a clear.
func (s *State) failToStart(ti *instance, err error) {
	ti.noteLimit(err)
	s.setState(ti, models.TaskScheduled)
	s.beginAttempt(ti, models.Attempt{
		State: models.AttemptFailed, Phase: models.PhaseIdle, Cause: s.causeOf(ti.run, err), Final: true, Fatal: dag.IsFatal(err), EndedAt: new(s.now),
	})
	s.applyAttemptResult(ti)
}
