package cli

import (
	"context"
	"fmt"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/scheduler"
	"github.com/tideway-scheduler/tideway/worker"
)

func (a *app) standaloneCommand() *cobra.Command {
	command := spec{
		use: "standalone", short: "Run a scheduler, a worker and a server in one process",
		long: "It needs nothing else: the database is a SQLite file in the home folder, unless --db names another.\n" +
			"Ctrl-C stops it at once, and tasks that were cut off run again at the next start. SIGTERM lets them finish first.",
		example: "tideway standalone --dags dags",
	}.command(a.standalone)
	a.declare(command.Flags(), slices.Concat(workerSettings, serverSettings, logSettings, []string{"retention"})...)
	return command
}

func (a *app) standalone(ctx context.Context, _ []string) error {
	if err := a.checkWorkerSettings(); err != nil {
		return err
	}
	home, err := a.homeDir()
	if err != nil {
		return err
	}
	ctx, drain, release := onSignals(ctx, syscall.SIGTERM)
	defer release()
	log := a.newLogger(a.logLevel)
	a.outwaitOutage(ctx, home, log)
	return a.withBackends(ctx, log, migrate, func(db *store.Store, q queue.Queue) error {
		listener, err := a.openListener(log, !a.all.Changed("listen"))
		if err != nil {
			return err
		}
		if err := a.announce(ctx, db, listener); err != nil {
			return unlessInterrupted(ctx, err)
		}
		config := a.workerConfig(db, q, log, home)
		config.Drain = drain
		return runTogether(ctx, config, a.schedulerConfig(db, q, log), listener)
	})
}

// runTogether runs a worker until ctx ends or it has drained, and the other parts for as long as it does.
func runTogether(ctx context.Context, w worker.Config, s scheduler.Config, listener net.Listener) error {
	parts, ctx := errgroup.WithContext(ctx)
	others, stopOthers := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error {
		defer stopOthers()
		return worker.Run(ctx, w)
	})
	parts.Go(func() error { return scheduler.Run(others, s) })
	if listener != nil {
		parts.Go(func() error { return serve(others, s.Store, listener, s.Log) })
	}
	return parts.Wait()
}

func (a *app) schedulerCommand() *cobra.Command {
	command := spec{
		use: "scheduler", short: "Run a cluster's scheduler",
		long:    "It reads the DAG folder, and brings the database up to date. Start several: one is active, and the others stand by.",
		example: "tideway scheduler --dags /srv/dags --db postgres://tideway@db/tideway --redis redis://cache",
	}.command(func(ctx context.Context, _ []string) error {
		if err := a.needCluster("scheduler"); err != nil {
			return err
		}
		ctx, _, release := onSignals(ctx)
		defer release()
		log := a.newLogger(a.logLevel)
		return a.withBackends(ctx, log, migrate, func(db *store.Store, q queue.Queue) error {
			return scheduler.Run(ctx, a.schedulerConfig(db, q, log))
		})
	})
	a.declare(command.Flags(), append(logSettings, "retention")...)
	return command
}

func (a *app) schedulerConfig(db *store.Store, q queue.Queue, log *zap.Logger) scheduler.Config {
	return scheduler.Config{Store: db, Queue: q, Languages: languages(), Folder: dagbag.New(a.dags, db, log), Retention: a.retention, Log: log}
}

func (a *app) workerCommand() *cobra.Command {
	command := spec{
		use: "worker", short: "Run a cluster's tasks",
		long: "It needs only --db and --redis. The first SIGTERM or Ctrl-C drains it: it takes no new work, and ends once its\n" +
			"tasks and its sticky and pinned runs have. A second signal stops it, and its tasks run again elsewhere.",
		example: "tideway worker --slots 8 --queues default,gpu",
	}.command(a.work)
	a.declare(command.Flags(), slices.Concat(workerSettings, logSettings, []string{"db-connections"})...)
	return command
}

func (a *app) work(ctx context.Context, _ []string) error {
	if err := a.checkWorkerSettings(); err != nil {
		return err
	}
	if err := a.needCluster("worker"); err != nil {
		return err
	}
	home, err := a.homeDir()
	if err != nil {
		return err
	}
	a.poolSize = a.connections
	log := a.newLogger(a.logLevel)
	starting, _, started := onSignals(ctx)
	defer started()
	a.outwaitOutage(starting, home, log)
	return a.withBackends(starting, log, awaitSchema, func(db *store.Store, q queue.Queue) error {
		ctx, drain, release := onSignals(ctx, syscall.SIGTERM, syscall.SIGINT)
		defer release()
		if starting.Err() != nil {
			return nil
		}
		started()
		config := a.workerConfig(db, q, log, home)
		config.Drain = drain
		return worker.Run(ctx, config)
	})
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

// withBackends opens the database and the queue for a service. One that cannot be reached at the start is an error.
func (a *app) withBackends(ctx context.Context, log *zap.Logger, ready func(context.Context, *store.Store, *zap.Logger) error, run func(*store.Store, queue.Queue) error) error {
	db, err := a.openStore(ctx)
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	defer db.Close()
	// Redis is tried first, or a wrong URL would show only once the wait for the schema was over.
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

// outwaitOutage keeps a worker with unreported results from failing at its start. They must reach the database
// within a lease of its return, which whatever restarts the worker cannot be counted on for.
func (a *app) outwaitOutage(ctx context.Context, home string, log *zap.Logger) {
	for told := false; store.IsPostgres(a.db) && worker.HasResults(home); told = true {
		db, err := a.openStore(ctx)
		if err == nil {
			db.Close()
			err = a.pingRedis(ctx)
		}
		if err != nil && !told {
			log.Warn("waiting, as there are results to report", zap.Error(err))
		}
		if err == nil || sleep(ctx, 200*time.Millisecond) != nil {
			return
		}
	}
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
