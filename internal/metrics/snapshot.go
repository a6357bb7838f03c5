package metrics

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tideway-scheduler/tideway/models"
)

// mostNames bounds the projects, pools or queues that one metric tells apart. The rest are summed as otherName.
const (
	mostNames = 100
	otherName = "(other)"
)

// Tally is a count for a name and a state, either of which may be empty. Those that have the same add up.
type Tally struct {
	Name, State string
	Count       int
}

// Vitals are the figures that the database holds.
type Vitals struct {
	// These are by project.
	Dags, Runs, Errors []Tally
	// Cluster is nil for one who may see only some projects.
	Cluster *Cluster
}

// Cluster holds the figures that belong to no project.
type Cluster struct {
	HasScheduler     bool
	Slots, SlotsUsed int
	// These are by state.
	Tasks, Workers, Notifications []Tally
	// These are by queue and by pool.
	Queued, PoolSlots, PoolSlotsUsed []Tally
}

// addVitals makes constant metrics of one reading.
func (r *Registry) addVitals(v *Vitals) {
	// What there is none of reads 0, so that an alert on it can begin and end.
	dags, runs, errs := slices.Clone(v.Dags), slices.Clone(v.Runs), slices.Clone(v.Errors)
	for _, some := range v.Dags {
		dags = append(dags, zeros(some.Name, "active", "paused", "locked", "missing")...)
		runs = append(runs, zeros(some.Name, slices.DeleteFunc(models.RunStates(), models.RunState.Finished)...)...)
		errs = append(errs, Tally{Name: some.Name})
	}
	r.tallies("dags", "DAGs.", dags, "project", "state")
	r.tallies("dag_errors", "Errors in the files of the DAG folder.", errs, "project")
	r.tallies("open_runs", "Runs that have yet to end.", runs, "project", "state")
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
	r.tallies("active_schedulers", "1 while a scheduler holds the lease.", []Tally{{Count: schedulers}})
	r.tallies("workers", "Workers, with those that have gone in the last days.", workers, "state")
	r.tallies("slots", "Slots of the live workers.", []Tally{{Count: c.Slots}})
	r.tallies("slots_used", "Attempts that run on a worker.", []Tally{{Count: c.SlotsUsed}})
	r.tallies("open_tasks", "Unfinished tasks of open runs. Those in scheduled wait for a pool, a limit or a worker.", tasks, "state")
	r.tallies("queue_depth", "Attempts that are offered to workers, and not yet taken.", c.Queued, "queue")
	r.tallies("pool_slots", "Slots of the pools that have a limit.", c.PoolSlots, "pool")
	r.tallies("pool_slots_used", "Slots of pools that are taken.", c.PoolSlotsUsed, "pool")
	r.tallies("notifications", "Notifications that wait to be sent, or were given up.", c.Notifications, "state")
}

func zeros[State ~string](name string, states ...State) (tallies []Tally) {
	for _, state := range states {
		tallies = append(tallies, Tally{Name: name, State: string(state)})
	}
	return tallies
}

// tallies adds a gauge. It fills the label "state" from the tallies' states, and any other from their names.
func (r *Registry) tallies(name, help string, tallies []Tally, labels ...string) {
	gauge := promauto.With(r.registry).NewGaugeVec(prometheus.GaugeOpts{Name: r.fullName(name), Help: help}, labels)
	slices.SortFunc(tallies, func(a, b Tally) int { return cmp.Compare(a.Name, b.Name) })
	names := map[string]bool{}
	for _, tally := range tallies {
		if len(names) < mostNames {
			names[tally.Name] = true
		} else if !names[tally.Name] {
			tally.Name = otherName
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
