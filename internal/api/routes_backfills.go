package api

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const backfillPath = Prefix + "/backfills/{backfill_id}"

type OfBackfill struct {
	ID models.BackfillID `path:"backfill_id"`
}

type BackfillQuery struct {
	OfBackfill
	Dates bool `query:"dates" doc:"List each of its dates"`
}

var (
	CreateBackfill = Route[ForDag[ops.NewBackfill], ops.Backfill]{"create-backfill", http.MethodPost, dagPath + "/backfills", "Start a backfill"}
	ListBackfills  = Route[ops.BackfillsQuery, ops.Page[ops.Backfill]]{"list-backfills", http.MethodGet, Prefix + "/backfills", "List backfills, the newest first"}
	GetBackfill    = Route[BackfillQuery, ops.Backfill]{"get-backfill", http.MethodGet, backfillPath, "Describe a backfill"}
	CancelBackfill = Route[OfBackfill, ops.Backfill]{"cancel-backfill", http.MethodPost, backfillPath + "/cancel", "Cancel a backfill"}
)

func serveBackfills(a *API, backfills ops.Backfills) {
	serve(a, CreateBackfill, withDagAndBody(backfills.Create))
	serve(a, ListBackfills, backfills.List)
	serve(a, GetBackfill, func(ctx context.Context, in BackfillQuery) (ops.Backfill, error) {
		return backfills.Get(ctx, in.ID, in.Dates)
	})
	serve(a, CancelBackfill, func(ctx context.Context, in OfBackfill) (ops.Backfill, error) { return backfills.Cancel(ctx, in.ID) })
}
