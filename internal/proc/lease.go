package proc

import (
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// instant is a reading of a clock that all processes share, that is never set, and that runs on while the
// machine is suspended. A deadline given as an instant means the same however late it is delivered.
type instant time.Duration

// never is the deadline until the first one is set.
const never instant = math.MaxInt64

func now() instant {
	var ts unix.Timespec
	_ = unix.ClockGettime(leaseClock, &ts) // Fails only for an unknown clock.
	return instant(ts.Nano())
}

// anchor pairs an instant with the time.Time of the same moment, so that a time.Time can be converted to an instant.
type anchor struct {
	instant instant
	time    time.Time
}

func newAnchor() anchor {
	// The instant is read first, so that a pause between the two readings makes a deadline earlier and never later.
	first := now()
	return anchor{instant: first, time: time.Now()}
}

func (a anchor) translate(t time.Time) instant {
	return a.instant + min(instant(t.Sub(a.time)), never-a.instant)
}

// Extend sets the time at which all tasks are killed unless Extend is called again. Before the first call
// there is none. Compute it by adding to a time.Now taken before the renewal was sent, so that it carries a
// monotonic reading. Once a deadline has passed, the tasks that were running die even if a later deadline follows.
func (w *Watcher) Extend(deadline time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	previous := w.deadline
	// Go's clock stops while the machine is suspended. The deadline is converted with the previous call's anchor, which
	// is older than this renewal, so that a suspend since the renewal was sent counts against the lease.
	w.deadline = w.anchor.translate(deadline)
	w.anchor = newAnchor()
	w.send(message{Kind: leaseExtended, Deadline: w.deadline})

	// The watcher reads its clock before its messages, and the worker reads its clock after sending. So if the watcher
	// has killed tasks for the previous deadline, the worker sees here that the deadline has passed.
	if now() >= previous {
		w.expiries++
		w.killTasks()
	}
}

// expiredDuring reports whether the lease has run out at any time since t was announced.
func (w *Watcher) expiredDuring(t *task) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.expiries > t.priorExpiries || now() >= w.deadline
}
