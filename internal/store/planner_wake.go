package store

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// lazyWakeDelay is how long the scheduler is left asleep after a change that starts no task, so that one pass can
	// take in several.
	lazyWakeDelay = 25 * time.Millisecond
	notifyTimeout = 2 * time.Second
)

// waker tells the scheduler that changes were committed. A wake-up only makes the next pass come sooner, so it is sent
// after the commit, merged with others, and not repeated if it fails.
type waker struct {
	local, remote chan struct{}
	// listening is set while the scheduler runs in this process.
	listening atomic.Bool
	lazy      *time.Timer
	lazyDue   atomic.Bool
	closing   chan struct{}
	sender    sync.WaitGroup
}

func startWaker(d dialect) *waker {
	w := &waker{local: make(chan struct{}, 1), remote: make(chan struct{}, 1), closing: make(chan struct{})}
	w.lazy = time.AfterFunc(lazyWakeDelay, func() {
		if w.lazyDue.Load() {
			w.wake()
		}
	})
	notify := func() {
		ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
		defer cancel()
		_ = d.notify(ctx)
	}
	w.sender.Go(func() {
		for {
			select {
			case <-w.remote:
				notify()
			case <-w.closing:
				if len(w.remote) > 0 {
					notify()
				}
				return
			}
		}
	})
	return w
}

func (w *waker) wake() {
	w.lazyDue.Store(false)
	if w.listening.Load() {
		signal(w.local)
	} else {
		signal(w.remote)
	}
}

func (w *waker) wakeSoon() {
	if w.lazyDue.CompareAndSwap(false, true) {
		w.lazy.Reset(lazyWakeDelay)
	}
}

func (w *waker) close() {
	w.lazy.Stop()
	close(w.closing)
	w.sender.Wait()
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Wakeups returns the channel that tells the active scheduler of possible changes. It works only while Listen runs.
func (s Planner) Wakeups() <-chan struct{} { return s.waker.local }

// Listen passes the wake-ups of other processes on to Wakeups, until ctx ends.
func (s Planner) Listen(ctx context.Context) {
	s.waker.listening.Store(true)
	defer s.waker.listening.Store(false)
	s.dialect.listen(ctx, func() { signal(s.waker.local) })
}
