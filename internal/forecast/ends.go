package forecast

import (
	"context"
	"time"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// End is when an open run is expected to end.
type End struct {
	At      time.Time
	Guessed bool
	Project models.ProjectName
}

// Ends returns the ends of the open runs of all projects, as far as a short forecast reaches. It has none while no
// scheduler or no worker is running.
func (f Forecaster) Ends(ctx context.Context) (map[RunName]End, error) {
	const horizon, patience = 7 * 24 * time.Hour, 300 * time.Millisecond
	if host, err := f.Store.Cluster.ActiveScheduler(ctx); host == "" {
		return nil, err
	}
	facts, err := f.Store.Planner.Snapshot(ctx)
	if err != nil || len(facts.Runs) == 0 {
		return nil, err
	}
	w := newSimulation(f, Request{Horizon: horizon})
	if err := w.start(ctx, facts); err != nil || w.workers.assumed {
		return nil, err
	}
	open := w.runs[:len(facts.Runs):len(facts.Runs)]
	// Those that have ended are passed over for good, so the test costs nothing per step.
	rest := open
	err = w.play(ctx, patience, func() bool {
		for len(rest) > 0 && w.isSettled(rest[0]) {
			rest = rest[1:]
		}
		return len(rest) == 0
	})
	ends := make(map[RunName]End, len(open))
	for _, r := range open {
		if r.row.EndedAt != nil {
			ends[nameOf(&r.row)] = End{At: *r.row.EndedAt, Guessed: r.guessed, Project: w.projectOf(r.row.DagID)}
		}
	}
	return ends, err
}

// isSettled reports whether a run has ended, or is unlikely to without a person.
func (w *simulation) isSettled(r *run) bool {
	if r.row.State.Finished() || r.unanswered {
		return true
	}
	// A run that is held still ends if its last tasks are under way.
	cause := w.planner.ExplainRun(r.row.Key).Kind
	return (cause == plan.RunPaused || cause == plan.DagPaused) && r.attempts == 0
}
