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

type OfDag struct {
	DagID models.DagID `path:"dag_id"`
}

type ForDag[Body any] struct {
	DagID models.DagID `path:"dag_id"`
	Body  Body
}

var (
	ListDags   = Route[ops.DagQuery, ops.Page[ops.Dag]]{"list-dags", http.MethodGet, Prefix + "/dags", "List the DAGs"}
	DagErrors  = Route[ops.ProjectQuery, ops.Page[dag.Problem]]{"list-dag-errors", http.MethodGet, Prefix + "/dag-errors", "List the errors of the DAG folder"}
	GetDag     = Route[OfDag, ops.DagDetail]{"get-dag", http.MethodGet, dagPath, "Describe a DAG"}
	DeleteDag  = Route[OfDag, ops.Dag]{"delete-dag", http.MethodDelete, dagPath, "Delete a DAG and its history"}
	PauseDag   = Route[OfDag, ops.Dag]{"pause-dag", http.MethodPost, dagPath + "/pause", "Pause a DAG"}
	UnpauseDag = Route[OfDag, ops.Dag]{"unpause-dag", http.MethodPost, dagPath + "/unpause", "Unpause a DAG"}
	LockDag    = Route[ForDag[ops.NewLock], ops.Dag]{"lock-dag", http.MethodPost, dagPath + "/lock", "Refuse all new runs of a DAG"}
	UnlockDag  = Route[OfDag, ops.Dag]{"unlock-dag", http.MethodPost, dagPath + "/unlock", "Unlock a DAG"}
	FireTimes  = Route[ops.CronQuery, ops.Page[time.Time]]{"list-fire-times", http.MethodGet, Prefix + "/cron", "List the next fire times of a schedule"}
	DagSchema  = Route[None, any]{"get-dag-schema", http.MethodGet, Prefix + "/schema", "Get the JSON Schema of DAG files"}
)

func serveDags(a *API, dags ops.Dags) {
	serve(a, ListDags, dags.List)
	serve(a, DagErrors, dags.Errors)
	serve(a, GetDag, withDag(dags.Get))
	serve(a, DeleteDag, withDag(dags.Delete))
	serve(a, PauseDag, func(ctx context.Context, in OfDag) (ops.Dag, error) { return dags.SetPaused(ctx, in.DagID, true) })
	serve(a, UnpauseDag, func(ctx context.Context, in OfDag) (ops.Dag, error) { return dags.SetPaused(ctx, in.DagID, false) })
	serve(a, LockDag, withDagAndBody(dags.Lock))
	serve(a, UnlockDag, withDag(dags.Unlock))
	serve(a, FireTimes, func(_ context.Context, in ops.CronQuery) (ops.Page[time.Time], error) {
		times, _, err := ops.FireTimes(in, time.Now())
		return ops.Page[time.Time]{Items: times}, err
	})
	serve(a, DagSchema, func(context.Context, None) (any, error) { return a.DagSchema(), nil })
}
