//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

const (
	// instant bounds the time from a task's last line to the sync of its result, on a busy machine.
	instant = time.Second
	// reconnectWithin is how long a worker may still be cut off after a fault has ended. It has to start, or to give up
	// on its silent connections and open others.
	reconnectWithin = 15 * time.Second
)

// storedAttempt is what the database says of an attempt.
type storedAttempt struct {
	try            int
	state          models.AttemptState
	worker         part
	claimed, ended time.Time
	// firstClaimed is earlier than claimed if a worker has handed the attempt back.
	firstClaimed time.Time
	// refused is when the worker delivered the attempt's success and was told that it came too late, or zero.
	refused time.Time
}

// storedTask is a task instance in the database. Its failures count against retries, and its losses against
// lost_retries.
type storedTask struct {
	failures, losses int
	attempts         []storedAttempt
}

// history is the evidence beside the ledger.
type history struct {
	tasks   map[instanceName]*storedTask
	strikes []*strike
}

// struck reports whether a worker suffered one of the harms at some moment between two times.
func (h *history) struck(worker part, from, to time.Time, harms ...harm) bool {
	return slices.ContainsFunc(h.strikes, func(s *strike) bool {
		return s.overlaps(from, to) && slices.Contains(harms, s.harm) && slices.Contains(s.parts, worker)
	})
}

// away reports whether a worker was down or cut off at some moment between two times.
func (h *history) away(worker part, from, to time.Time) bool {
	return h.struck(worker, from.Add(-reconnectWithin), to, harmKilled, harmFrozen, harmCutOff)
}

// checkRetries requires that only a task's own failures spend its retries, and that a full disk spends none of its
// lost_retries either.
func (h *history) checkRetries(r rules) (faults []string) {
	for name, task := range h.tasks {
		if allowed := r.dags[name.dag].tasks[name.task].failures; task.failures > allowed {
			faults = append(faults, fmt.Sprintf("retry: %v failed %d times, and may fail %d times by itself", name, task.failures, allowed))
		}
		excused := 0
		for _, a := range task.attempts {
			if a.state == models.AttemptLost && (h.away(a.worker, a.claimed, a.ended) || !h.struck(a.worker, a.claimed, a.ended, harmDiskFull)) {
				excused++
			}
		}
		if task.losses > excused {
			faults = append(faults, fmt.Sprintf("retry: %v spent %d lost_retries on a full disk", name, task.losses-excused))
		}
	}
	return faults
}

// repeats counts the attempts that wrote their last line, and whose task ran again all the same.
type repeats struct {
	// unsynced had a worker that was killed or frozen, or lost its lease, between the last line and the sync of the
	// result.
	unsynced int
	// late had their success kept by a worker that was down or cut off until a later attempt had been claimed.
	late int
	// outputsInDoubt wrote outputs while the disk was full, so their worker could not trust their success.
	outputsInDoubt int
}

// checkRepeats requires that each piece of work that was done twice is one of repeats.
func (h *history) checkRepeats(l *ledger, r rules) (count repeats, faults []string) {
	for name, spans := range l.attempts {
		for _, span := range spans[:len(spans)-1] {
			if span.doneAt.IsZero() {
				continue
			}
			if why := h.classify(name, r.dags[name.dag].tasks[name.task], span, &count); why != "" {
				faults = append(faults, fmt.Sprintf("done twice: %v try %d, done at %s: %s", name, span.try, clock(span.doneAt), why))
			}
		}
	}
	return count, faults
}

// classify adds a repeated attempt to the count, or else says why nothing excuses it.
func (h *history) classify(name instanceName, rule taskRules, span *attemptSpan, count *repeats) (why string) {
	var attempts []storedAttempt
	if task := h.tasks[name]; task != nil {
		attempts = task.attempts
	}
	at := slices.IndexFunc(attempts, func(a storedAttempt) bool { return a.try == span.try })
	if at < 0 || at == len(attempts)-1 {
		return "the database lacks this attempt or the next"
	}
	a, next, done := attempts[at], attempts[at+1], span.doneAt
	switch kept := !a.refused.IsZero(); {
	case a.state == models.AttemptFailed && rule.outputs && h.struck(a.worker, a.claimed, a.ended, harmDiskFull):
		count.outputsInDoubt++
	case a.state != models.AttemptLost:
		return fmt.Sprintf("its state is %s", a.state)
	case kept && a.refused.Before(next.firstClaimed):
		return fmt.Sprintf("its success was refused at %s, before the next claim at %s", clock(a.refused), clock(next.firstClaimed))
	case h.struck(a.worker, done, done, harmFrozen):
		count.unsynced++
	case kept && h.away(a.worker, done, next.firstClaimed):
		count.late++
	case kept:
		return fmt.Sprintf("%s was connected, and held its success back until %s", a.worker, clock(a.refused))
	case h.struck(a.worker, done, done.Add(instant), harmKilled, harmFrozen),
		a.ended.Before(done.Add(instant)) && h.away(a.worker, done, done):
		count.unsynced++
	default:
		return fmt.Sprintf("%s dropped its success", a.worker)
	}
	return ""
}
