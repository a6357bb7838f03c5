package metrics

import (
	"cmp"
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// maxLabelValues caps the projects, pools or queues that one metric tells apart. The rest are summed as otherLabel.
const (
	maxLabelValues = 100
	otherLabel     = "(other)"
)

// Sample is a count for a name and a state, either of which may be empty. Samples with equal labels are summed.
type Sample struct {
	Name, State string
	Count       int
}

// Snapshot holds the counts that were read from the database for one scrape.
type Snapshot struct {
	// In Dags, Runs and Errors, each sample's Name is a project.
	Dags, Runs, Errors []Sample
	// Cluster is nil if the user may see only some projects.
	Cluster *Cluster
}

// Cluster holds the figures that belong to no project.
type Cluster struct {
	HasScheduler     bool
	SchedulerFault   models.SchedulerFaultKind
	Slots, SlotsUsed int
	// The samples of Tasks, Workers and Notifications have only a state.
	Tasks, Workers, Notifications []Sample
	// A sample's Name is a queue in Queued, and a pool in PoolSlots and PoolSlotsUsed.
	Queued, PoolSlots, PoolSlotsUsed []Sample
}

func (r *Registry) addSnapshot(v *Snapshot) {
	// Every state gets a series even if its count is 0, so that an alert on it can fire and resolve.
	dags, runs, errs := slices.Clone(v.Dags), slices.Clone(v.Runs), slices.Clone(v.Errors)
	for _, some := range v.Dags {
		dags = append(dags, zeros(some.Name, "active", "paused", "locked", "missing")...)
		runs = append(runs, zeros(some.Name, slices.DeleteFunc(models.RunStates(), models.RunState.Finished)...)...)
		errs = append(errs, Sample{Name: some.Name})
	}
	r.addSamples("dags", "DAGs.", dags, "project", "state")
	r.addSamples("dag_errors", "Errors in the files of the DAG folder.", errs, "project")
	r.addSamples("open_runs", "Runs that have yet to end.", runs, "project", "state")
	c := v.Cluster
	if c == nil {
		return
	}
	schedulers := 0
	if c.HasScheduler {
		schedulers = 1
	}
	workers := append(zeros("", models.WorkerActive, models.WorkerDraining, models.WorkerOverloaded, models.WorkerStopped, models.WorkerLost), c.Workers...)
	tasks := append(zeros("", slices.DeleteFunc(models.TaskStates(), models.TaskState.Finished)...), c.Tasks...)
	r.addSamples("active_schedulers", "1 while a scheduler holds the lease.", []Sample{{Count: schedulers}})
	faults := zeros("", models.SchedulerStuck, models.SchedulerFailing, models.SchedulerQueueDown, models.SchedulerFolderDown)
	if c.SchedulerFault != "" {
		faults = append(faults, Sample{State: string(c.SchedulerFault), Count: 1})
	}
	r.addSamples("scheduler_fault", "1 while the scheduler is stuck or failing, or cannot use the queue or the DAG folder.", faults, "state")
	r.addSamples("workers", "Workers, with those that have gone in the last days.", workers, "state")
	r.addSamples("slots", "Slots of the live workers.", []Sample{{Count: c.Slots}})
	r.addSamples("slots_used", "Attempts that run on a worker.", []Sample{{Count: c.SlotsUsed}})
	r.addSamples("open_tasks", "Unfinished tasks of open runs. Those in scheduled wait for a pool, a limit or a worker.", tasks, "state")
	r.addSamples("queue_depth", "Attempts that are offered to workers, and not yet taken.", c.Queued, "queue")
	r.addSamples("pool_slots", "Slots of the pools that have a limit.", c.PoolSlots, "pool")
	r.addSamples("pool_slots_used", "Slots of pools that are taken.", c.PoolSlotsUsed, "pool")
	r.addSamples("notifications", "Notifications that wait to be sent, or were given up.", c.Notifications, "state")
}

func zeros[State ~string](name string, states ...State) (samples []Sample) {
	for _, state := range states {
		samples = append(samples, Sample{Name: name, State: string(state)})
	}
	return samples
}

// addSamples adds a gauge. The label "state" is filled from each sample's State, and any other label from its Name.
func (r *Registry) addSamples(name, help string, samples []Sample, labels ...string) {
	gauge := r.gauge(name, help, labels...)
	slices.SortFunc(samples, func(a, b Sample) int { return cmp.Compare(a.Name, b.Name) })
	names := map[string]bool{}
	for _, sample := range samples {
		if len(names) < maxLabelValues {
			names[sample.Name] = true
		} else if !names[sample.Name] {
			sample.Name = otherLabel
		}
		values := make([]string, len(labels))
		for i, label := range labels {
			values[i] = sample.Name
			if label == "state" {
				values[i] = sample.State
			}
		}
		gauge.WithLabelValues(values...).Add(float64(sample.Count))
	}
}
