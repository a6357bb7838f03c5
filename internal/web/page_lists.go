package web

import (
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const rowsPerPage = 100

// listView returns a page that shows one list.
func listView[Item any](template, title string, page ops.Page[Item], err error) (*view, error) {
	return &view{Template: template, Title: title, Live: true, Data: page}, err
}

func (s *site) workers(r *http.Request) (*view, error) {
	page, err := s.Ops.Workers.List(r.Context(), pagingOf(r, rowsPerPage))
	return listView("workers", "Workers", page, err)
}

func (s *site) pools(r *http.Request) (*view, error) {
	page, err := s.Ops.Pools.List(r.Context(), pagingOf(r, rowsPerPage))
	return listView("pools", "Pools", page, err)
}

func (s *site) variables(r *http.Request) (*view, error) {
	page, err := s.Ops.Variables.List(r.Context(), pagingOf(r, rowsPerPage))
	return listView("variables", "Variables", page, err)
}

func (s *site) secrets(r *http.Request) (*view, error) {
	page, err := s.Ops.Secrets.List(r.Context(), ops.ProjectQuery{Paging: pagingOf(r, rowsPerPage)})
	return listView("secrets", "Secrets", page, err)
}

func (s *site) notifications(r *http.Request) (*view, error) {
	page, err := s.Ops.Notifications.List(r.Context(), ops.NotificationQuery{Paging: pagingOf(r, rowsPerPage), State: models.NotificationState(r.URL.Query().Get("state"))})
	return listView("notifications", "Notifications", page, err)
}

func (s *site) projects(r *http.Request) (*view, error) {
	page, err := s.Ops.Projects.List(r.Context(), pagingOf(r, rowsPerPage))
	return listView("projects", "Projects", page, err)
}

func (s *site) audit(r *http.Request) (*view, error) {
	query := r.URL.Query()
	page, err := s.Ops.Audit.List(r.Context(), ops.AuditQuery{
		Paging: pagingOf(r, rowsPerPage), OfProject: ops.OfProject{Project: models.ProjectName(query.Get("project"))},
		Actor: models.UserName(query.Get("user")), Action: models.Action(query.Get("action")), Since: query.Get("since"),
	})
	return listView("audit", "Audit log", page, err)
}

// fullPage asks for as much of a short list as one page holds.
var fullPage = ops.Paging{Limit: ops.MaxPageSize}
