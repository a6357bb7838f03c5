package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// stopPoll is how soon a worker learns that an attempt is to stop.
	stopPoll = 400 * time.Millisecond
	// idlePoll is how often a worker that holds nothing checks that the database agrees.
	idlePoll = 5 * time.Second
)

var errTaken = errors.New("no longer holds the attempt")

// stopRequestError is the cause of an attempt's end when an operator or the scheduler has asked for it.
type stopRequestError string

func (r stopRequestError) Error() string { return string(r) }

// holding is an attempt from just before its claim until its result is reported.
type holding struct {
	token   models.Token
	claimed atomic.Bool
	// allowed ends when the worker may start no process for the attempt. wanted ends with it, or on a stopRequestError.
	allowed, wanted context.Context
	revoke, stop    context.CancelCauseFunc
}

type holdings struct {
	mu  sync.Mutex
	all map[*holding]bool
	// added receives after an add.
	added chan struct{}
}

func newHoldings() *holdings {
	return &holdings{all: map[*holding]bool{}, added: make(chan struct{}, 1)}
}

func (hs *holdings) add(ctx context.Context, token models.Token) *holding {
	h := &holding{token: token}
	h.allowed, h.revoke = context.WithCancelCause(ctx)
	h.wanted, h.stop = context.WithCancelCause(h.allowed)
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.all[h] = true
	if len(hs.added) == 0 {
		hs.added <- struct{}{}
	}
	return h
}

func (hs *holdings) remove(h *holding) {
	h.revoke(nil)
	hs.mu.Lock()
	defer hs.mu.Unlock()
	delete(hs.all, h)
}

func (hs *holdings) list() []*holding {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return slices.Collect(maps.Keys(hs.all))
}

func (hs *holdings) count() int { return len(hs.list()) }

func (hs *holdings) revokeAll(cause error) {
	for _, h := range hs.list() {
		h.revoke(cause)
	}
}

// watchStops passes on requests to stop, and settles any difference between what the worker holds and what the
// database gives to it.
func (w *worker) watchStops(ctx context.Context) {
	for askedAt := time.Now(); sleep.For(ctx, stopPoll); {
		// Only those claimed before the query began are sure to be in its answer.
		claimed := slices.DeleteFunc(w.held.list(), func(h *holding) bool { return !h.claimed.Load() })
		if rest := idlePoll - time.Since(askedAt); rest > 0 && w.held.count() == 0 {
			select {
			case <-ctx.Done():
				return
			case <-w.held.added:
				continue
			case <-time.After(rest):
			}
		}
		askedAt = time.Now()
		bounded, cancel := context.WithTimeout(ctx, callTimeout)
		if running, err := w.Store.Attempts.RunningOn(bounded, &w.row); err == nil {
			for _, h := range claimed {
				if reason, held := running[h.token]; !held {
					h.revoke(errTaken)
				} else if reason != "" {
					h.stop(stopRequestError(reason))
				}
			}
			w.disownOthers(bounded, running)
		}
		cancel()
	}
}

// disownOthers gives up the claims that the worker is done with. One still runs only if the database has lost
// its result, as a failover may.
func (w *worker) disownOthers(ctx context.Context, running map[models.Token]string) {
	for _, h := range w.held.list() {
		delete(running, h.token)
	}
	// A worker that is stopping leaves results on disk. After an error, the next poll tries again.
	if len(running) > 0 && w.stopping.Err() == nil {
		_ = w.Store.Attempts.Disown(ctx, slices.Collect(maps.Keys(running)))
	}
}
