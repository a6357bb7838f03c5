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

// serveProbes adds /healthz, which succeeds while the process runs, and /readyz, which succeeds if ready does.
func serveProbes(mux *http.ServeMux, ready func(context.Context) error, log *zap.Logger) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		if err := ready(ctx); err != nil {
			// The error may name hosts and users, and the probe needs no sign-in, so the error is only logged.
			log.Warn("not ready", zap.Error(err))
			api.NewProblem(http.StatusServiceUnavailable, "not ready: the log says why").Write(w)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

// Monitor serves the probes and /metrics of a scheduler or a worker, without sign-in.
type Monitor struct {
	Ready   func(context.Context) error
	Metrics *metrics.Registry
	// Snapshot reads the database's metrics. It is nil for a worker, which reports only its own.
	Snapshot func(context.Context) (*metrics.Snapshot, error)
	Log      *zap.Logger
}

func (m Monitor) Handler() http.Handler {
	mux := http.NewServeMux()
	serveProbes(mux, m.Ready, m.Log)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		var snapshot *metrics.Snapshot
		if m.Snapshot != nil {
			ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
			defer cancel()
			// If the database is down, still serve the process's own metrics, which are needed most then.
			if read, err := m.Snapshot(ctx); err == nil {
				snapshot = read
			}
		}
		out := newTimeoutWriter(w)
		defer out.finish()
		m.Metrics.Serve(out, r, snapshot)
	})
	return mux
}
