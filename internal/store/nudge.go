package store

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// lazyWakeDelay is how long news that starts nothing may wait for other news to travel with.
	lazyWakeDelay = 25 * time.Millisecond
	notifyTimeout = 2 * time.Second
)

// waker tells the scheduler that changes were committed. A nudge only makes its next pass come
// sooner, so it is sent after the commit, merged with others, and never repeated.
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
	n := &waker{local: make(chan struct{}, 1), remote: make(chan struct{}, 1), closing: make(chan struct{})}
	n.lazy = time.AfterFunc(lazyWakeDelay, func() {
		if n.lazyDue.Load() {
			n.wake()
		}
	})
	notify := func() {
		ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
		defer cancel()
		_ = d.notify(ctx)
	}
	n.sender.Go(func() {
		for {
			select {
			case <-n.remote:
				notify()
			case <-n.closing:
				if len(n.remote) > 0 {
					notify()
				}
				return
			}
		}
	})
	return n
}

func (n *waker) wake() {
	n.lazyDue.Store(false)
	if n.listening.Load() {
		signal(n.local)
	} else {
		signal(n.remote)
	}
}

func (n *waker) wakeSoon() {
	if n.lazyDue.CompareAndSwap(false, true) {
		n.lazy.Reset(lazyWakeDelay)
	}
}

func (n *waker) close() {
	n.lazy.Stop()
	close(n.closing)
	n.sender.Wait()
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Wakeups receives when there may be new changes. It is for the active scheduler, while Listen runs.
func (s Planner) Wakeups() <-chan struct{} { return s.waker.local }

// Listen feeds Nudges until ctx ends.
func (s Planner) Listen(ctx context.Context) {
	s.waker.listening.Store(true)
	defer s.waker.listening.Store(false)
	s.dialect.listen(ctx, func() { signal(s.waker.local) })
}
