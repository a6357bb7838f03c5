package store

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// lazyNudge is how long news that starts nothing may wait for other news to travel with.
	lazyNudge     = 25 * time.Millisecond
	notifyTimeout = 2 * time.Second
)

// nudger tells the scheduler that changes were committed. A nudge only makes its next pass come
// sooner, so it is sent after the commit, merged with others, and never repeated.
type nudger struct {
	local, remote chan struct{}
	// listening is set while the scheduler runs in this process.
	listening atomic.Bool
	lazy      *time.Timer
	lazyDue   atomic.Bool
	closing   chan struct{}
	sender    sync.WaitGroup
}

func startNudger(d dialect) *nudger {
	n := &nudger{local: make(chan struct{}, 1), remote: make(chan struct{}, 1), closing: make(chan struct{})}
	n.lazy = time.AfterFunc(lazyNudge, func() {
		if n.lazyDue.Load() {
			n.nudge()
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

func (n *nudger) nudge() {
	n.lazyDue.Store(false)
	if n.listening.Load() {
		signal(n.local)
	} else {
		signal(n.remote)
	}
}

func (n *nudger) nudgeSoon() {
	if n.lazyDue.CompareAndSwap(false, true) {
		n.lazy.Reset(lazyNudge)
	}
}

func (n *nudger) close() {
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

// Nudges receives when there may be new changes. It is for the active scheduler, while Listen runs.
func (s *Store) Nudges() <-chan struct{} { return s.nudger.local }

// Listen feeds Nudges until ctx ends.
func (s *Store) Listen(ctx context.Context) {
	s.nudger.listening.Store(true)
	defer s.nudger.listening.Store(false)
	s.dialect.listen(ctx, func() { signal(s.nudger.local) })
}
