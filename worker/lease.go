package worker

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/store"
)

var errLapsed = errors.New("was cut off from the database for longer than its lease")

// lease is the worker's own view of how long it may run tasks. It ends a little before the database's does.
type lease struct {
	// deadline is nil when the lease cannot run out.
	deadline atomic.Pointer[time.Time]
}

func (l *lease) runs() bool {
	deadline := l.deadline.Load()
	return deadline == nil || time.Now().Before(*deadline)
}

// extend counts from when the renewal was sent, which is before the database began to count.
func (w *worker) extend(sent time.Time) {
	if w.Store.Reserved() {
		return
	}
	deadline := sent.Add(w.Lease - min(w.Lease/10, 2*time.Second))
	w.watcher.Extend(deadline)
	w.lease.deadline.Store(&deadline)
}

// register starts the lease. A name that is taken may be that of this worker's own predecessor on another disk,
// so it waits for that lease to run out.
func (w *worker) register(ctx context.Context) error {
	w.lease = &lease{}
	giveUpAt := time.Now().Add(w.Lease + callTimeout)
	for waited := false; ; waited = true {
		var sent time.Time
		err := w.persist(ctx, func(ctx context.Context) error {
			sent = time.Now()
			return w.Store.Workers.Register(ctx, &w.row, w.home.identity.Session)
		})
		switch {
		case err == nil:
			w.extend(sent)
			w.setDrained(w.row.Drained)
			w.home.identity.Session = w.row.Session
			return w.home.saveIdentity()
		case !errors.Is(err, store.ErrNameTaken):
			return err
		case time.Now().After(giveUpAt):
			return fmt.Errorf("%w: give this one another --name", err)
		case !waited:
			w.Log.Warn("a worker with this name still has a lease; waiting for it to run out", zap.String("name", string(w.row.Name)))
		}
		if !sleep.For(ctx, longestRetryPause) {
			return ctx.Err()
		}
	}
}

// keepLease renews the lease until ctx ends.
func (w *worker) keepLease(ctx context.Context, stop context.CancelCauseFunc) {
	every := min(w.Lease/6, 2*time.Second)
	for wait := every; sleep.For(ctx, wait); {
		sent := time.Now()
		bounded, cancel := context.WithTimeout(ctx, min(w.Lease/3, callTimeout))
		drained, err := w.Store.Workers.Heartbeat(bounded, &w.row)
		cancel()
		if errors.Is(err, store.ErrReplaced) {
			w.watcher.Extend(time.Now())
			stop(err)
			return
		}
		if ctx.Err() != nil {
			return
		}
		w.outage.Observe(err)
		if !w.lease.runs() {
			// The attempts of that time may have been given to other workers. The watcher kills the processes
			// that they have; this keeps them from starting others under the new lease.
			w.held.revokeAll(errLapsed)
		}
		if wait = min(every, longestRetryPause); err == nil {
			wait = every
			w.extend(sent)
			w.setDrained(drained)
		}
	}
}

// awaitLease reports whether the lease runs, waiting for a renewal if it has run out.
func (w *worker) awaitLease() bool {
	for !w.lease.runs() {
		if !sleep.For(w.stopping, 50*time.Millisecond) {
			return false
		}
	}
	return w.stopping.Err() == nil
}
