package worker

import (
	"context"
	"errors"
	"time"

	"github.com/sethvargo/go-retry"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/models"
)

// Database is everything that a worker asks of the metadata database. The parts of store.Store with the same names
// implement it, and describe each call. Every call may be repeated after an error that leaves its outcome unknown.
type Database struct {
	Cluster interface {
		ID(ctx context.Context) (string, error)
		Location(ctx context.Context) (string, error)
		// Reserved reports whether this process is the only one to use the database, so that its lease cannot run out.
		Reserved() bool
	}
	// Workers keeps the worker's lease, and tells the scheduler whether the worker takes tasks.
	Workers interface {
		Register(ctx context.Context, worker *models.Worker, previous models.Token) error
		Heartbeat(ctx context.Context, worker *models.Worker) (drained bool, err error)
		SetOverload(ctx context.Context, worker *models.Worker, overload string) error
		Drain(ctx context.Context, worker *models.Worker) error
		Stop(ctx context.Context, worker *models.Worker) error
		StickyRuns(ctx context.Context, worker models.WorkerName) ([]models.RunKey, error)
		KeptDirectories(ctx context.Context, worker models.WorkerName, runs []models.RunKey, now time.Time) ([]models.RunKey, error)
	}
	// Attempts hands out attempts and takes their results. Only the holder of a claim's token can change its attempt.
	Attempts interface {
		Claim(ctx context.Context, key models.AttemptKey, worker *models.Worker, token models.Token) (*claim.Assignment, error)
		Finish(ctx context.Context, result claim.Result, log ...models.LogChunk) (stands bool, err error)
		Fail(ctx context.Context, result claim.Result) error
		RunningOn(ctx context.Context, worker *models.Worker) (stopCauses map[models.Token]*models.Cause, err error)
		Disown(ctx context.Context, claims []models.Token) error
		ExpectCallback(ctx context.Context, key models.AttemptKey, token models.Token, callback models.Hash) (url string, err error)
		SaveOutputs(ctx context.Context, key models.AttemptKey, token models.Token, outputs models.JSON) error
		Successes(ctx context.Context, run models.RunKey, before time.Time) (claim.Successes, error)
	}
	Logs interface {
		Append(ctx context.Context, chunks ...models.LogChunk) error
		Cut(ctx context.Context, key models.AttemptKey, from, to int64) error
		End(ctx context.Context, key models.AttemptKey) (int64, error)
	}
	// Files holds the files that come with a DAG.
	Files interface {
		Tree(ctx context.Context, hash models.Hash) (*models.Tree, error)
		SmallBlobs(ctx context.Context, hashes []models.Hash, largest int) ([]models.Blob, error)
	}
	// Tasks and Secrets are read only when a template names another task, a variable or a secret.
	Tasks interface {
		Scope(run *models.DagRun, graph *dag.Graph, key models.AttemptKey, item models.JSON, opener dag.Opener,
			query func(func(context.Context) error) error) (*dag.Scope, error)
	}
	Secrets secret.Store
	// Permanent reports whether a call would fail in the same way if it were repeated.
	Permanent func(err error) bool
}

const (
	// callTimeout bounds a call to the database whose answer is of no use if it is late. Other calls are bounded by the
	// store, which lets them take as long as they make progress.
	callTimeout = 5 * time.Second
	// longestRetryPause is short because after an outage a result must arrive within one lease, or its attempt is lost.
	longestRetryPause = 500 * time.Millisecond
)

// refusedError is a permanent error of the database.
type refusedError struct{ error }

func (e refusedError) Unwrap() error { return e.error }

func isRefused(err error) bool {
	_, refused := errors.AsType[refusedError](err)
	return refused
}

// persist repeats a call to the database until it succeeds, ctx ends, or it fails with a refusedError.
func (w *worker) persist(ctx context.Context, call func(context.Context) error) error {
	backoff := retry.WithCappedDuration(longestRetryPause, retry.NewExponential(20*time.Millisecond))
	err := retry.Do(ctx, backoff, func(ctx context.Context) error {
		switch err := call(ctx); {
		case err == nil:
			w.outage.Observe(nil)
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case w.DB.Permanent(err):
			w.outage.Observe(nil)
			return refusedError{err}
		default:
			w.outage.Observe(err)
			return retry.RetryableError(err)
		}
	})
	if cause := context.Cause(ctx); cause != nil && errors.Is(err, cause) {
		return cause // without the last failure, which the library joins to it
	}
	return err
}

// fetch retries a database call as persist does, and returns the call's result.
func fetch[T any](ctx context.Context, w *worker, call func(context.Context) (T, error)) (result T, err error) {
	err = w.persist(ctx, func(ctx context.Context) (err error) {
		result, err = call(ctx)
		return err
	})
	return result, err
}

// failRefused fails an attempt for which the database has refused something, named by what. Of the attempt's own result
// only the claim and the decisions about a retry are kept, since any other part may be what was refused.
func (w *worker) failRefused(ctx context.Context, result claim.Result, what string, refusal error) error {
	w.Log.Error("the database refuses an attempt's "+what+", so the attempt fails", zap.Stringer("attempt", result.Attempt), zap.Error(refusal))
	result.Cause = models.Causef("the database refused its %s", what).Because(models.CauseOf(refusal)).Masked(w.private.Message)
	err := w.persist(ctx, func(ctx context.Context) error { return w.DB.Attempts.Fail(ctx, result) })
	if isRefused(err) {
		w.Log.Error("the database refuses that failure too", zap.Stringer("attempt", result.Attempt), zap.Error(err))
	}
	return err
}
