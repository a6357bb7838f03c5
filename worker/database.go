package worker

import (
	"context"
	"time"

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
		Blob(ctx context.Context, hash models.Hash) ([]byte, error)
		SmallBlobs(ctx context.Context, hashes []models.Hash, limit int) ([]models.Blob, error)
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
