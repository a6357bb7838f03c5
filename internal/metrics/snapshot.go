package metrics

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tideway-scheduler/tideway/models"
)

// maxLabelValues bounds the projects, pools or queues that one metric tells apart. The rest are summed as otherName.
const (
	maxLabelValues = 100
	otherLabel     = "(other)"
)

// Sample is a count for a name and a state, either of which may be empty. Those that have the same add up.
type Sample struct {
	Name, State string
	Count       int
}

// Snapshot are the figures that the database holds.
type Snapshot struct {
	// These are by project.
	Dags, Runs, Errors []Sample
	// Cluster is nil for one who may see only some projects.
	Cluster *Cluster
}

// Cluster holds the figures that belong to no project.
type Cluster struct {
	HasScheduler     bool
	Slots, SlotsUsed int
	// These are by state.
	Tasks, Workers, Notifications []Sample
	// These are by queue and by pool.
	Queued, PoolSlots, PoolSlotsUsed []Sample
}

// addSnapshot makes constant metrics of one reading.
func (r *Registry) addSnapshot(v *Snapshot) {
	// What there is none of reads 0, so that an alert on it can begin and end.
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
	r.addSamples("workers", "Workers, with those that have gone in the last days.", workers, "state")
	r.addSamples("slots", "Slots of the live workers.", []Sample{{Count: c.Slots}})
	r.addSamples("slots_used", "Attempts that run on a worker.", []Sample{{Count: c.SlotsUsed}})
	r.addSamples("open_tasks", "Unfinished tasks of open runs. Those in scheduled wait for a pool, a limit or a worker.", tasks, "state")
	r.addSamples("queue_depth", "Attempts that are offered to workers, and not yet taken.", c.Queued, "queue")
	r.addSamples("pool_slots", "Slots of the pools that have a limit.", c.PoolSlots, "pool")
	r.addSamples("pool_slots_used", "Slots of pools that are taken.", c.PoolSlotsUsed, "pool")
	r.addSamples("notifications", "Notifications that wait to be sent, or were given up.", c.Notifications, "state")
}

func zeros[State ~string](name string, states ...State) (tallies []Sample) {
	for _, state := range states {
		tallies = append(tallies, Sample{Name: name, State: string(state)})
	}
	return tallies
}

// addSamples adds a gauge. It fills the label "state" from the tallies' states, and any other from their names.
func (r *Registry) addSamples(name, help string, tallies []Sample, labels ...string) {
	gauge := promauto.With(r.registry).NewGaugeVec(prometheus.GaugeOpts{Name: r.fullName(name), Help: help}, labels)
	slices.SortFunc(tallies, func(a, b Sample) int { return cmp.Compare(a.Name, b.Name) })
	names := map[string]bool{}
	for _, tally := range tallies {
		if len(names) < maxLabelValues {
			names[tally.Name] = true
		} else if !names[tally.Name] {
			tally.Name = otherLabel
		}
		values := make([]string, len(labels))
		for i, label := range labels {
			values[i] = tally.Name
			if label == "state" {
				values[i] = tally.State
			}
		}
		gauge.WithLabelValues(values...).Add(float64(tally.Count))
	}
}
