package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/sethvargo/go-retry"

	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/worker"
)

func (a *app) defaultDatabase() (string, error) {
	home, err := a.homeDir()
	if err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(home, "tideway.db"))
}

func (a *app) openStore(ctx context.Context) (_ *store.Store, err error) {
	url := a.db
	if url == "" {
		if url, err = a.defaultDatabase(); err != nil {
			return nil, err
		}
	}
	return a.open(ctx, store.Options{URL: url, Connections: a.poolSize})
}

func (a *app) open(ctx context.Context, options store.Options) (*store.Store, error) {
	db, err := store.Open(ctx, options)
	if err == nil {
		a.sqliteFile = db.File()
	}
	return db, err
}

// openForClient opens the database for a short-lived command. It creates a missing SQLite database, but fails on an
// outdated schema, which only the long-running services migrate or wait for.
func (a *app) openForClient(ctx context.Context) (*store.Store, error) {
	db, err := a.openStore(ctx)
	if err != nil {
		return nil, err
	}
	schema, err := db.Schema(ctx)
	if err == nil && schema.Have == 0 && db.Embedded() {
		_, err = db.Migrate(ctx)
	} else if err == nil {
		err = schema.Check()
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// requireCluster returns an error unless both Postgres and Redis are set.
func (a *app) requireCluster(part string) error {
	const alternative = "or use `tideway standalone`, which needs neither"
	switch {
	case !dburl.IsPostgres(a.db):
		return fmt.Errorf("a %s needs Postgres and Redis: set --db (TIDEWAY_DB) to a postgres:// URL, %s", part, alternative)
	case a.redis == "":
		return fmt.Errorf("a %s needs Postgres and Redis: set --redis (TIDEWAY_REDIS) to a redis:// URL, %s", part, alternative)
	default:
		return nil
	}
}

// withBackends opens the database and the queue for a service, and calls run. Before that it calls ready, which either
// migrates the schema or waits for the migration. It fails if the database or Redis cannot be reached.
func (a *app) withBackends(ctx context.Context, log *zap.Logger, ready func(context.Context, *store.Store, *zap.Logger) error, run func(*store.Store, queue.Queue) error) error {
	db, err := a.openStore(ctx)
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	defer db.Close()
	// Check Redis first, so that a wrong URL is reported at once even if ready takes a long time.
	if err := a.pingRedis(ctx); err != nil {
		return unlessInterrupted(ctx, err)
	}
	if err := ready(ctx, db, log); err != nil {
		return unlessInterrupted(ctx, err)
	}
	q, err := a.openQueue(ctx, db, log)
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	defer q.Close()
	return run(db, q)
}

func migrate(ctx context.Context, db *store.Store, log *zap.Logger) error {
	if err := db.Reserve(); err != nil {
		return err
	}
	before, err := db.Migrate(ctx)
	if err == nil && before.Have < before.Want && before.Have > 0 {
		log.Info(fmt.Sprintf("migrated the database from schema version %d to %d", before.Have, before.Want))
	}
	return err
}

// backendPoll is how often a starting service asks again for a database that is not ready.
const backendPoll = 200 * time.Millisecond

// awaitSchema waits until a scheduler has migrated the database.
func (a *app) awaitSchema(ctx context.Context, db *store.Store, log *zap.Logger) error {
	var once sync.Once
	return retry.Constant(ctx, backendPoll, func(ctx context.Context) error {
		schema, err := db.Schema(ctx)
		if err == nil {
			err = schema.Check()
		}
		if err == nil || errors.Is(err, store.ErrNewerSchema) {
			return err
		}
		if a.endpoint != nil {
			a.endpoint.Waiting(a.newOps(db).Cluster.Ready(ctx))
		}
		once.Do(func() { log.Info("waiting for the database", zap.Error(err)) })
		return retry.RetryableError(err)
	})
}

// openQueue returns the queue on Redis, or an in-memory queue if no Redis is set.
func (a *app) openQueue(ctx context.Context, db *store.Store, log *zap.Logger) (queue.Queue, error) {
	if a.redis == "" {
		return queue.NewMemory(), nil
	}
	cluster, err := db.Cluster.ID(ctx)
	if err != nil {
		return nil, err
	}
	q, err := queue.OpenRedis(ctx, a.redis, cluster, log)
	if err != nil {
		return nil, err
	}
	if err := q.FollowNamespace(ctx, db.Cluster.QueueNamespace); err != nil {
		return nil, errors.Join(err, q.Close())
	}
	return queue.NewOutbox(q), nil
}

func (a *app) pingRedis(ctx context.Context) error {
	if a.redis == "" {
		return nil
	}
	q, err := queue.OpenRedis(ctx, a.redis, "ping", zap.NewNop())
	if err != nil {
		return err
	}
	return q.Close()
}

// awaitBackends waits for Postgres and Redis if the worker's home holds task results that are not yet reported. A
// worker has only one lease period to report them once the database is back. If the worker exited with an error
// instead, its supervisor might not restart it in time.
func (a *app) awaitBackends(ctx context.Context, home string, log *zap.Logger) {
	for told := false; dburl.IsPostgres(a.db) && worker.HasResults(home); told = true {
		db, err := a.openStore(ctx)
		if err == nil {
			db.Close()
			err = a.pingRedis(ctx)
		}
		if err != nil && !told {
			log.Warn("waiting, as there are results to report", zap.Error(err))
		}
		if err == nil || !sleep.For(ctx, backendPoll) {
			return
		}
	}
}
