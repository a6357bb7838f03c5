package ops

import (
	"cmp"
	"context"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Metrics returns the figures of the projects on which the actor has the role metrics. An actor who has the role on all
// projects also gets the figures of the cluster.
func (o Cluster) Metrics(ctx context.Context) (*metrics.Snapshot, error) {
	if err := needAnywhere(ctx, models.RoleMetrics); err != nil {
		return nil, err
	}
	counts, err := o.store.Cluster.Counts(ctx)
	if err != nil {
		return nil, err
	}
	for i := range counts.Errors {
		counts.Errors[i].Name = string(dagbag.ProjectOf(counts.Errors[i].Name))
	}
	scope := ActorOf(ctx).Projects(models.RoleMetrics)
	byProject := func(rows []store.Count) []metrics.Sample {
		return samplesOf(slices.DeleteFunc(rows, func(row store.Count) bool { return !inScope(scope, models.ProjectName(row.Name)) }))
	}
	snapshot := &metrics.Snapshot{Dags: byProject(counts.Dags), Runs: byProject(counts.Runs), Errors: byProject(counts.Errors)}
	if scope == nil {
		snapshot.Cluster = &metrics.Cluster{Tasks: samplesOf(counts.Tasks)}
		err = o.measureCluster(ctx, snapshot.Cluster)
	}
	return snapshot, err
}

func samplesOf(rows []store.Count) []metrics.Sample {
	return mapRows(rows, func(row *store.Count) metrics.Sample { return metrics.Sample(*row) })
}

func (o Cluster) measureCluster(ctx context.Context, cluster *metrics.Cluster) error {
	status, statusErr := o.store.Cluster.SchedulerStatus(ctx)
	pools, poolsErr := o.store.Pools.List(ctx)
	workers, workersErr := o.store.Workers.List(ctx)
	attempts, attemptsErr := o.store.Attempts.Open(ctx)
	notifications, notificationsErr := o.store.Notifications.Count(ctx)
	for _, state := range []models.NotificationState{models.NotificationPending, models.NotificationFailed} {
		cluster.Notifications = append(cluster.Notifications, metrics.Sample{State: string(state), Count: notifications[state]})
	}
	cluster.HasScheduler, cluster.SchedulerFault = status.Host != "", status.Fault.Kind
	used := slotsUsed(attempts)
	for _, pool := range pools {
		cluster.PoolSlotsUsed = append(cluster.PoolSlotsUsed, metrics.Sample{Name: string(pool.Name), Count: used[pool.Name]})
		if pool.Slots != models.UnlimitedSlots {
			cluster.PoolSlots = append(cluster.PoolSlots, metrics.Sample{Name: string(pool.Name), Count: pool.Slots})
		}
	}
	for i := range workers {
		cluster.Workers = append(cluster.Workers, metrics.Sample{State: string(workers[i].State), Count: 1})
		if workers[i].State.Live() {
			cluster.Slots += workers[i].Slots
			for _, queue := range workers[i].Queues {
				cluster.Queued = append(cluster.Queued, metrics.Sample{Name: string(queue)})
			}
		}
	}
	for i := range attempts {
		switch a := &attempts[i]; {
		case a.State == models.AttemptRunning:
			cluster.SlotsUsed++
		case a.State == models.AttemptQueued && a.Queue.IsOwn():
			// Each worker has a private queue. They all share one label, or every new worker would add a series.
			cluster.Queued = append(cluster.Queued, metrics.Sample{Name: "@worker", Count: 1})
		case a.State == models.AttemptQueued:
			cluster.Queued = append(cluster.Queued, metrics.Sample{Name: string(a.Queue), Count: 1})
		}
	}
	return cmp.Or(statusErr, poolsErr, workersErr, attemptsErr, notificationsErr)
}
