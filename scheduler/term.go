package scheduler

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

var (
	errStuck        = errors.New("a pass or the takeover took too long, and was cancelled")
	errCannotCancel = errors.New("the scheduler is stuck in a step that cannot be cancelled: start it again")
)

// leader is a scheduler for the time of one term. If one of its goroutines fails, all of them end: a failed write may or
// may not have been committed, so a new term must read the database again.
type leader struct {
	*scheduler
	term *store.Term
	// end cancels the term's context, and its argument becomes the term's error.
	end        context.CancelCauseFunc
	goroutines sync.WaitGroup
	// recorded is the fault that the database was last told of.
	recorded models.SchedulerFault
	// resigned is set while the lease is given up because the pass loop is stuck.
	resigned bool
}

// lead schedules until ctx ends or anything fails. While ctx lasts, it returns only once the term's goroutines have
// ended, so a scheduler whose planner spins does not take the lease again.
func (s *scheduler) lead(ctx context.Context, term *store.Term) error {
	h := s.Health
	h.beginStep()
	inTerm, end := context.WithCancelCause(ctx)
	l := &leader{scheduler: s, term: term, end: end, recorded: h.fault()}
	l.start(func() error { return l.schedule(inTerm) })
	end(l.keepLease(inTerm))

	err := context.Cause(inTerm)
	if ctx.Err() == nil && !errors.Is(err, store.ErrLeaseLost) {
		h.update(func() { h.failure = failureOf(err) })
	}
	if err := l.stepDown(ctx); err != nil {
		return err
	}
	h.endStep()
	h.update(func() {
		h.publishing = models.SchedulerFault{}
		// The step may only have been slow. Without more time for it, schedulers would cut each other off for ever.
		if l.resigned {
			h.timeout, h.raisedAt = 2*h.timeout, time.Now()
		}
	})
	return err
}

// start runs one goroutine of the term.
func (l *leader) start(run func() error) {
	l.goroutines.Go(func() {
		if err := run(); err != nil {
			l.end(err)
		}
	})
}

// schedule takes over, starts the other goroutines of the active scheduler, and makes passes.
func (l *leader) schedule(ctx context.Context) error {
	schema, err := l.Store.Schema(ctx)
	if err != nil {
		return err
	}
	if err := schema.Check(); err != nil {
		return err
	}
	l.start(func() error {
		l.Store.Planner.Listen(ctx)
		return nil
	})
	if l.Folder != nil {
		l.startFolder(ctx)
	}
	p, err := newPassLoop(ctx, &l.Config, l.term)
	if err != nil {
		return err
	}
	l.changeRole(active)
	l.Log.Info("this scheduler is active")
	if l.Notifier != nil {
		l.start(func() error {
			l.Notifier.Run(ctx)
			return nil
		})
	}
	l.start(func() error { return l.runBackfills(ctx, l.term, p.backfillsDue) })
	l.start(func() error { return l.runRetention(ctx) })
	l.start(func() error { return p.runMaintenance(ctx) })
	return p.loop(ctx)
}

// keepLease renews the lease for as long as the pass loop makes progress. It returns why the term must end.
func (l *leader) keepLease(ctx context.Context) error {
	for sleep.For(ctx, l.timing.lease/4) {
		if l.Health.overdue(cancelAfter) {
			return errStuck
		}
		l.resetRaisedTimeout()
		// On SQLite a renewal may time out behind a long commit. That does no harm, since a file lock keeps other
		// schedulers out.
		if err := l.renewOrResign(ctx); err != nil && !l.Store.Reserved() {
			return err
		}
	}
	return nil
}

// resetRaisedTimeout goes back to the usual timeout, between two steps, once no step has been cut off for a while.
func (l *leader) resetRaisedTimeout() {
	h := l.Health
	h.update(func() {
		if !h.inStep && time.Since(h.raisedAt) > raisedTimeoutLasts {
			h.timeout = l.timing.passTimeout
		}
	})
}

// renewOrResign gives up the lease if the pass loop is stuck, and otherwise renews it. Giving it up does not end the
// term: if no standby takes over, a step that was only slow finishes, and the next renewal brings the lease back.
func (l *leader) renewOrResign(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, l.timing.lease)
	defer cancel()
	fault := l.Health.fault()
	if err := l.record(ctx, fault); err != nil {
		return err
	}
	if fault.Kind != models.SchedulerStuck {
		l.resigned = false
		return l.term.Renew(ctx)
	}
	if !l.resigned {
		l.Log.Error("the scheduler makes no passes, and gives up its lease")
	}
	l.resigned = true
	return l.term.Resign(ctx)
}

// record writes the fault to the database. It writes nothing if there is no fault and none was recorded.
func (l *leader) record(ctx context.Context, fault models.SchedulerFault) error {
	if fault.Kind == "" && l.recorded.Kind == "" {
		return nil
	}
	if fault != l.recorded && fault.Kind == models.SchedulerFolderDown {
		l.Log.Warn(fault.Cause)
	}
	err := l.term.RecordFault(ctx, fault)
	if err == nil {
		l.recorded = fault
	}
	return err
}

// stepDown gives up the lease, and waits for the term's goroutines unless ctx has ended. The lease is given up after a
// failure too, since this host may be at fault and a standby may do better.
func (l *leader) stepDown(ctx context.Context) error {
	ended := whenDone(&l.goroutines)
	for {
		stuck := !closesWithin(ended, l.timing.lease/2)
		fault := l.Health.fault()
		if ctx.Err() != nil {
			fault = models.SchedulerFault{}
		}
		// Errors are ignored, since the lease and the fault both run out by themselves.
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.timing.lease/2)
		_ = l.term.Resign(bounded)
		_ = l.record(bounded, fault)
		cancel()
		if !stuck || ctx.Err() != nil {
			return nil //nolint:nilerr // A scheduler that is told to stop has not failed.
		}
		// The goroutine that is stuck need not be the pass loop, so this wait is timed as a step too.
		l.Health.update(func() { l.Health.inStep = true })
		if l.Health.overdue(exitAfter) {
			return errCannotCancel
		}
	}
}

// whenDone returns a channel that is closed once the goroutines have ended.
func whenDone(goroutines *sync.WaitGroup) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		goroutines.Wait()
		close(done)
	}()
	return done
}

func closesWithin(channel <-chan struct{}, limit time.Duration) bool {
	select {
	case <-channel:
		return true
	case <-time.After(limit):
		return false
	}
}
