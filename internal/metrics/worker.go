package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tideway-scheduler/tideway/models"
)

type Worker struct {
	used            prometheus.Gauge
	delay, duration prometheus.Observer
	results         *prometheus.CounterVec
}

func (r *Registry) Worker(slots int) *Worker {
	if r == nil {
		return nil
	}
	r.gauge("worker_slots", "Slots of this worker.").WithLabelValues().Set(float64(slots))
	return &Worker{
		used:     r.gauge("worker_slots_used", "Slots of this worker that are taken.").WithLabelValues(),
		delay:    r.histogram("worker_start_delay_seconds", "Time from the queueing of tasks to their start on this worker.", shortBuckets).WithLabelValues(),
		duration: r.histogram("worker_attempt_duration_seconds", "Time taken by this worker's attempts, checks and polls.", longBuckets).WithLabelValues(),
		results: counter(r, "worker_attempts_total", "Attempts, checks and polls, by the state that this worker left them in.",
			models.AttemptSuccess, models.AttemptFailed, models.AttemptSkipped, models.AttemptCancelled, models.AttemptLost, models.AttemptWaiting),
	}
}

// Occupy changes the number of slots in use. A negative number frees slots.
func (w *Worker) Occupy(slots int) {
	if w != nil {
		w.used.Add(float64(slots))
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
