package api

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

const runPath = dagPath + "/runs/{run_id}"

// ForRun is a request about a run.
type ForRun[Body any] struct {
	ops.RunRef
	Body Body
}

// ProgressQuery asks how far a run has come.
type ProgressQuery struct {
	ops.RunRef
	Explain bool `query:"explain" doc:"Also say what the run and its active tasks wait for"`
}

// The routes of runs.
var (
	ListRuns    = Route[ops.RunQuery, ops.Page[ops.Run]]{"list-runs", http.MethodGet, Prefix + "/runs", "List runs, the newest first"}
	GetRun      = Route[ops.RunRef, ops.RunDetail]{"get-run", http.MethodGet, runPath, "Describe a run"}
	GetProgress = Route[ProgressQuery, ops.Progress]{"get-progress", http.MethodGet, runPath + "/progress", "Say how far a run has come"}
	CancelRun   = Route[ops.RunRef, ops.RunDetail]{"cancel-run", http.MethodPost, runPath + "/cancel", "Cancel a run"}
	PauseRun    = Route[ops.RunRef, ops.RunDetail]{"pause-run", http.MethodPost, runPath + "/pause", "Pause a run"}
	ResumeRun   = Route[ops.RunRef, ops.RunDetail]{"resume-run", http.MethodPost, runPath + "/resume", "Resume a run"}
	RetryRun    = Route[ForRun[ops.Retry], ops.Rerun]{"retry-run", http.MethodPost, runPath + "/retry", "Run again what failed"}
)

func serveRuns(a *API, o *ops.Ops) {
	serve(a, ListRuns, func(ctx context.Context, in ops.RunQuery) (ops.Page[ops.Run], error) {
		page, err := o.Runs.List(ctx, in)
		if err != nil {
			return page, err
		}
		return page, o.Forecasts.ExpectedEnds(ctx, page.Items)
	})
	serve(a, GetRun, func(ctx context.Context, in ops.RunRef) (ops.RunDetail, error) {
		detail, err := o.Runs.Get(ctx, in)
		if err != nil {
			return detail, err
		}
		err = o.Forecasts.ExpectedEnd(ctx, &detail.Run)
		return detail, err
	})
	serve(a, GetProgress, func(ctx context.Context, in ProgressQuery) (ops.Progress, error) {
		return o.Runs.Progress(ctx, in.RunRef, in.Explain)
	})
	serve(a, CancelRun, o.Runs.Cancel)
	serve(a, PauseRun, o.Runs.Pause)
	serve(a, ResumeRun, o.Runs.Resume)
	serve(a, RetryRun, func(ctx context.Context, in ForRun[ops.Retry]) (ops.Rerun, error) {
		return o.Runs.Retry(ctx, in.RunRef, in.Body)
	})
}
