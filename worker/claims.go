package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// stopPoll is how often the worker asks the database whether any of its attempts should stop.
	stopPoll = 400 * time.Millisecond
	// idlePoll is how often an idle worker checks that the database lists no attempt as running on it.
	idlePoll = 5 * time.Second
)

var errTaken = errors.New("no longer holds the attempt")

// stopRequestError is the cause of an attempt's end when an operator or the scheduler has asked for it.
type stopRequestError struct{ *models.Cause }

// activeClaim tracks a claim from just before it is sent to the database until its result is reported.
type activeClaim struct {
	token models.Token
	key   models.AttemptKey
	// granted is set once the database has answered the claim, and ended once the claim has its result.
	granted, ended atomic.Bool
	// removed is closed when the result has been reported, or the worker has given up on that.
	removed chan struct{}
	// shared is set if the worker has had another claim at the same time.
	shared atomic.Bool
	// workspace is set once a command that is no built-in step has been run. A step checks its own writes.
	workspace atomic.Pointer[runner.Workspace]
	// outputsInDoubt is set if a write to the output file may have failed.
	outputsInDoubt atomic.Bool
	// allowed is cancelled when the worker may run no more processes for the attempt. wanted is cancelled then too, and
	// also by a request to stop, after which only a job's cancel command may still run.
	allowed, wanted context.Context
	revoke, stop    context.CancelCauseFunc
}

type activeClaims struct {
	mu  sync.Mutex
	all map[*activeClaim]bool
}

// add returns a claim with a new token.
func (cs *activeClaims) add(ctx context.Context, key models.AttemptKey) *activeClaim {
	c := &activeClaim{token: newToken(), key: key, removed: make(chan struct{})}
	c.allowed, c.revoke = context.WithCancelCause(ctx)
	c.wanted, c.stop = context.WithCancelCause(c.allowed)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for other := range cs.all {
		other.shared.Store(true)
		c.shared.Store(true)
	}
	cs.all[c] = true
	return c
}

func (cs *activeClaims) remove(c *activeClaim) {
	c.revoke(nil)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	delete(cs.all, c)
	close(c.removed)
}

// awaitEarlier waits until the worker has reported its earlier claims on the same task instance. Such a claim may hold
// a success that the database has called lost, and a claim of the retry would make that success come too late.
func (cs *activeClaims) awaitEarlier(key models.AttemptKey) {
	for _, c := range cs.list() {
		// A claim of the same attempt that is still at work means only that the message was repeated.
		over := c.key.Number < key.Number || c.ended.Load() || c.allowed.Err() != nil
		if c.key.InstanceKey == key.InstanceKey && over {
			<-c.removed
		}
	}
}

func (cs *activeClaims) list() []*activeClaim {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return slices.Collect(maps.Keys(cs.all))
}

// watchClaims compares the worker's claims with the database's until ctx ends.
func (w *worker) watchClaims(ctx context.Context) {
	for askedAt := time.Now(); sleep.For(ctx, stopPoll); {
		if len(w.claims.list()) > 0 || time.Since(askedAt) >= idlePoll {
			askedAt = time.Now()
			w.compareClaims(ctx)
		}
	}
}

// compareClaims passes on requests to stop, and ends the attempts that the database has taken from this worker. It also
// disowns attempts that only the database still counts as running. After an error, the next call tries again.
func (w *worker) compareClaims(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// Only the claims that were granted before the query began are sure to be in its answer.
	granted := slices.DeleteFunc(w.claims.list(), func(c *activeClaim) bool { return !c.granted.Load() })
	running, err := w.DB.Attempts.RunningOn(ctx, &w.row)
	if err != nil {
		return
	}
	for _, c := range granted {
		if cause, ours := running[c.token]; !ours {
			c.revoke(errTaken)
		} else if cause != nil {
			c.stop(stopRequestError{cause})
		}
	}
	for _, c := range w.claims.list() {
		delete(running, c.token)
	}
	// The claims that remain have finished here, but the database has lost their results, as a failover may. A worker
	// that is stopping does not disown them, since it may have left their results on disk for its next start.
	if len(running) > 0 && w.stopping.Err() == nil {
		_ = w.DB.Attempts.Disown(ctx, slices.Collect(maps.Keys(running)))
	}
}
