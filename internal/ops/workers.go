package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type Workers struct {
	store    store.Workers
	attempts store.Attempts
}

type Worker struct {
	Name        models.WorkerName  `json:"name"`
	State       models.WorkerState `json:"state"`
	Drained     bool               `json:"drained" doc:"An operator has told it to take no new work"`
	Overload    string             `json:"overload,omitempty" doc:"Why it takes no task: what its host is short of, or the limit on memory or load that it is past"`
	Host        string             `json:"host"`
	Version     string             `json:"version"`
	Slots       int                `json:"slots"`
	Running     int                `json:"running"`
	Queues      []models.QueueName `json:"queues"`
	StartedAt   time.Time          `json:"started_at"`
	HeartbeatAt time.Time          `json:"heartbeat_at"`
}

// List returns the workers by name, including workers that have gone in the last days.
func (o Workers) List(ctx context.Context, paging Paging) (page Page[Worker], err error) {
	if err := needAnywhere(ctx, models.RoleRead); err != nil {
		return page, err
	}
	workers, err := o.all(ctx)
	if err != nil {
		return page, err
	}
	return paginate(&paging, workers, func(w *Worker) models.WorkerName { return w.Name })
}

func (o Workers) all(ctx context.Context) ([]Worker, error) {
	rows, rowsErr := o.store.List(ctx)
	attempts, err := o.attempts.Open(ctx)
	running := map[models.WorkerName]int{}
	for i := range attempts {
		if attempts[i].State == models.AttemptRunning {
			running[attempts[i].Worker]++
		}
	}
	return mapRows(rows, func(w *models.Worker) Worker {
		return Worker{
			Name: w.Name, State: w.State, Host: w.Host, Version: w.Version, Slots: w.Slots, Running: running[w.Name],
			Queues: w.Queues, Drained: w.Drained, Overload: w.Overload, StartedAt: w.StartedAt, HeartbeatAt: w.HeartbeatAt,
		}
	}), cmp.Or(rowsErr, err)
}

func (o Workers) find(ctx context.Context, name models.WorkerName) (Worker, error) {
	workers, err := o.all(ctx)
	if err != nil {
		return Worker{}, err
	}
	return findNamed(workers, "worker", name, func(w *Worker) models.WorkerName { return w.Name })
}

// SetDrained stops a worker from taking new work, or lets it take work again. This outlasts the worker's restarts.
func (o Workers) SetDrained(ctx context.Context, name models.WorkerName, drained bool) (Worker, error) {
	if err := needAdmin(ctx); err != nil {
		return Worker{}, err
	}
	worker, err := o.find(ctx, name)
	if err != nil {
		return Worker{}, err
	}
	event := auditEvent{action: "worker.resume", target: string(name)}
	if drained {
		event.action = "worker.drain"
	}
	if err := o.store.SetDrained(audited(ctx, event), name, drained); err != nil {
		return Worker{}, err
	}
	if worker.Drained = drained; drained && worker.State == models.WorkerActive {
		worker.State = models.WorkerDraining
	}
	return readBack(worker, func() (Worker, error) { return o.find(ctx, name) }), nil
}
