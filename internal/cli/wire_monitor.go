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

// declareMonitor adds --metrics-listen and its synonym --listen to a scheduler or a worker. This --listen is a plain
// flag and not the setting, because TIDEWAY_LISTEN may be meant for a server on the same host.
func (a *app) declareMonitor(command *cobra.Command) {
	a.declare(command.Flags(), "metrics-listen")
	command.Flags().StringVar(&a.monitorFlag, "listen", "", "the same as --metrics-listen")
}

// monitor serves the probes and metrics of a scheduler or a worker. Its zero value serves and records nothing.
type monitor struct {
	registry *metrics.Registry
	*server.Endpoint
}

// withMonitor calls run with a monitor, which is already listening if an address was given.
func (a *app) withMonitor(log *zap.Logger, run func(*monitor) error) error {
	address := cmp.Or(a.monitorFlag, a.metricsListen)
	if address == "" {
		return run(&monitor{})
	}
	l, err := server.Listen(address, nil, log)
	if err != nil {
		return fmt.Errorf("%w; check --listen (TIDEWAY_METRICS_LISTEN)", err)
	}
	defer l.Close()
	a.endpoint = l
	log.Info("listening", zap.Stringer("address", l.Address))
	return run(&monitor{registry: metrics.New(), Endpoint: l})
}

// openMonitor starts answering /readyz and /metrics. With withSnapshot, /metrics includes counts from the database.
func (a *app) openMonitor(m *monitor, db *store.Store, probes server.Probes, log *zap.Logger, withSnapshot bool) {
	if m.registry == nil {
		return
	}
	o := a.newOps(db)
	served := server.Monitor{Metrics: m.registry, Log: log, Probes: probes}
	if withSnapshot {
		served.Snapshot = func(ctx context.Context) (*metrics.Snapshot, error) {
			return o.Cluster.Metrics(ops.WithActor(ctx, localActor()))
		}
	}
	m.Open(served.Handler())
}
