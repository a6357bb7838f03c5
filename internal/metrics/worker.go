package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tideway-scheduler/tideway/models"
)

// Worker holds the metrics of a worker.
type Worker struct {
	delay, duration prometheus.Observer
	results         *prometheus.CounterVec
}

// Worker registers a worker's metrics. used returns the number of slots that are in use.
func (r *Registry) Worker(slots int, used func() int) *Worker {
	if r == nil {
		return nil
	}
	r.gauge("worker_slots", "Slots of this worker.", func() int { return slots })
	r.gauge("worker_slots_used", "Slots of this worker that are taken.", used)
	return &Worker{
		delay:    r.histogram("worker_start_delay_seconds", "Time from the queueing of tasks to their start on this worker.", shortBuckets).WithLabelValues(),
		duration: r.histogram("worker_attempt_duration_seconds", "Time taken by this worker's attempts, checks and polls.", longBuckets).WithLabelValues(),
		results: counter(r, "worker_attempts_total", "Attempts, checks and polls, by the state that this worker left them in.",
			models.AttemptSuccess, models.AttemptFailed, models.AttemptSkipped, models.AttemptCancelled, models.AttemptLost, models.AttemptWaiting),
	}
}

// Handled records that the worker has finished with an attempt that it claimed.
func (w *Worker) Handled(claimed *models.Attempt, claimedAt time.Time, result models.AttemptState) {
	if w == nil {
		return
	}
	if claimed.Phase == models.PhaseRun || claimed.Phase == models.PhaseSubmit {
		w.delay.Observe(seconds(claimed.QueuedAt, claimedAt))
	}
	w.duration.Observe(time.Since(claimedAt).Seconds())
	w.results.WithLabelValues(string(result)).Inc()
}
