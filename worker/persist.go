package worker

import (
	"context"
	"errors"
	"time"

	"github.com/tideway-scheduler/tideway/internal/store"
)

const (
	// callTimeout bounds one call to the database that moves little data, and transferTimeout any other.
	callTimeout     = 5 * time.Second
	transferTimeout = 2 * time.Minute
	// longestRetryPause is short because a result has only one lease after an outage in which to arrive.
	longestRetryPause = 500 * time.Millisecond
)

// persist repeats a call to the database until it has an answer, or ctx ends.
func (w *worker) persist(ctx context.Context, call func(context.Context) error) error {
	for wait := 20 * time.Millisecond; ; wait = min(2*wait, longestRetryPause) {
		bounded, cancel := context.WithTimeout(ctx, transferTimeout)
		err := call(bounded)
		cancel()
		switch {
		case err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrNameTaken):
			w.outage.Observe(nil)
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
		w.outage.Observe(err)
		if !pause(ctx, wait) {
			return context.Cause(ctx)
		}
	}
}

// fetch is persist for a call that returns something.
func fetch[T any](ctx context.Context, w *worker, call func(context.Context) (T, error)) (result T, err error) {
	err = w.persist(ctx, func(ctx context.Context) (err error) {
		result, err = call(ctx)
		return err
	})
	return result, err
}

// pause reports whether it waited the whole time.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
