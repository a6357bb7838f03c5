package api

import (
	"context"
	"net/http"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const dagPath = Prefix + "/dags/{dag_id}"

// OfDag names a DAG.
type OfDag struct {
	DagID models.DagID `path:"dag_id"`
}

// ForDag is a request about a DAG.
type ForDag[Body any] struct {
	DagID models.DagID `path:"dag_id"`
	Body  Body
}

// The routes of DAGs.
var (
	ListDags   = Route[ops.DagQuery, ops.Page[ops.Dag]]{"list-dags", http.MethodGet, Prefix + "/dags", "List the DAGs"}
	DagErrors  = Route[ops.ProjectQuery, ops.Page[dag.Problem]]{"list-dag-errors", http.MethodGet, Prefix + "/dag-errors", "List the errors of the DAG folder"}
	GetDag     = Route[OfDag, ops.DagDetail]{"get-dag", http.MethodGet, dagPath, "Describe a DAG"}
	DeleteDag  = Route[OfDag, ops.Dag]{"delete-dag", http.MethodDelete, dagPath, "Delete a DAG and its history"}
	PauseDag   = Route[OfDag, ops.Dag]{"pause-dag", http.MethodPost, dagPath + "/pause", "Pause a DAG"}
	UnpauseDag = Route[OfDag, ops.Dag]{"unpause-dag", http.MethodPost, dagPath + "/unpause", "Unpause a DAG"}
	LockDag    = Route[ForDag[ops.NewLock], ops.Dag]{"lock-dag", http.MethodPost, dagPath + "/lock", "Refuse all new runs of a DAG"}
	UnlockDag  = Route[OfDag, ops.Dag]{"unlock-dag", http.MethodPost, dagPath + "/unlock", "Unlock a DAG"}
	TriggerDag = Route[ForDag[ops.Trigger], ops.Triggered]{"trigger-dag", http.MethodPost, dagPath + "/runs", "Start a manual run"}
	FireTimes  = Route[ops.CronQuery, ops.Page[time.Time]]{"list-fire-times", http.MethodGet, Prefix + "/cron", "List the next fire times of a schedule"}
	DagSchema  = Route[None, any]{"get-dag-schema", http.MethodGet, Prefix + "/schema", "Get the JSON Schema of DAG files"}
)

func serveDags(a *API, o *ops.Ops) {
	serve(a, ListDags, o.Dags.List)
	serve(a, DagErrors, o.Dags.Errors)
	serve(a, GetDag, func(ctx context.Context, in OfDag) (ops.DagDetail, error) { return o.Dags.Get(ctx, in.DagID) })
	serve(a, DeleteDag, func(ctx context.Context, in OfDag) (ops.Dag, error) { return o.Dags.Delete(ctx, in.DagID) })
	serve(a, PauseDag, func(ctx context.Context, in OfDag) (ops.Dag, error) { return o.Dags.SetPaused(ctx, in.DagID, true) })
	serve(a, UnpauseDag, func(ctx context.Context, in OfDag) (ops.Dag, error) { return o.Dags.SetPaused(ctx, in.DagID, false) })
	serve(a, LockDag, func(ctx context.Context, in ForDag[ops.NewLock]) (ops.Dag, error) {
		return o.Dags.Lock(ctx, in.DagID, in.Body)
	})
	serve(a, UnlockDag, func(ctx context.Context, in OfDag) (ops.Dag, error) { return o.Dags.Unlock(ctx, in.DagID) })
	serve(a, TriggerDag, func(ctx context.Context, in ForDag[ops.Trigger]) (ops.Triggered, error) {
		return o.Runs.Trigger(ctx, in.DagID, in.Body)
	})
	serve(a, FireTimes, func(_ context.Context, in ops.CronQuery) (ops.Page[time.Time], error) {
		times, _, err := ops.FireTimes(in, time.Now())
		return ops.Page[time.Time]{Items: times}, err
	})
	serve(a, DagSchema, func(context.Context, None) (any, error) { return a.DagSchema(), nil })
}
