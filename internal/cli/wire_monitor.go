package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/server"
	"github.com/tideway-scheduler/tideway/internal/store"
)

// declareMonitor gives a scheduler or a worker its --listen. That is not the setting of the same name, which a server
// on the same host may share its environment for.
func (a *app) declareMonitor(command *cobra.Command) {
	a.declare(command.Flags(), "metrics-listen")
	command.Flags().StringVar(&a.monitorFlag, "listen", "", "the same as --metrics-listen")
}

// monitor is how a scheduler or a worker is watched. Its zero value serves and counts nothing.
type monitor struct {
	registry *metrics.Registry
	*endpoint
}

// withMonitor runs a part, and listens for its probes and metrics from the start if an address was given.
func (a *app) withMonitor(log *zap.Logger, run func(*monitor) error) error {
	address := cmp.Or(a.monitorFlag, a.metricsListen)
	if address == "" {
		return run(&monitor{})
	}
	l, err := listenOn(address, nil, log)
	if err != nil {
		return fmt.Errorf("%w; check --listen (TIDEWAY_METRICS_LISTEN)", err)
	}
	defer l.stop()
	log.Info("listening", zap.Stringer("address", l.address))
	return run(&monitor{registry: metrics.New(), endpoint: l})
}

// openMonitor ends the start of a part. With vitals its metrics include the figures of the database.
func (a *app) openMonitor(m *monitor, db *store.Store, log *zap.Logger, vitals bool) {
	if m.registry == nil {
		return
	}
	o := a.newOps(db)
	served := server.Monitor{Metrics: m.registry, Log: log, Ready: func(ctx context.Context) error { return cmp.Or(o.Cluster.Ready(ctx), a.pingRedis(ctx)) }}
	if vitals {
		served.Snapshot = func(ctx context.Context) (*metrics.Snapshot, error) {
			return o.Cluster.Metrics(ops.WithActor(ctx, localActor()))
		}
	}
	m.Open(served.Handler())
}
