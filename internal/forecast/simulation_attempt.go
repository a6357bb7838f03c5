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

// overrunDivisor is the part of its time so far that a task which is overdue is taken to need yet.
const overrunDivisor = 10

// adoptAttempt takes over an attempt that is open when the forecast begins.
func (w *simulation) adoptAttempt(row models.Attempt) {
	on := w.workers.byName[row.Worker]
	switch {
	case row.State != models.AttemptRunning:
		w.trackAttempt(row)
	case on == nil:
		row.State, row.Phase = row.Phase.AfterLoss(row.Outputs)
		row.Reason = "its worker has stopped answering"
		w.reportAttempt(row)
	default:
		w.runAttempt(row, on)
	}
}

// trackAttempt takes in an attempt as the planner knows it, in place of what was known of it.
func (w *simulation) trackAttempt(row models.Attempt) *attempt {
	r := w.open[row.RunKey]
	if old := w.workers.attempts[row.InstanceKey]; old != nil {
		r.attempts--
		if old.worker != nil {
			old.worker.free++
			w.workers.busy--
			w.load.spans = append(w.load.spans, span{dag: r.row.DagID, from: old.since, to: w.now})
		}
		delete(w.workers.attempts, row.InstanceKey)
	}
	if !row.State.Open() {
		return nil
	}
	a := &attempt{Attempt: row}
	w.workers.attempts[row.InstanceKey] = a
	r.attempts++
	if row.State == models.AttemptQueued {
		w.workers.queued = append(w.workers.queued, a)
	} else if t := r.graph.Task(row.TaskID); t != nil && t.Kind() == dag.ApprovalWait && row.Phase == models.PhaseIdle {
		w.awaitApproval(r, a)
	}
	return a
}

// reportAttempt changes an attempt as a worker would, and has the planner hear of it.
func (w *simulation) reportAttempt(row models.Attempt) *attempt {
	if !row.State.Open() {
		row.EndedAt = new(w.now)
	}
	w.unapplied.Attempts = append(w.unapplied.Attempts, row)
	return w.trackAttempt(row)
}

// awaitApproval expects an answer after the usual time. Of one that is waiting already, nothing else can be expected.
func (w *simulation) awaitApproval(r *run, a *attempt) {
	usual, known := w.history.of(r.row.DagID, a.TaskID).median()
	if a.end = a.StartedAt.Add(usual); a.StartedAt.Before(w.from) && (!known || a.end.Before(w.from)) {
		r.unanswered = true
		return
	}
	r.guessed = r.guessed || !known
	heap.Push(&w.workers.ends, a)
}

// dispatch has the workers take what they have room for.
func (w *simulation) dispatch() {
	full := map[models.QueueName]bool{}
	w.workers.queued = slices.DeleteFunc(w.workers.queued, func(a *attempt) bool {
		if !w.workers.isCurrent(a) {
			return true
		}
		if full[a.Queue] {
			return false
		}
		on := w.workers.freest(a.Queue)
		if full[a.Queue] = on == nil; on != nil {
			row := a.Attempt
			row.State, row.Worker, row.WakeAt, row.StartedAt = models.AttemptRunning, on.name, nil, cmp.Or(row.StartedAt, new(w.now))
			w.endWait(row.InstanceKey)
			w.runAttempt(row, on)
		}
		return on != nil
	})
}

// runAttempt plays the process of an attempt. A check or a poll takes no time, and when it finds nothing, the next is put
// off until it will find something.
func (w *simulation) runAttempt(row models.Attempt, on *worker) {
	end, late := w.expectEnd(&row)
	switch {
	case row.StopReason != "":
		row.State, row.Reason = models.AttemptCancelled, row.StopReason
	case row.Phase == models.PhaseRun:
		a := w.reportAttempt(row)
		a.worker, a.since, a.end, a.timesOut = on, w.now, end, late
		on.free--
		w.workers.busy++
		heap.Push(&w.workers.ends, a)
		return
	case end.After(w.now) || late:
		row.State = models.AttemptWaiting
		if row.Phase != models.PhaseCheck {
			row.Phase = models.PhasePoll
		}
		// Without a wake time, the planner sees that the timeout has passed.
		if end.After(w.now) {
			row.WakeAt = &end
		}
	default:
		row.State = models.AttemptSuccess
	}
	w.reportAttempt(row)
}

// expectEnd returns when an attempt that has started ends, and whether that is by its timeout.
func (w *simulation) expectEnd(row *models.Attempt) (end time.Time, late bool) {
	r, started := w.open[row.RunKey], *cmp.Or(row.StartedAt, &w.now)
	usual, known := w.history.of(r.row.DagID, row.TaskID).median()
	var timeout time.Duration
	if t := r.graph.Task(row.TaskID); t != nil {
		timeout = t.Timeout
	}
	if !known && timeout > 0 {
		usual = min(usual, timeout/2)
	}
	if elapsed := w.from.Sub(started); elapsed > usual {
		usual, known = elapsed+max(elapsed/overrunDivisor, time.Second), false
	}
	r.guessed = r.guessed || !known
	if late = timeout > 0 && usual > timeout; late {
		usual = timeout
	}
	return started.Add(usual).Truncate(time.Microsecond), late
}

// endDueAttempts ends the processes and answers the approvals whose time has come.
func (w *simulation) endDueAttempts() {
	for end, ok := w.workers.nextEnd(); ok && !end.After(w.now); end, ok = w.workers.nextEnd() {
		a := heap.Pop(&w.workers.ends).(*attempt)
		row := a.Attempt
		if row.State, row.Reason = models.AttemptSuccess, ""; a.timesOut {
			timeout := w.open[row.RunKey].graph.Task(row.TaskID).Timeout
			row.State, row.Reason = models.AttemptFailed, "timed out after "+timetable.FormatDuration(timeout)
		}
		w.reportAttempt(row)
	}
}

func (w *simulation) park(key models.AttemptKey) {
	if a := w.workers.attempts[key.InstanceKey]; a != nil && a.State == models.AttemptQueued {
		row := a.Attempt
		row.State = models.AttemptWaiting
		w.reportAttempt(row)
	}
}

// stop ends an attempt at once.
func (w *simulation) stop(stop plan.Stop) {
	if a := w.workers.attempts[stop.Attempt.InstanceKey]; a != nil {
		row := a.Attempt
		row.State, row.StopReason, row.Reason = models.AttemptCancelled, stop.Reason, stop.Reason
		w.reportAttempt(row)
	}
}
