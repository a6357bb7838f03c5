// Package metrics exposes Prometheus metrics: counters and histograms of this process, and a Snapshot of the database
// that is read for each scrape. No label holds a DAG, a run or a task, so the number of series stays small.
package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const prefix = "tideway_"

// Histogram buckets, in seconds: shortBuckets for Tideway's own work, and longBuckets for tasks and runs.
var (
	shortBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 300}
	longBuckets  = []float64{.1, 1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 14400, 43200, 86400}
)

// Registry holds the metrics of one process. A nil Registry is valid and records nothing, and so do the nil Requests,
// Scheduler and Worker that it returns.
type Registry struct{ registry *prometheus.Registry }

// New returns a Registry with the metrics of the Go runtime and of the process.
func New() *Registry {
	r := &Registry{prometheus.NewRegistry()}
	r.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return r
}

// Serve writes the process's metrics and the snapshot, which may be nil. A snapshot without Cluster is for a user who
// may see only some projects, so the process's metrics are then left out.
func (r *Registry) Serve(w http.ResponseWriter, request *http.Request, snapshot *Snapshot) {
	var all prometheus.Gatherers
	if snapshot != nil {
		reading := &Registry{prometheus.NewRegistry()}
		reading.addSnapshot(snapshot)
		all = append(all, reading.registry)
	}
	if r != nil && (snapshot == nil || snapshot.Cluster != nil) {
		all = append(all, r.registry)
	}
	// Compression is off, because a gzip writer would take more memory than all the metrics together.
	promhttp.HandlerFor(all, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(w, request)
}

func (r *Registry) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return promauto.With(r.registry).NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
}

// counter creates a series for each state up front. Otherwise Prometheus would miss the first increase of each.
func counter[State ~string](r *Registry, name, help string, states ...State) *prometheus.CounterVec {
	vec := promauto.With(r.registry).NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, []string{"state"})
	for _, state := range states {
		vec.WithLabelValues(string(state))
	}
	return vec
}

func (r *Registry) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(r.registry).NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, labels)
}

func seconds(from, to time.Time) float64 { return max(0, to.Sub(from).Seconds()) }

type Requests struct{ duration *prometheus.HistogramVec }

func (r *Registry) Requests() *Requests {
	if r == nil {
		return nil
	}
	return &Requests{r.histogram("http_request_duration_seconds", "Time taken to answer requests.", shortBuckets, "code")}
}

func (r *Requests) Observe(status int, took time.Duration) {
	if r != nil {
		r.duration.WithLabelValues(strconv.Itoa(status)).Observe(took.Seconds())
	}
}
