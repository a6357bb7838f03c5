package cli

import (
	"cmp"
	"context"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/tideway-scheduler/tideway/internal/metrics"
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
	}.command(a.runStandalone)
	a.declare(command.Flags(), slices.Concat(workerSettings, serverSettings, logSettings, keySettings, formatSettings, []string{"retention"})...)
	return command
}

func (a *app) runStandalone(ctx context.Context, _ []string) error {
	if err := a.checkWorkerSettings(); err != nil {
		return err
	}
	home, err := a.homeDir()
	if err != nil {
		return err
	}
	log := a.newLogger(a.logLevel)
	a.prepareToConfine("standalone", home, log)
	ctx, drain, release := onSignals(ctx, syscall.SIGTERM)
	defer release()
	h, err := a.startHTTP(log, !a.all.Changed("listen"))
	if err != nil {
		return err
	}
	defer h.close()
	worker.RemoveDeadWorkspaces(home)
	a.awaitBackends(ctx, home, log)
	return a.withBackends(ctx, log, migrate, func(db *store.Store, q queue.Queue) error {
		// Stop HTTP before the database closes, since requests in progress still use it.
		defer h.close()
		registry := metrics.New()
		config, scheduling := a.workerConfig(db, q, registry, log, home), a.schedulerConfig(db, q, registry, log)
		h.probes = a.probes(db, q, scheduling.Health, config.Status)
		if err := a.openServer(ctx, h, db, registry, log); err != nil {
			return unlessInterrupted(ctx, err)
		}
		config.Drain, config.Runner = drain, a.confinedRunner(home, log)
		return runTogether(ctx, config, scheduling)
	})
}

// runTogether runs a worker until ctx ends or it has drained. The scheduler runs until the worker has returned.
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
		if err := cmp.Or(a.requireCluster("scheduler"), a.keys().Check()); err != nil {
			return err
		}
		ctx, _, release := onSignals(ctx)
		defer release()
		log := a.newLogger(a.logLevel)
		hideProcess("scheduler", log)
		return a.withMonitor(log, func(m *monitor) error {
			return a.withBackends(ctx, log, migrate, func(db *store.Store, q queue.Queue) error {
				config := a.schedulerConfig(db, q, m.registry, log)
				a.openMonitor(m, db, a.probes(db, q, config.Health, nil), log, true)
				return scheduler.Run(ctx, config)
			})
		})
	})
	a.declare(command.Flags(), slices.Concat(logSettings, keySettings, formatSettings, []string{"retention", "smtp", "smtp-from"})...)
	a.declareMonitor(command)
	return command
}

func (a *app) workerCommand() *cobra.Command {
	command := spec{
		use: "worker", short: "Run a cluster's tasks",
		long: "It needs only --db and --redis. The first SIGTERM or Ctrl-C drains it: it takes no new work, and ends once its\n" +
			"tasks and its sticky and pinned runs have. A second signal stops it, and its tasks run again elsewhere.",
		example: "tideway worker --slots 8 --queues default,gpu",
	}.command(a.runWorker)
	a.declare(command.Flags(), slices.Concat(workerSettings, logSettings, keySettings, formatSettings, []string{"db-connections"})...)
	a.declareMonitor(command)
	return command
}

func (a *app) runWorker(ctx context.Context, _ []string) error {
	if err := cmp.Or(a.checkWorkerSettings(), a.requireCluster("worker")); err != nil {
		return err
	}
	home, err := a.homeDir()
	if err != nil {
		return err
	}
	a.poolSize = a.connections
	log := a.newLogger(a.logLevel)
	a.prepareToConfine("worker", home, log)
	return a.withMonitor(log, func(m *monitor) error { return a.connectAndWork(ctx, home, m, log) })
}

func (a *app) connectAndWork(ctx context.Context, home string, m *monitor, log *zap.Logger) error {
	ctx, drain, release := onSignals(ctx, syscall.SIGTERM, syscall.SIGINT)
	defer release()
	// A worker that is still connecting has nothing to drain, so the signal that would drain it interrupts it.
	connecting := interruptOn(ctx, drain)
	a.awaitBackends(connecting, home, log)
	return a.withBackends(connecting, log, a.awaitSchema, func(db *store.Store, q queue.Queue) error {
		if connecting.Err() != nil {
			return nil //nolint:nilerr // A stop that was asked for is no failure.
		}
		config := a.workerConfig(db, q, m.registry, log, home)
		a.openMonitor(m, db, a.probes(db, q, nil, config.Status), log, false)
		config.Drain, config.Runner = drain, a.confinedRunner(home, log)
		return worker.Run(ctx, config)
	})
}

func (a *app) serverCommand() *cobra.Command {
	command := spec{
		use: "server", short: "Serve the web pages and the REST API",
		long: "It needs only --db. Start any number. The first start creates the user admin, and prints a link that signs them in.\n" +
			"Workers learn its address from the database, for the callbacks of external jobs and the links in notifications.",
		example: "tideway server --listen :8443 --tls-cert cert.pem --tls-key key.pem --base-url https://tideway.example.com:8443",
	}.command(func(ctx context.Context, _ []string) error {
		ctx, _, release := onSignals(ctx)
		defer release()
		log := a.newLogger(a.logLevel)
		hideProcess("server", log)
		h, err := a.startHTTP(log, false)
		if err != nil {
			return err
		}
		defer h.close()
		db, err := a.openStore(ctx)
		if err != nil {
			return unlessInterrupted(ctx, err)
		}
		defer db.Close()
		// Stop HTTP before the database closes, since requests in progress still use it.
		defer h.close()
		if err = a.awaitSchema(ctx, db, log); err == nil {
			err = a.openServer(ctx, h, db, metrics.New(), log)
		}
		if err == nil {
			<-ctx.Done()
		}
		return unlessInterrupted(ctx, err)
	})
	a.declare(command.Flags(), slices.Concat(serverSettings, logSettings, keySettings, formatSettings)...)
	return command
}
