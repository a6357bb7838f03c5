package why

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Outages returns the faults that hold up every DAG: of the database, of the scheduler, or of all workers. They go first
// in an answer, since nothing else can happen until they are mended.
func (e Explainer) Outages(ctx context.Context) ([]Reason, error) {
	if err := e.Store.Cluster.Check(ctx); err != nil {
		// No lease can be renewed then, so whatever the database says of schedulers and workers would mislead.
		return []Reason{{Text: store.Outage(err).Cause}}, nil
	}
	reasons, schedulerErr := e.schedulerFault(ctx)
	workers, err := e.Store.Workers.List(ctx)
	if !slices.ContainsFunc(workers, takesTasks) {
		reasons = append(reasons, steppedAside(workers)...)
	}
	return reasons, cmp.Or(schedulerErr, err)
}

// Cluster says whether the installation as a whole can run tasks, and what is wrong with its parts.
func (e Explainer) Cluster(ctx context.Context) (Answer, error) {
	const cannot = "Tideway cannot do all of its work"
	reasons, outagesErr := e.Outages(ctx)
	workers, err := e.Store.Workers.List(ctx)
	if err := cmp.Or(outagesErr, err); err != nil {
		return Answer{}, err
	}
	working := slices.DeleteFunc(slices.Clone(workers), func(w models.Worker) bool { return !takesTasks(w) })
	switch aside := steppedAside(workers); {
	case len(working) > 0 && len(reasons) == 0:
		return summarise("Tideway is working, with a scheduler and "+dag.Count(len(working), "worker"), aside), nil
	case len(working) > 0:
		return summarise(cannot, append(reasons, aside...)), nil
	case len(aside) == 0 && len(reasons) == 0:
		return summarise(cannot, []Reason{{Text: "no worker takes tasks", Remedy: "start `tideway worker`, or see `tideway workers list`"}}), nil
	default:
		return summarise(cannot, reasons), nil
	}
}

func (e Explainer) schedulerFault(ctx context.Context) ([]Reason, error) {
	status, err := e.Store.Cluster.SchedulerStatus(ctx)
	if status.Fault.Kind != "" {
		return []Reason{{Text: status.Fault.Cause}}, nil
	}
	if status.Host != "" || err != nil {
		return nil, err
	}
	return []Reason{{Text: "no scheduler is running", Remedy: "start `tideway standalone`, or `tideway scheduler`, on this database", noScheduler: true}}, nil
}

// IsNoScheduler reports whether the reason is that no scheduler is running.
func IsNoScheduler(r Reason) bool { return r.noScheduler }

func takesTasks(w models.Worker) bool { return w.State == models.WorkerActive }

// steppedAside returns a reason for each cause for which workers take no task.
func steppedAside(workers []models.Worker) (reasons []Reason) {
	var causes []string
	names := map[string][]models.WorkerName{}
	for i := range workers {
		if w := &workers[i]; w.State == models.WorkerOverloaded {
			if names[w.Overload] = append(names[w.Overload], w.Name); len(names[w.Overload]) == 1 {
				causes = append(causes, w.Overload)
			}
		}
	}
	for _, cause := range causes {
		who := "worker %s takes no task: %s"
		if len(names[cause]) > 1 {
			who = "workers %s take no task: %s"
		}
		reasons = append(reasons, Reason{Text: fmt.Sprintf(who, firstFew(names[cause]), cause)})
	}
	return reasons
}
