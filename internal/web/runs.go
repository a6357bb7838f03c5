package web

import (
	"net/http"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const runsPerPage = 50

type runsPage struct {
	ops.Page[ops.Run]
	States []models.RunState
}

func (s *site) runs(r *http.Request) (_ *view, err error) {
	query := r.URL.Query()
	page := runsPage{States: models.RunStates()}
	page.Page, err = s.Ops.Runs.List(r.Context(), ops.RunQuery{
		Paging: pagingOf(r, runsPerPage), DagID: models.DagID(strings.TrimSpace(query.Get("dag"))), State: models.RunState(query.Get("state")),
		From: query.Get("from"), To: query.Get("to"),
	})
	if err == nil {
		err = s.Ops.Forecasts.ExpectedEnds(r.Context(), page.Items)
	}
	return &view{Template: "runs", Title: "Runs", Live: true, Data: page}, err
}
