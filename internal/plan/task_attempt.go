package plan

import (
	"cmp"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// applyAttempt takes in a changed attempt. It ignores an attempt whose result has been applied already.
func (s *State) applyAttempt(attempt models.Attempt) {
	ti := s.instance(attempt.InstanceKey)
	if ti == nil || ti.attempt == nil || ti.attempt.Number != attempt.Number {
		return
	}
	if attempt.State != models.AttemptQueued && attempt.Token != ti.attempt.Token {
		s.offers.claimed(attempt.AttemptKey, s.workers.byName[attempt.Worker])
	}
	if attempt.State == models.AttemptQueued && ti.attempt.State == models.AttemptQueued {
		*ti.attempt = attempt
		return
	}
	s.setAttempt(ti, &attempt)
	ti.markForReview(s)
}

// ownsAttempt reports whether the result of the attempt will become the result of the instance. After a clear or a mark
// it will not.
func (ti *instance) ownsAttempt() bool {
	switch ti.row.State {
	case models.TaskScheduled, models.TaskQueued, models.TaskRunning, models.TaskWaiting:
		return ti.live() && ti.row.Items == 0 && !ti.isOpenBlock()
	default:
		return false
	}
}

func (s *State) followAttempt(ti *instance) {
	a := ti.attempt
	if !a.State.Open() {
		s.applyAttemptResult(ti)
		return
	}
	if a.StopCause == nil {
		if cause := s.causeToStop(ti); cause != nil {
			s.stop(ti, cause)
		}
	}
	switch {
	case a.State == models.AttemptWaiting:
		s.followWait(ti)
	case a.State == models.AttemptQueued && len(s.workers.serving(a.Queue)) == 0:
		// No worker serves the queue, so the attempt goes back to waiting and frees its pool slots for other tasks.
		s.park(ti)
	}
	if ti.attempt != nil && ti.ownsAttempt() {
		s.copyAttemptState(ti)
	}
}

func (s *State) causeToStop(ti *instance) *models.Cause {
	a := ti.attempt
	// The planner times only external jobs and sub-DAGs here. A worker times its own processes, and followSensor times
	// sensors.
	timed := a.Phase == models.PhaseSubmit || a.Phase.FollowsJob() || a.Phase == models.PhaseChild
	switch {
	case !ti.ownsAttempt():
		return models.Causef("the task was cleared or marked")
	case ti.stopCause() != nil:
		return ti.stopCause()
	case timed && s.timedOut(ti):
		return timeoutCause(ti)
	default:
		return nil
	}
}

func (s *State) timedOut(ti *instance) bool {
	return ti.task.Timeout > 0 && ti.attempt.StartedAt != nil && s.reached(ti, ti.attempt.StartedAt.Add(ti.task.Timeout))
}

func timeoutCause(ti *instance) *models.Cause {
	return models.Causef("timed out after %s", timetable.FormatDuration(ti.task.Timeout))
}

func (s *State) stop(ti *instance, cause *models.Cause) {
	if ti.attempt.State == models.AttemptWaiting {
		s.editAttempt(ti, func(a *models.Attempt) { a.StopCause = cause })
		return
	}
	ti.attempt.StopCause = cause
	out := s.planFor(ti.run)
	out.Stops = append(out.Stops, Stop{Attempt: ti.attempt.AttemptKey, Cause: cause})
}

// copyAttemptState sets the state of an instance from its open attempt. A waiting instance stays waiting during its
// checks and polls.
func (s *State) copyAttemptState(ti *instance) {
	a := ti.attempt
	s.markStartedAt(ti, a.StartedAt)
	switch {
	case a.State == models.AttemptWaiting && a.StartedAt == nil:
		s.setState(ti, models.TaskScheduled)
	case a.State == models.AttemptWaiting || ti.row.State == models.TaskWaiting:
		s.setState(ti, models.TaskWaiting)
		if ti.row.Outputs != a.Outputs {
			// Outputs that do not fit fail the task when the attempt ends.
			_ = s.takeOutputs(ti, a.Outputs)
		}
	case a.State == models.AttemptQueued:
		s.setState(ti, models.TaskQueued)
	default:
		s.setState(ti, models.TaskRunning)
	}
}

// attemptResult is the result that the planner itself gives to a waiting attempt.
type attemptResult struct {
	state   models.AttemptState
	cause   *models.Cause
	outputs models.JSON
	final   bool
}

func (s *State) endAttempt(ti *instance, o attemptResult) {
	if Active(ti.attempt) {
		s.planFor(ti.run).Frees = true
	}
	s.editAttempt(ti, func(a *models.Attempt) {
		a.State, a.Cause, a.Final, a.Outputs = o.state, o.cause, o.final, cmp.Or(o.outputs, a.Outputs)
		a.WakeAt, a.EndedAt = nil, new(s.now)
	})
	s.applyAttemptResult(ti)
}

// applyAttemptResult finishes an instance whose attempt has ended, or sets it up for a retry.
func (s *State) applyAttemptResult(ti *instance) {
	a := ti.attempt
	s.setAttempt(ti, nil)
	s.dropQuestion(ti)
	ti.markForReview(s)
	if !ti.ownsAttempt() {
		return
	}
	s.markStartedAt(ti, a.StartedAt)
	row := s.edit(ti)
	row.EndedAt = a.EndedAt
	s.setOutputs(ti, "")
	tooLarge := s.takeOutputs(ti, a.Outputs)

	switch stop := ti.stopCause(); {
	case a.State == models.AttemptSuccess && tooLarge != nil:
		ti.noteLimit(tooLarge)
		s.finish(ti, models.TaskFailed, models.Causef("%s", tooLarge))
	case a.State == models.AttemptSuccess:
		s.finish(ti, models.TaskSuccess, nil)
	case a.State == models.AttemptSkipped:
		s.finish(ti, models.TaskSkipped, a.Cause)
	case stop != nil && a.State != models.AttemptFailed:
		s.finish(ti, models.TaskCancelled, stop)
	case a.State == models.AttemptLost && a.StopCause == nil:
		row.Losses++
		s.retryOrFail(ti, a, row.Losses <= ti.task.Retry.LostLimit, 0)
	case stop == nil && ti.excusesAsHostFault(a):
		row.HostFaults++
		s.retryOrFail(ti, a, true, 0)
	case a.Fatal:
		row.Failures++
		s.finish(ti, models.TaskFailed, a.Cause)
		s.stopRun(ti.run, models.RunFailed, ti.failureCause())
	default:
		row.Failures++
		retry := s.retryOf(ti, a)
		s.retryOrFail(ti, a, row.Failures <= retry.Limit && !a.Final && stop == nil, retryDelay(ti, retry))
	}
}
