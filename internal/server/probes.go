package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/metrics"
)

const probeTimeout = 3 * time.Second

// serveProbes answers for liveness, which takes only that the process runs, and for readiness.
func serveProbes(mux *http.ServeMux, ready func(context.Context) error, log *zap.Logger) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		if err := ready(ctx); err != nil {
			// The cause names hosts and users, and anyone may ask.
			log.Warn("not ready", zap.Error(err))
			api.NewProblem(http.StatusServiceUnavailable, "not ready: the log says why").Write(w)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

// Monitor is what a scheduler or a worker serves. It asks nobody to sign in.
type Monitor struct {
	Ready   func(context.Context) error
	Metrics *metrics.Registry
	// Vitals is nil where the figures of the database are not wanted.
	Vitals func(context.Context) (*metrics.Snapshot, error)
	Log    *zap.Logger
}

// Handler returns the handler of the probes and of /metrics.
func (m Monitor) Handler() http.Handler {
	mux := http.NewServeMux()
	serveProbes(mux, m.Ready, m.Log)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		var vitals *metrics.Snapshot
		if m.Vitals != nil {
			ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
			defer cancel()
			// The process's own figures are wanted most while the database is down.
			if read, err := m.Vitals(ctx); err == nil {
				vitals = read
			}
		}
		out := newTimeoutWriter(w)
		defer out.finish()
		m.Metrics.Serve(out, r, vitals)
	})
	return mux
}
