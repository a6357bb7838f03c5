package plan

import (
	"cmp"
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// maxRunOutputs bounds the outputs of one run, which the planner holds while that is open.
const maxRunOutputs = 256 << 20

// applyAttempt takes in news of an attempt. That of one which is concluded already is only an echo.
func (s *State) applyAttempt(attempt models.Attempt) {
	n := s.node(attempt.InstanceKey)
	if n == nil || n.attempt == nil || n.attempt.Number != attempt.Number {
		return
	}
	if attempt.State != models.AttemptQueued && attempt.Token != n.attempt.Token {
		s.offers.claimed(attempt.AttemptKey, s.fleet.byName[attempt.Worker])
	}
	if attempt.State == models.AttemptQueued && n.attempt.State == models.AttemptQueued {
		*n.attempt = attempt
		return
	}
	s.setAttempt(n, &attempt)
	n.wake(s)
}

// owns reports whether the attempt's outcome is the instance's. After a clear or a mark it no longer is.
func (n *node) owns() bool {
	switch n.row.State {
	case models.TaskScheduled, models.TaskQueued, models.TaskRunning, models.TaskWaiting:
		return n.live() && n.row.Items == 0 && !n.isOpenBlock()
	default:
		return false
	}
}

func (s *State) followAttempt(n *node) {
	a := n.attempt
	if !a.State.Open() {
		s.conclude(n)
		return
	}
	if a.StopReason == "" {
		if reason := s.reasonToStop(n); reason != "" {
			s.stop(n, reason)
		}
	}
	switch {
	case a.State == models.AttemptWaiting:
		s.followWait(n)
	case a.State == models.AttemptQueued && len(s.fleet.serving(a.Queue)) == 0:
		// Its pool slots may be of use to a task that has a worker.
		out := s.output(n.run)
		out.Park = append(out.Park, a.AttemptKey)
	}
	if n.attempt != nil && n.owns() {
		s.mirror(n)
	}
}

func (s *State) reasonToStop(n *node) string {
	a := n.attempt
	// A worker times its own processes, and a sensor's timeout has its own outcome.
	timed := a.Phase == models.PhaseSubmit || a.Phase.FollowsJob() || a.Phase == models.PhaseChild
	switch {
	case !n.owns():
		return "the task was cleared or marked"
	case n.stopReason() != "":
		return n.stopReason()
	case timed && s.timedOut(n):
		return describeTimeout(n)
	default:
		return ""
	}
}

func (s *State) timedOut(n *node) bool {
	return n.task.Timeout > 0 && n.attempt.StartedAt != nil && s.reached(n, n.attempt.StartedAt.Add(n.task.Timeout))
}

func describeTimeout(n *node) string {
	return "timed out after " + timetable.FormatDuration(n.task.Timeout)
}

func (s *State) stop(n *node, reason string) {
	if n.attempt.State == models.AttemptWaiting {
		s.editAttempt(n, func(a *models.Attempt) { a.StopReason = reason })
		return
	}
	n.attempt.StopReason = reason
	out := s.output(n.run)
	out.Stops = append(out.Stops, Stop{Attempt: n.attempt.AttemptKey, Reason: reason})
}

// mirror shows the state of an open attempt in its instance. Once waiting, that stays so during checks and polls.
func (s *State) mirror(n *node) {
	a := n.attempt
	s.markStartedAt(n, a.StartedAt)
	switch {
	case a.State == models.AttemptWaiting && a.StartedAt == nil:
		s.setState(n, models.TaskScheduled)
	case a.State == models.AttemptWaiting || n.row.State == models.TaskWaiting:
		s.setState(n, models.TaskWaiting)
		if n.row.Outputs != a.Outputs {
			s.edit(n).Outputs = a.Outputs
		}
	case a.State == models.AttemptQueued:
		s.setState(n, models.TaskQueued)
	default:
		s.setState(n, models.TaskRunning)
	}
}

// outcome is how the planner ends a waiting attempt.
type outcome struct {
	state   models.AttemptState
	reason  string
	outputs models.JSON
	final   bool
}

func (s *State) close(n *node, o outcome) {
	if Active(n.attempt) {
		s.output(n.run).Frees = true
	}
	s.editAttempt(n, func(a *models.Attempt) {
		a.State, a.Reason, a.Final, a.Outputs = o.state, o.reason, o.final, cmp.Or(o.outputs, a.Outputs)
		a.WakeAt, a.EndedAt = nil, new(s.now)
	})
	s.conclude(n)
}

// conclude draws the consequences of an attempt that has ended.
func (s *State) conclude(n *node) {
	a := n.attempt
	s.setAttempt(n, nil)
	s.dismiss(n)
	n.wake(s)
	if !n.owns() {
		return
	}
	s.markStartedAt(n, a.StartedAt)
	row := s.edit(n)
	row.Outputs, row.EndedAt = "", a.EndedAt
	fits := a.Outputs == "" || n.run.outputSize+len(a.Outputs) <= maxRunOutputs
	if fits {
		row.Outputs = a.Outputs
	}

	switch stop := n.stopReason(); {
	case a.State == models.AttemptSuccess && !fits:
		s.finish(n, models.TaskFailed, fmt.Sprintf("its outputs take the run's past %d MiB: write data to a file, and output its path", maxRunOutputs>>20))
	case a.State == models.AttemptSuccess:
		s.finish(n, models.TaskSuccess, "")
	case a.State == models.AttemptSkipped:
		s.finish(n, models.TaskSkipped, a.Reason)
	case stop != "" && a.State != models.AttemptFailed:
		s.finish(n, models.TaskCancelled, stop)
	case a.State == models.AttemptLost && a.StopReason == "":
		row.Losses++
		s.retryOrFail(n, a, row.Losses <= n.task.Retry.LostLimit, 0)
	case a.Fatal:
		row.Failures++
		s.finish(n, models.TaskFailed, a.Reason)
		s.endRun(n.run, models.RunFailed, n.describeFailure())
	default:
		row.Failures++
		retry := s.retryOf(n, a)
		s.retryOrFail(n, a, row.Failures <= retry.Limit && !a.Final && stop == "", retryDelay(n, retry))
	}
}
