// Package api offers the operations of package ops over HTTP. It has no rules of its own.
package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// maxBody bounds a request, which may hold a parameter with a long list.
const maxBody = 16 << 20

// New returns the handler of every route. It signs nobody in: the actor comes with the request's context.
func New(o *ops.Ops, version string) http.Handler {
	mux := http.NewServeMux()
	config := huma.DefaultConfig("Tideway", version)
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = Prefix+"/openapi", "", "", nil
	api := humago.New(mux, config)
	serveDags(api, o)
	serveRuns(api, o)
	serveTasks(api, o)
	serveBackfills(api, o)
	serveSettings(api, o)
	serveWorkers(api, o)
	return mux
}

type response[Body any] struct{ Body Body }

func serve[In, Out any](api huma.API, route Route[In, Out], handle func(context.Context, In) (Out, error)) {
	operation := huma.Operation{OperationID: route.ID, Method: route.Method, Path: route.Path, Summary: route.Summary, MaxBodyBytes: maxBody}
	huma.Register(api, operation, func(ctx context.Context, in *In) (*response[Out], error) {
		out, err := handle(ctx, *in)
		if err != nil {
			return nil, huma.NewError(statusOf(err), err.Error())
		}
		return &response[Out]{Body: out}, nil
	})
}

func statusOf(err error) int {
	refused, ok := errors.AsType[*ops.Error](err)
	if !ok {
		return http.StatusInternalServerError
	}
	return map[ops.Refusal]int{
		ops.NotFound: http.StatusNotFound, ops.Invalid: http.StatusUnprocessableEntity,
		ops.Conflict: http.StatusConflict, ops.Forbidden: http.StatusForbidden,
	}[refused.Refusal]
}

func serveDags(api huma.API, o *ops.Ops) {
	serve(api, ListDags, func(ctx context.Context, _ None) ([]ops.Dag, error) { return o.Dags(ctx) })
	serve(api, DagErrors, func(ctx context.Context, _ None) ([]dag.Problem, error) { return o.DagErrors(ctx) })
	serve(api, GetDag, func(ctx context.Context, in OfDag) (ops.DagDetail, error) { return o.Dag(ctx, in.DagID) })
	serve(api, DeleteDag, func(ctx context.Context, in OfDag) (ops.Dag, error) { return o.DeleteDag(ctx, in.DagID) })
	serve(api, PauseDag, func(ctx context.Context, in OfDag) (ops.Dag, error) { return o.SetPaused(ctx, in.DagID, true) })
	serve(api, UnpauseDag, func(ctx context.Context, in OfDag) (ops.Dag, error) { return o.SetPaused(ctx, in.DagID, false) })
	serve(api, TriggerDag, func(ctx context.Context, in ForDag[ops.Trigger]) (ops.RunDetail, error) {
		return o.Trigger(ctx, in.DagID, in.Body)
	})
}

func serveRuns(api huma.API, o *ops.Ops) {
	serve(api, ListRuns, o.Runs)
	serve(api, GetRun, o.Run)
	serve(api, GetProgress, func(ctx context.Context, in ProgressQuery) (ops.Progress, error) {
		return o.Progress(ctx, in.RunRef, in.Explain)
	})
	serve(api, CancelRun, o.CancelRun)
	serve(api, PauseRun, o.PauseRun)
	serve(api, ResumeRun, o.ResumeRun)
	serve(api, RetryRun, func(ctx context.Context, in ForRun[ops.Retry]) (ops.Rerun, error) {
		return o.RetryRun(ctx, in.RunRef, in.Body)
	})
}

func serveTasks(api huma.API, o *ops.Ops) {
	serve(api, GetTask, o.Task)
	serve(api, GetLog, o.Log)
	serve(api, RenderTask, o.RenderTask)
	serve(api, ClearTask, func(ctx context.Context, in ForTask[ops.Clear]) (ops.Rerun, error) {
		return o.ClearTask(ctx, in.TaskRef, in.Body)
	})
	serve(api, ClearTasks, func(ctx context.Context, in ForDates) ([]ops.Rerun, error) {
		return o.ClearTasks(ctx, in.DagID, in.TaskID, in.Body)
	})
	serve(api, MarkTask, func(ctx context.Context, in ForTask[ops.Mark]) (ops.RunDetail, error) {
		return o.MarkTask(ctx, in.TaskRef, in.Body)
	})
	serve(api, ApproveTask, func(ctx context.Context, in ForTask[ops.Answer]) (ops.RunDetail, error) {
		return o.DecideApproval(ctx, in.TaskRef, true, in.Body)
	})
	serve(api, RejectTask, func(ctx context.Context, in ForTask[ops.Answer]) (ops.RunDetail, error) {
		return o.DecideApproval(ctx, in.TaskRef, false, in.Body)
	})
}

func serveBackfills(api huma.API, o *ops.Ops) {
	serve(api, CreateBackfill, func(ctx context.Context, in ForDag[ops.NewBackfill]) (ops.Backfill, error) {
		return o.CreateBackfill(ctx, in.DagID, in.Body)
	})
	serve(api, ListBackfills, func(ctx context.Context, in BackfillsQuery) ([]ops.Backfill, error) {
		return o.Backfills(ctx, in.DagID)
	})
	serve(api, GetBackfill, func(ctx context.Context, in BackfillQuery) (ops.Backfill, error) {
		return o.Backfill(ctx, in.ID, in.Dates)
	})
	serve(api, CancelBackfill, func(ctx context.Context, in OfBackfill) (ops.Backfill, error) { return o.CancelBackfill(ctx, in.ID) })
}

func serveSettings(api huma.API, o *ops.Ops) {
	serve(api, ListPools, func(ctx context.Context, _ None) ([]ops.Pool, error) { return o.Pools(ctx) })
	serve(api, SetPool, func(ctx context.Context, in ForNamed[ops.PoolSize]) (ops.Pool, error) {
		return o.SetPool(ctx, models.PoolName(in.Name), in.Body)
	})
	serve(api, DeletePool, func(ctx context.Context, in Named) (ops.Pool, error) {
		return o.DeletePool(ctx, models.PoolName(in.Name))
	})
	serve(api, ListVariables, func(ctx context.Context, _ None) ([]ops.Variable, error) { return o.Variables(ctx) })
	serve(api, GetVariable, func(ctx context.Context, in Named) (ops.Variable, error) { return o.Variable(ctx, in.Name) })
	serve(api, SetVariable, func(ctx context.Context, in ForNamed[ops.VariableValue]) (ops.Variable, error) {
		return o.SetVariable(ctx, in.Name, in.Body)
	})
	serve(api, DeleteVariable, func(ctx context.Context, in Named) (ops.Variable, error) { return o.DeleteVariable(ctx, in.Name) })
}

func serveWorkers(api huma.API, o *ops.Ops) {
	serve(api, ListWorkers, func(ctx context.Context, _ None) ([]ops.Worker, error) { return o.Workers(ctx) })
	serve(api, DrainWorker, func(ctx context.Context, in Named) (ops.Worker, error) {
		return o.SetDrained(ctx, models.WorkerName(in.Name), true)
	})
	serve(api, ResumeWorker, func(ctx context.Context, in Named) (ops.Worker, error) {
		return o.SetDrained(ctx, models.WorkerName(in.Name), false)
	})
}
