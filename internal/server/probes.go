package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/outage"
)

const probeTimeout = 3 * time.Second

// Probes are the checks behind /healthz and /readyz. An *outage.Error gives the response its cause.
type Probes struct {
	// Alive fails if the process should be restarted. Nil means that it never should.
	Alive func() error
	// Ready fails if the process cannot do its work.
	Ready func(context.Context) error
}

func (p Probes) serve(mux *http.ServeMux, log *zap.Logger) {
	answer := func(w http.ResponseWriter, verdict string, err error) {
		if err == nil {
			fmt.Fprintln(w, "ok")
			return
		}
		log.Warn(verdict, zap.Error(err))
		writeUnavailable(w, verdict, err)
	}
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		var err error
		if p.Alive != nil {
			err = p.Alive()
		}
		answer(w, "not healthy", err)
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		answer(w, "not ready", p.Ready(ctx))
	})
}

// writeUnavailable answers with 503. The probes need no sign-in and an error may name hosts, users and paths, so only
// the cause of an *outage.Error is shown.
func writeUnavailable(w http.ResponseWriter, verdict string, err error) {
	cause := "the log says why"
	if known, ok := errors.AsType[*outage.Error](err); ok {
		cause = known.Cause
	}
	api.NewProblem(http.StatusServiceUnavailable, "%s: %s", verdict, cause).Write(w)
}

// Monitor serves the probes and /metrics of a scheduler or a worker, without sign-in.
type Monitor struct {
	Probes  Probes
	Metrics *metrics.Registry
	// Snapshot reads the database's metrics. It is nil for a worker, which reports only its own.
	Snapshot func(context.Context) (*metrics.Snapshot, error)
	Log      *zap.Logger
}

func (m Monitor) Handler() http.Handler {
	mux := http.NewServeMux()
	m.Probes.serve(mux, m.Log)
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
