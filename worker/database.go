package worker

import (
	"context"
	"errors"
	"time"

	"github.com/sethvargo/go-retry"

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
		RunningOn(ctx context.Context, worker *models.Worker) (stopCauses map[models.Token]*models.Cause, err error)
		Disown(ctx context.Context, claims []models.Token) error
		ExpectCallback(ctx context.Context, key models.AttemptKey, token models.Token, callback models.Hash) (url string, err error)
		SaveOutputs(ctx context.Context, key models.AttemptKey, token models.Token, outputs models.JSON) error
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
	// ErrNotFound is the error of a call whose row does not exist. Such a call is not repeated.
	ErrNotFound error
}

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

// fetch retries a database call as persist does, and returns the call's result.
func fetch[T any](ctx context.Context, w *worker, call func(context.Context) (T, error)) (result T, err error) {
	err = w.persist(ctx, func(ctx context.Context) (err error) {
		result, err = call(ctx)
		return err
	})
	return result, err
}
