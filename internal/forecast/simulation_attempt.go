package forecast

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// A task that has already run longer than usual is assumed to need another 1/overrunDivisor of its time so far.
const overrunDivisor = 10

// adoptAttempt takes over an attempt that is open when the forecast begins.
func (s *simulation) adoptAttempt(row models.Attempt) {
	on := s.workers.byName[row.Worker]
	switch {
	case row.State != models.AttemptRunning:
		s.trackAttempt(row)
	case on == nil:
		row.State, row.Phase = row.Phase.AfterLoss(row.Outputs)
		row.Cause = models.Causef("its worker has stopped answering")
		s.reportAttempt(row)
	default:
		s.runAttempt(row, on)
	}
}

// trackAttempt replaces the simulation's record of an attempt, and frees the slot that the attempt held. It returns nil
// if the attempt has ended.
func (s *simulation) trackAttempt(row models.Attempt) *attempt {
	r := s.open[row.RunKey]
	if old := s.workers.attempts[row.InstanceKey]; old != nil {
		r.attempts--
		if old.worker != nil {
			old.worker.free++
			s.workers.busy--
			s.load.spans = append(s.load.spans, span{dag: r.row.DagID, from: old.since, to: s.now})
		}
		delete(s.workers.attempts, row.InstanceKey)
	}
	if !row.State.Open() {
		return nil
	}
	a := &attempt{Attempt: row}
	s.workers.attempts[row.InstanceKey] = a
	r.attempts++
	if row.State == models.AttemptQueued {
		s.workers.queued = append(s.workers.queued, a)
	} else if t := r.graph.Task(row.TaskID); t != nil && t.Kind() == dag.ApprovalWait && row.Phase == models.PhaseIdle {
		s.awaitApproval(r, a)
	}
	return a
}

// reportAttempt changes an attempt as a worker would, and passes the change on to the planner.
func (s *simulation) reportAttempt(row models.Attempt) *attempt {
	if !row.State.Open() {
		row.EndedAt = new(s.now)
	}
	s.unapplied.Attempts = append(s.unapplied.Attempts, row)
	return s.trackAttempt(row)
}

// awaitApproval schedules an approval to be given after its median past duration. If the approval was already waiting
// when the forecast began, and is overdue or has no history, it is assumed never to be given.
func (s *simulation) awaitApproval(r *run, a *attempt) {
	usual, known := s.history.of(r.row.DagID, a.TaskID).median()
	if a.end = a.StartedAt.Add(usual); a.StartedAt.Before(s.from) && (!known || a.end.Before(s.from)) {
		r.unanswered = true
		return
	}
	r.guessed = r.guessed || !known
	heap.Push(&s.workers.ends, a)
}

// dispatch gives queued attempts to the workers that have free slots.
func (s *simulation) dispatch() {
	full := map[models.QueueName]bool{}
	s.workers.queued = slices.DeleteFunc(s.workers.queued, func(a *attempt) bool {
		if !s.workers.isCurrent(a) {
			return true
		}
		if full[a.Queue] {
			return false
		}
		on := s.workers.freest(a.Queue)
		if full[a.Queue] = on == nil; on != nil {
			row := a.Attempt
			row.State, row.Worker, row.WakeAt, row.StartedAt = models.AttemptRunning, on.name, nil, cmp.Or(row.StartedAt, new(s.now))
			s.endWait(row.InstanceKey)
			s.runAttempt(row, on)
		}
		return on != nil
	})
}

// runAttempt simulates the process of an attempt. A sensor's check or an external job's poll takes no time. If the wait
// is not over yet, the attempt sleeps until its expected end, and the checks in between are not simulated.
func (s *simulation) runAttempt(row models.Attempt, on *worker) {
	end, timesOut := s.expectEnd(&row)
	switch {
	case row.StopCause != nil:
		row.State, row.Cause = models.AttemptCancelled, row.StopCause
	case row.Phase == models.PhaseRun:
		a := s.reportAttempt(row)
		a.worker, a.since, a.end, a.timesOut = on, s.now, end, timesOut
		on.free--
		s.workers.busy++
		heap.Push(&s.workers.ends, a)
		return
	case end.After(s.now) || timesOut:
		row.State = models.AttemptWaiting
		if row.Phase != models.PhaseCheck {
			row.Phase = models.PhasePoll
		}
		// If the end has passed, the attempt gets no wake time, and the planner then times it out.
		if end.After(s.now) {
			row.WakeAt = &end
		}
	default:
		row.State = models.AttemptSuccess
	}
	s.reportAttempt(row)
}

// expectEnd returns when a started attempt will end, and whether it ends by timing out.
func (s *simulation) expectEnd(row *models.Attempt) (end time.Time, timesOut bool) {
	r, started := s.open[row.RunKey], *cmp.Or(row.StartedAt, &s.now)
	usual, known := s.history.of(r.row.DagID, row.TaskID).median()
	var timeout time.Duration
	if t := r.graph.Task(row.TaskID); t != nil {
		timeout = t.Timeout
	}
	if !known && timeout > 0 {
		usual = min(usual, timeout/2)
	}
	if elapsed := s.from.Sub(started); elapsed > usual {
		usual, known = elapsed+max(elapsed/overrunDivisor, time.Second), false
	}
	r.guessed = r.guessed || !known
	if timesOut = timeout > 0 && usual > timeout; timesOut {
		usual = timeout
	}
	return started.Add(usual).Truncate(time.Microsecond), timesOut
}

// endDueAttempts ends the processes and answers the approvals whose time has come.
func (s *simulation) endDueAttempts() {
	for end, ok := s.workers.nextEnd(); ok && !end.After(s.now); end, ok = s.workers.nextEnd() {
		a := heap.Pop(&s.workers.ends).(*attempt)
		row := a.Attempt
		if row.State, row.Cause = models.AttemptSuccess, nil; a.timesOut {
			timeout := s.open[row.RunKey].graph.Task(row.TaskID).Timeout
			row.State, row.Cause = models.AttemptFailed, models.Causef("timed out after %s", timetable.FormatDuration(timeout))
		}
		s.reportAttempt(row)
	}
}

func (s *simulation) park(key models.AttemptKey) {
	if a := s.workers.attempts[key.InstanceKey]; a != nil && a.State == models.AttemptQueued {
		row := a.Attempt
		row.State = models.AttemptWaiting
		s.reportAttempt(row)
	}
}

// stop cancels an attempt. A simulated process stops at once.
func (s *simulation) stop(stop plan.Stop) {
	if a := s.workers.attempts[stop.Attempt.InstanceKey]; a != nil {
		row := a.Attempt
		row.State, row.StopCause, row.Cause = models.AttemptCancelled, stop.Cause, stop.Cause
		s.reportAttempt(row)
	}
}
