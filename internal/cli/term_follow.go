package cli

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/sleep"
)

const (
	// explainEvery is how often a run's waits are explained anew.
	explainEvery = 2 * time.Second
	// outageTolerance is how long a command that follows something outlasts a database or a server that does not answer.
	outageTolerance = 5 * time.Minute
)

// poll calls look until it is done: often at first, then less so, and never so often that it adds much load.
func (a *app) poll(ctx context.Context, look func() (done bool, err error)) error {
	const shortest, longest = 10 * time.Millisecond, 250 * time.Millisecond
	var answeredAt time.Time
	for began, failing := time.Now(), false; ; {
		asked := time.Now()
		done, err := look()
		failure, answered := errors.AsType[*api.Problem](err)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil && done:
			return nil
		case err == nil:
			answeredAt, failing = time.Now(), false
		case !answered || failure.Status < http.StatusInternalServerError || time.Since(answeredAt) > outageTolerance:
			return err
		case !failing:
			failing = true
			a.note("tideway: %v; trying again", err)
		}
		if !sleep.For(ctx, max(min(max(shortest, time.Since(began)/20), longest), min(5*time.Since(asked), 2*time.Second))) {
			return context.Cause(ctx)
		}
	}
}

// awaitRun follows a run to its end, and prints its summary. attend, if not nil, sees each state on the way.
func (a *app) awaitRun(ctx context.Context, c *client.Client, ref ops.RunRef, attend func(*ops.Progress, *screen) error) error {
	view := &progressView{screen: &screen{file: a.stderr, live: isTerminal(a.stderr)}, printed: map[string]bool{}}
	explainedAt := time.Now()
	err := a.poll(ctx, func() (bool, error) {
		explain := time.Since(explainedAt) >= explainEvery
		progress, err := client.Call(ctx, c, api.GetProgress, api.ProgressQuery{RunRef: ref, Explain: explain})
		if err != nil {
			view.clear()
			return false, err
		}
		// From here on "latest" must not come to mean another run.
		if ref = progress.Ref(); explain {
			explainedAt = time.Now()
			view.setWaits(&progress)
		}
		if attend != nil {
			err = attend(&progress, view.screen)
		}
		view.update(&progress)
		return progress.State.Finished(), err
	})
	if view.clear(); err != nil {
		return err
	}
	return a.summarize(ctx, c, ref)
}
