package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/notify"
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
	a.declare(command.Flags(), slices.Concat(workerSettings, serverSettings, logSettings, keySettings, formatSettings, []string{"retention"})...)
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
	h, err := a.startHTTP(log, !a.all.Changed("listen"))
	if err != nil {
		return err
	}
	defer h.stop()
	a.outwaitOutage(ctx, home, log)
	return a.withBackends(ctx, log, migrate, func(db *store.Store, q queue.Queue) error {
		// Requests that are under way still need the database.
		defer h.stop()
		registry := metrics.New()
		if err := a.openServer(ctx, h, db, registry, log); err != nil {
			return unlessInterrupted(ctx, err)
		}
		config := a.workerConfig(db, q, log, home)
		config.Drain, config.Metrics = drain, registry
		return runTogether(ctx, config, a.schedulerConfig(db, q, registry, log))
	})
}

// runTogether runs a worker until ctx ends or it has drained, and a scheduler for as long as it does.
func runTogether(ctx context.Context, w worker.Config, s scheduler.Config) error {
	parts, ctx := errgroup.WithContext(ctx)
	others, stopOthers := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error {
		defer stopOthers()
		return worker.Run(ctx, w)
	})
	parts.Go(func() error { return scheduler.Run(others, s) })
	return parts.Wait()
}

func (a *app) schedulerCommand() *cobra.Command {
	command := spec{
		use: "scheduler", short: "Run a cluster's scheduler",
		long:    "It reads the DAG folder, and brings the database up to date. Start several: one is active, and the others stand by.",
		example: "tideway scheduler --dags /srv/dags --db postgres://tideway@db/tideway --redis redis://cache",
	}.command(func(ctx context.Context, _ []string) error {
		if err := cmp.Or(a.needCluster("scheduler"), a.keys().Check()); err != nil {
			return err
		}
		ctx, _, release := onSignals(ctx)
		defer release()
		log := a.newLogger(a.logLevel)
		return a.monitored(log, func(m *monitor) error {
			return a.withBackends(ctx, log, migrate, func(db *store.Store, q queue.Queue) error {
				a.openMonitor(m, db, log, true)
				return scheduler.Run(ctx, a.schedulerConfig(db, q, m.registry, log))
			})
		})
	})
	a.declare(command.Flags(), slices.Concat(logSettings, keySettings, formatSettings, []string{"retention", "smtp", "smtp-from"})...)
	a.declareMonitor(command)
	return command
}

func (a *app) schedulerConfig(db *store.Store, q queue.Queue, registry *metrics.Registry, log *zap.Logger) scheduler.Config {
	notifier := notify.New(notify.Config{Store: db, Languages: a.languages(), Keys: a.keys(), SMTP: a.smtp, From: a.smtpFrom, Log: log})
	return scheduler.Config{
		Store: db, Queue: q, Languages: a.languages(), Folder: dagbag.New(a.dags, db, log, a.formats()...), Retention: a.retention,
		Notifier: notifier, Metrics: registry.Scheduler(), Log: log,
	}
}

func (a *app) workerCommand() *cobra.Command {
	command := spec{
		use: "worker", short: "Run a cluster's tasks",
		long: "It needs only --db and --redis. The first SIGTERM or Ctrl-C drains it: it takes no new work, and ends once its\n" +
			"tasks and its sticky and pinned runs have. A second signal stops it, and its tasks run again elsewhere.",
		example: "tideway worker --slots 8 --queues default,gpu",
	}.command(a.work)
	a.declare(command.Flags(), slices.Concat(workerSettings, logSettings, keySettings, formatSettings, []string{"db-connections"})...)
	a.declareMonitor(command)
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
	return a.monitored(log, func(m *monitor) error { return a.runWorker(ctx, home, m, log) })
}

func (a *app) runWorker(ctx context.Context, home string, m *monitor, log *zap.Logger) error {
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
		a.openMonitor(m, db, log, false)
		config := a.workerConfig(db, q, log, home)
		config.Drain, config.Metrics = drain, m.registry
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
