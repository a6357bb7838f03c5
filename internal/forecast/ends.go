package forecast

import (
	"context"
	"sync"
	"time"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// End holds the time at which an open run is expected to end.
type End struct {
	At      time.Time
	Guessed bool
	Project models.ProjectName
}

// ends runs a short simulation, and returns the ends of the open runs that finish within it. It returns none while no
// scheduler or no worker is running.
func (f Forecaster) ends(ctx context.Context) (map[RunName]End, error) {
	const horizon, budget = 7 * 24 * time.Hour, 300 * time.Millisecond
	if host, err := f.Store.Cluster.ActiveScheduler(ctx); host == "" {
		return nil, err
	}
	facts, err := f.Store.Planner.Snapshot(ctx)
	if err != nil || len(facts.Runs) == 0 {
		return nil, err
	}
	s := newSimulation(f, Request{Horizon: horizon})
	if err := s.start(ctx, facts); err != nil || s.workers.assumed {
		return nil, err
	}
	open := s.runs[:len(facts.Runs):len(facts.Runs)]
	// Runs that are done are dropped from rest, so that each step need not check every open run again.
	rest := open
	err = s.play(ctx, budget, func() bool {
		for len(rest) > 0 && s.isSettled(rest[0]) {
			rest = rest[1:]
		}
		return len(rest) == 0
	})
	ends := make(map[RunName]End, len(open))
	for _, r := range open {
		if r.row.EndedAt != nil {
			ends[nameOf(&r.row)] = End{At: *r.row.EndedAt, Guessed: r.guessed, Project: s.projectOf(r.row.DagID)}
		}
	}
	return ends, err
}

// isSettled reports whether a run has ended, or is unlikely to end unless a person approves or unpauses it.
func (s *simulation) isSettled(r *run) bool {
	if r.row.State.Finished() || r.unanswered {
		return true
	}
	// A paused run can still end, if its last tasks are already running.
	cause := s.planner.ExplainRun(r.row.Key).Kind
	return (cause == plan.RunPaused || cause == plan.DagPaused) && r.attempts == 0
}

const (
	// A forecast of the ends is reused for endsMaxAge, or for endsRestFactor times as long as it took if that is longer.
	// This bounds the share of a core that pages which poll can use.
	endsMaxAge     = 5 * time.Second
	endsRestFactor = 10
	// endsWait is how long callers wait for a new forecast of the ends, counted from its start.
	endsWait    = time.Second
	endsTimeout = 30 * time.Second
)

// EndsCache shares one forecast of the ends of open runs between all callers. Its zero value is ready to use.
type EndsCache struct {
	mutex           sync.Mutex
	ends            map[RunName]End
	err             error
	madeAt, staleAt time.Time
	// pending is nil unless a forecast is under way. It ends when the forecast is finished, or after endsWait.
	pending context.Context
}

// Get returns the expected ends of the open runs of all projects, in a map that must not be changed. If a new forecast
// takes longer than endsWait, it returns the previous one.
func (c *EndsCache) Get(ctx context.Context, f Forecaster) (map[RunName]End, error) {
	if pending := c.refresh(ctx, f); pending != nil {
		select {
		case <-pending.Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.ends, c.err
}

// refresh starts a forecast if the last one is stale, and returns c.pending.
func (c *EndsCache) refresh(ctx context.Context, f Forecaster) context.Context {
	now := f.Store.Now()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.pending != nil || now.Before(c.staleAt) && !now.Before(c.madeAt) {
		return c.pending
	}
	// The forecast serves all callers, so it sees all projects and goes on if this caller gives up.
	f.Visible = func(models.ProjectName) bool { return true }
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endsTimeout)
	pending, done := context.WithTimeout(ctx, endsWait)
	c.pending, c.err = pending, nil
	go func() {
		defer cancel()
		defer done()
		began := time.Now()
		ends, err := f.ends(ctx)
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.ends, c.pending = ends, nil
		c.madeAt, c.staleAt = now, f.Store.Now().Add(max(endsMaxAge, endsRestFactor*time.Since(began)))
		if err != nil && ctx.Err() == nil {
			// The database has failed. The next caller tries again, since it may be back by then.
			c.err, c.staleAt = err, now
		}
	}()
	return pending
}
