package cli

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/server"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/scheduler"
)

// probes returns the probes of a process that runs a scheduler, a worker or both. active is nil if it has no scheduler.
func (a *app) probes(db *store.Store, q queue.Queue, active *scheduler.Health) server.Probes {
	// The backends come first, since their faults cause those of the scheduler and the worker.
	checks := []func(context.Context) error{a.newOps(db).Cluster.Ready, q.Check}
	var probes server.Probes
	if active != nil {
		probes.Alive = active.Alive
		checks = append(checks, func(context.Context) error { return active.Ready() })
	}
	probes.Ready = func(ctx context.Context) error {
		for _, check := range checks {
			if err := check(ctx); err != nil {
				return err
			}
		}
		return nil
	}
	return probes
}
