package ops

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tideway-scheduler/tideway/internal/forecast"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// endsShared is how long one forecast of the open runs serves all callers. One that was slow serves restShare
	// times as long as it took, which bounds the share of a core that they take.
	endsShared = 5 * time.Second
	restShare  = 10
	// endsPatience is how long after the start of such a forecast callers still wait for it.
	endsPatience = time.Second
	endsTimeout  = 30 * time.Second
)

// expectations holds the latest forecast of the ends of open runs.
type expectations struct {
	mutex sync.Mutex
	ends  map[forecast.RunName]forecast.End
	err   error
	// They serve from madeAt until staleAt.
	madeAt, staleAt time.Time
	// making is nil unless a forecast is under way. It is done when that is, or has taken too long to wait for.
	making context.Context
}

// ExpectedEnds fills in when those of the runs that are open are expected to end. It may leave that out, as for a run
// that is only seconds old, and never takes much over a second.
func (o Forecasts) ExpectedEnds(ctx context.Context, runs []Run) error {
	if !slices.ContainsFunc(runs, func(r Run) bool { return !r.State.Finished() }) {
		return nil
	}
	if err := NeedSomeone(ctx); err != nil {
		return err
	}
	if making := o.renewEnds(ctx); making != nil {
		select {
		case <-making.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	e, now := o.expected, o.store.Now()
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for i := range runs {
		run := &runs[i]
		if end, known := e.ends[forecast.RunName{DagID: run.DagID, RunID: run.RunID}]; known && !run.State.Finished() && mayRead(ctx, end.Project) {
			// A run that is still open does not end in the past.
			run.ExpectedEnd, run.ExpectedGuessed = new(slices.MaxFunc([]time.Time{end.At, now}, time.Time.Compare)), end.Guessed
		}
	}
	return e.err
}

// ExpectedEnd is ExpectedEnds for one run.
func (o Forecasts) ExpectedEnd(ctx context.Context, run *Run) error {
	runs := []Run{*run}
	err := o.ExpectedEnds(ctx, runs)
	*run = runs[0]
	return err
}

// renewEnds starts a forecast if one is due, and returns what to wait for, or nil.
func (o Forecasts) renewEnds(ctx context.Context) context.Context {
	e, now := o.expected, o.store.Now()
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.making != nil || now.Before(e.staleAt) && !now.Before(e.madeAt) {
		return e.making
	}
	// It serves all callers, so it outlasts this one.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endsTimeout)
	making, made := context.WithTimeout(ctx, endsPatience)
	e.making, e.err = making, nil
	go func() {
		defer cancel()
		defer made()
		began := time.Now()
		ends, err := forecast.Forecaster{Store: o.store, Languages: o.languages, Visible: func(models.ProjectName) bool { return true }}.Ends(ctx)
		e.mutex.Lock()
		defer e.mutex.Unlock()
		e.ends, e.making = ends, nil
		e.madeAt, e.staleAt = now, o.store.Now().Add(max(endsShared, restShare*time.Since(began)))
		if err != nil && ctx.Err() == nil {
			// The database has failed, and may be back for the next caller.
			e.err, e.staleAt = err, now
		}
	}()
	return making
}
