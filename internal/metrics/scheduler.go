package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Scheduler holds the metrics of the active scheduler.
type Scheduler struct {
	pass, delay, runDuration, taskDuration prometheus.Observer
	runs, tasks                            *prometheus.CounterVec
}

func (r *Registry) Scheduler() *Scheduler {
	if r == nil {
		return nil
	}
	return &Scheduler{
		pass:         r.histogram("scheduler_pass_duration_seconds", "Time taken by the scheduler's passes.", shortBuckets).WithLabelValues(),
		delay:        r.histogram("scheduling_delay_seconds", "Time from a tick to the creation of its run.", shortBuckets).WithLabelValues(),
		runDuration:  r.histogram("run_duration_seconds", "Time from the start of runs to their end.", longBuckets).WithLabelValues(),
		taskDuration: r.histogram("task_duration_seconds", "Time from the start of tasks to their end, with their retries.", longBuckets).WithLabelValues(),
		runs:         counter(r, "run_results_total", "Runs that the scheduler has ended.", models.RunSuccess, models.RunFailed, models.RunCancelled),
		tasks: counter(r, "task_results_total", "Tasks that the scheduler has ended.",
			models.TaskSuccess, models.TaskFailed, models.TaskSkipped, models.TaskUpstreamFailed, models.TaskCancelled),
	}
}

// Passed records one scheduler pass. outcome holds the rows that the store returned after applying the plan.
func (s *Scheduler) Passed(p *plan.Plan, outcome *plan.Facts, took time.Duration) {
	if s == nil {
		return
	}
	s.pass.Observe(took.Seconds())
	// outcome lists the runs that the store has created, and the runs whose plan it rejected as stale. The results of a
	// rejected plan did not take effect, so they must not be counted.
	since := map[models.DagID]time.Time{}
	for i := range p.Dags {
		since[p.Dags[i].Dag.ID] = p.Dags[i].Dag.ScheduledSince
	}
	returned := map[models.RunKey]bool{}
	for _, key := range outcome.GoneRuns {
		returned[key] = true
	}
	for i := range outcome.Runs {
		run := &outcome.Runs[i].Run
		// Skip catch-up ticks from before ScheduledSince, since their delay is not the scheduler's fault.
		from, planned := since[run.DagID]
		returned[run.Key] = true
		if planned && run.Kind == models.ScheduledRun && run.Revision == 0 && from.Before(run.IntervalEnd) {
			s.delay.Observe(seconds(run.IntervalEnd, run.CreatedAt))
		}
	}
	for i := range p.Runs {
		if !returned[p.Runs[i].Run.Key] {
			s.countResults(&p.Runs[i])
		}
	}
}

func (s *Scheduler) countResults(p *plan.RunPlan) {
	ended := func(results *prometheus.CounterVec, state string, duration prometheus.Observer, start, end *time.Time) {
		results.WithLabelValues(state).Inc()
		if start != nil && end != nil {
			duration.Observe(seconds(*start, *end))
		}
	}
	if run := &p.Run; run.State.Finished() {
		ended(s.runs, string(run.State), s.runDuration, run.StartedAt, run.EndedAt)
	}
	for i := range p.Instances {
		// Count the items of a mapped task, and not also the row that stands for the whole task.
		if row := &p.Instances[i]; row.State.Finished() && row.Items == 0 {
			ended(s.tasks, string(row.State), s.taskDuration, row.StartedAt, row.EndedAt)
		}
	}
}
