package api

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

const runPath = dagPath + "/runs/{run_id}"

type ForRun[Body any] struct {
	ops.RunRef
	Body Body
}

type ProgressQuery struct {
	ops.RunRef
	Explain bool `query:"explain" doc:"Also say what the run and its active tasks wait for"`
}

var (
	TriggerDag  = Route[ForDag[ops.Trigger], ops.Triggered]{"trigger-dag", http.MethodPost, dagPath + "/runs", "Start a manual run"}
	ListRuns    = Route[ops.RunQuery, ops.Page[ops.Run]]{"list-runs", http.MethodGet, Prefix + "/runs", "List runs, the newest first"}
	GetRun      = Route[ops.RunRef, ops.RunDetail]{"get-run", http.MethodGet, runPath, "Describe a run"}
	GetProgress = Route[ProgressQuery, ops.Progress]{"get-progress", http.MethodGet, runPath + "/progress", "Say how far a run has come"}
	CancelRun   = Route[ops.RunRef, ops.RunDetail]{"cancel-run", http.MethodPost, runPath + "/cancel", "Cancel a run"}
	PauseRun    = Route[ops.RunRef, ops.RunDetail]{"pause-run", http.MethodPost, runPath + "/pause", "Pause a run"}
	ResumeRun   = Route[ops.RunRef, ops.RunDetail]{"resume-run", http.MethodPost, runPath + "/resume", "Resume a run"}
	RetryRun    = Route[ForRun[ops.Retry], ops.Rerun]{"retry-run", http.MethodPost, runPath + "/retry", "Run again what failed"}
)

func serveRuns(a *API, runs ops.Runs, forecasts ops.Forecasts) {
	serve(a, TriggerDag, withDagAndBody(runs.Trigger))
	serve(a, ListRuns, func(ctx context.Context, in ops.RunQuery) (ops.Page[ops.Run], error) {
		page, err := runs.List(ctx, in)
		if err != nil {
			return page, err
		}
		return page, forecasts.ExpectedEnds(ctx, page.Items)
	})
	serve(a, GetRun, func(ctx context.Context, in ops.RunRef) (ops.RunDetail, error) {
		detail, err := runs.Get(ctx, in)
		if err != nil {
			return detail, err
		}
		err = forecasts.ExpectedEnd(ctx, &detail.Run)
		return detail, err
	})
	serve(a, GetProgress, func(ctx context.Context, in ProgressQuery) (ops.Progress, error) {
		return runs.Progress(ctx, in.RunRef, in.Explain)
	})
	serve(a, CancelRun, runs.Cancel)
	serve(a, PauseRun, runs.Pause)
	serve(a, ResumeRun, runs.Resume)
	serve(a, RetryRun, func(ctx context.Context, in ForRun[ops.Retry]) (ops.Rerun, error) {
		return runs.Retry(ctx, in.RunRef, in.Body)
	})
}
