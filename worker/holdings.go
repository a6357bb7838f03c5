package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// stopPoll is how soon a worker learns that an attempt is to stop.
const stopPoll = 400 * time.Millisecond

var errTaken = errors.New("no longer holds the attempt")

// stopRequestError is the cause of an attempt's end when an operator or the scheduler has asked for it.
type stopRequestError string

func (r stopRequestError) Error() string { return string(r) }

// holding is an attempt from just before its claim until its result is reported.
type holding struct {
	key     models.AttemptKey
	claimed atomic.Bool
	// allowed ends when the worker may start no process for the attempt. wanted ends with it, or on a stopRequestError.
	allowed, wanted context.Context
	revoke, stop    context.CancelCauseFunc
}

type holdings struct {
	mu  sync.Mutex
	all map[*holding]bool
}

func newHoldings() *holdings { return &holdings{all: map[*holding]bool{}} }

func (hs *holdings) add(ctx context.Context, key models.AttemptKey) *holding {
	h := &holding{key: key}
	h.allowed, h.revoke = context.WithCancelCause(ctx)
	h.wanted, h.stop = context.WithCancelCause(h.allowed)
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.all[h] = true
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

// watchStops passes on requests to stop, and ends the attempts that the database no longer gives to this worker.
func (w *worker) watchStops(ctx context.Context) {
	for pause(ctx, stopPoll) {
		// Only those claimed before the query began are sure to be in its answer.
		claimed := slices.DeleteFunc(w.held.list(), func(h *holding) bool { return !h.claimed.Load() })
		if len(claimed) == 0 {
			continue
		}
		bounded, cancel := context.WithTimeout(ctx, callTimeout)
		running, err := w.Store.RunningOn(bounded, w.row.Name)
		cancel()
		if err != nil {
			continue
		}
		for _, h := range claimed {
			if reason, held := running[h.key]; !held {
				h.revoke(errTaken)
			} else if reason != "" {
				h.stop(stopRequestError(reason))
			}
		}
	}
}
