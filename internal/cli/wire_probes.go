package cli

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/server"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/scheduler"
	"github.com/tideway-scheduler/tideway/worker"
)

// probes returns the probes of a process that runs a scheduler, a worker or both. scheduling is nil without a
// scheduler, and working is nil without a worker.
func (a *app) probes(db *store.Store, q queue.Queue, scheduling *scheduler.Health, working *worker.Status) server.Probes {
	// The backends come first, since their faults cause those of the scheduler and the worker.
	checks := []func(context.Context) error{a.newOps(db).Cluster.Ready, q.Check}
	var probes server.Probes
	if working != nil {
		checks = append(checks, func(context.Context) error { return working.Check() })
	}
	if scheduling != nil {
		probes.Alive = scheduling.Alive
		checks = append(checks, func(context.Context) error { return scheduling.Ready() })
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
