package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/internal/sleep"
)

func (w *worker) leaseIsValid() bool {
	end := w.leaseEnd.Load()
	return end == nil || time.Now().Before(*end)
}

// extendLease records a successful renewal. The lease counts from when the renewal was sent, so that it always ends
// here before it ends in the database.
func (w *worker) extendLease(sent time.Time, drained bool) {
	switch was := w.drained.Swap(drained); {
	case drained && !was:
		w.Log.Info("drained by command: taking no new work until `tideway workers resume`")
	case was && !drained:
		w.Log.Info("resumed by command")
	}
	if !w.DB.Cluster.Reserved() {
		w.setLeaseEnd(sent.Add(w.Lease - min(w.Lease/10, 2*time.Second)))
	}
}

// register starts the lease. If the name is taken, it waits for the other lease to run out, since that lease may
// belong to an earlier start of this worker whose disk is gone.
func (w *worker) register(ctx context.Context) error {
	giveUpAt := time.Now().Add(w.Lease + callTimeout)
	for waited := false; ; waited = true {
		var sent time.Time
		err := w.persist(ctx, func(ctx context.Context) error {
			sent = time.Now()
			return w.DB.Workers.Register(ctx, &w.row, w.home.identity.Session)
		})
		switch {
		case err == nil:
			w.extendLease(sent, w.row.Drained)
			w.home.identity.Session = w.row.Session
			// After an error the home fails its check, and the worker steps aside until it has saved the identity.
			_ = w.home.saveIdentity()
			return nil
		case !errors.Is(err, claim.ErrNameTaken):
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
	for wait, failed := every, false; sleep.For(ctx, wait); {
		sent := time.Now()
		bounded, cancel := context.WithTimeout(ctx, min(w.Lease/3, callTimeout))
		drained, err := w.DB.Workers.Heartbeat(bounded, &w.row)
		cancel()
		if errors.Is(err, claim.ErrReplaced) {
			w.setLeaseEnd(time.Now())
			stop(err)
			return
		}
		if ctx.Err() != nil {
			return
		}
		// A heartbeat still fits on a full disk, so its success does not end an outage that only other calls have met.
		if err != nil || failed {
			w.outage.Observe(err)
		}
		failed = err != nil
		if !w.leaseIsValid() {
			// The present attempts may have been given to other workers. The runner kills their commands, and this
			// keeps them from starting more under the next lease.
			for _, c := range w.claims.list() {
				c.revoke(runner.ErrLeaseExpired)
			}
		}
		if wait = min(every, longestRetryPause); err == nil {
			wait = every
			w.extendLease(sent, drained)
		}
	}
}

// awaitLease waits until the lease is valid. It returns false if the worker is stopping.
func (w *worker) awaitLease() bool {
	for !w.leaseIsValid() {
		if !sleep.For(w.stopping, 50*time.Millisecond) {
			return false
		}
	}
	return w.stopping.Err() == nil
}
