package worker

import (
	"context"
	"errors"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/tideway-scheduler/tideway/internal/claim"
)

const (
	// callTimeout bounds one call to the database that moves little data, and transferTimeout any other.
	callTimeout     = 5 * time.Second
	transferTimeout = 2 * time.Minute
	// longestRetryPause is short because after an outage a result must arrive within one lease, or its attempt is lost.
	longestRetryPause = 500 * time.Millisecond
)

// persist repeats a call to the database until the database has answered it, or ctx ends.
func (w *worker) persist(ctx context.Context, call func(context.Context) error) error {
	backoff := retry.WithCappedDuration(longestRetryPause, retry.NewExponential(20*time.Millisecond))
	err := retry.Do(ctx, backoff, func(ctx context.Context) error {
		bounded, cancel := context.WithTimeout(ctx, transferTimeout)
		defer cancel()
		err := call(bounded)
		if err == nil || errors.Is(err, w.DB.ErrNotFound) || errors.Is(err, claim.ErrNameTaken) {
			w.outage.Observe(nil)
			return err
		}
		if ctx.Err() == nil {
			w.outage.Observe(err)
		}
		return retry.RetryableError(err)
	})
	if cause := context.Cause(ctx); cause != nil && errors.Is(err, cause) {
		return cause // without the last failure, which the library joins to it
	}
	return err
}

// fetch is persist for a call that returns something.
func fetch[T any](ctx context.Context, w *worker, call func(context.Context) (T, error)) (result T, err error) {
	err = w.persist(ctx, func(ctx context.Context) (err error) {
		result, err = call(ctx)
		return err
	})
	return result, err
}
