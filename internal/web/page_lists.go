package web

import (
	"context"
	"net/http"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const rowsPerPage = 100

// listPage returns the loader of a page that shows a list without filters.
func listPage[Item any](template, title string, list func(context.Context, ops.Paging) (ops.Page[Item], error)) loader {
	return func(r *http.Request) (*view, error) {
		page, err := list(r.Context(), pagingOf(r, rowsPerPage))
		return &view{Template: template, Title: title, Live: true, Data: page}, err
	}
}

func (s *site) secrets(r *http.Request) (*view, error) {
	page, err := s.Ops.Secrets.List(r.Context(), ops.ProjectQuery{Paging: pagingOf(r, rowsPerPage)})
	return &view{Template: "secrets", Title: "Secrets", Live: true, Data: page}, err
}

func (s *site) notifications(r *http.Request) (*view, error) {
	page, err := s.Ops.Notifications.List(r.Context(), ops.NotificationQuery{Paging: pagingOf(r, rowsPerPage), State: models.NotificationState(r.URL.Query().Get("state"))})
	return &view{Template: "notifications", Title: "Notifications", Live: true, Data: page}, err
}

func (s *site) audit(r *http.Request) (*view, error) {
	query := r.URL.Query()
	page, err := s.Ops.Audit.List(r.Context(), ops.AuditQuery{
		Paging: pagingOf(r, rowsPerPage), OfProject: ops.OfProject{Project: models.ProjectName(query.Get("project"))},
		Actor: models.UserName(query.Get("user")), Action: models.Action(query.Get("action")), Since: query.Get("since"),
	})
	return &view{Template: "audit", Title: "Audit log", Live: true, Data: page}, err
}

// fullPage asks for the largest page. It is for lists that are short enough to be shown without paging.
var fullPage = ops.Paging{Limit: ops.MaxPageSize}

func (s *site) runs(r *http.Request) (*view, error) {
	const runsPerPage = 50
	query := r.URL.Query()
	page, err := s.Ops.Runs.List(r.Context(), ops.RunQuery{
		Paging: pagingOf(r, runsPerPage), DagID: models.DagID(strings.TrimSpace(query.Get("dag"))), State: models.RunState(query.Get("state")),
		From: query.Get("from"), To: query.Get("to"),
	})
	if err == nil {
		err = s.Ops.Forecasts.ExpectedEnds(r.Context(), page.Items)
	}
	return &view{Template: "runs", Title: "Runs", Live: true, Data: page}, err
}
