package web

import (
	"cmp"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const rowsPerPage = 100

// listView returns a page that shows one list.
func listView[Item any](template, title string, page ops.Page[Item], err error) (*view, error) {
	return &view{Template: template, Title: title, Live: true, Data: page}, err
}

func (s *site) workers(r *http.Request) (*view, error) {
	page, err := s.Ops.Workers(r.Context(), pagingOf(r, rowsPerPage))
	return listView("workers", "Workers", page, err)
}

func (s *site) pools(r *http.Request) (*view, error) {
	page, err := s.Ops.Pools(r.Context(), pagingOf(r, rowsPerPage))
	return listView("pools", "Pools", page, err)
}

func (s *site) variables(r *http.Request) (*view, error) {
	page, err := s.Ops.Variables(r.Context(), pagingOf(r, rowsPerPage))
	return listView("variables", "Variables", page, err)
}

func (s *site) secrets(r *http.Request) (*view, error) {
	page, err := s.Ops.Secrets(r.Context(), ops.ProjectQuery{Paging: pagingOf(r, rowsPerPage)})
	return listView("secrets", "Secrets", page, err)
}

func (s *site) notifications(r *http.Request) (*view, error) {
	page, err := s.Ops.Notifications(r.Context(), ops.NotificationQuery{Paging: pagingOf(r, rowsPerPage), State: models.NotificationState(r.URL.Query().Get("state"))})
	return listView("notifications", "Notifications", page, err)
}

func (s *site) projects(r *http.Request) (*view, error) {
	page, err := s.Ops.Projects(r.Context(), pagingOf(r, rowsPerPage))
	return listView("projects", "Projects", page, err)
}

func (s *site) audit(r *http.Request) (*view, error) {
	query := r.URL.Query()
	page, err := s.Ops.Audit(r.Context(), ops.AuditQuery{
		Paging: pagingOf(r, rowsPerPage), OfProject: ops.OfProject{Project: models.ProjectName(query.Get("project"))},
		Actor: models.UserName(query.Get("user")), Action: models.Action(query.Get("action")), Since: query.Get("since"),
	})
	return listView("audit", "Audit log", page, err)
}

// everything asks for as much of a short list as one page holds.
var everything = ops.Paging{Limit: ops.MaxPageSize}

type projectPage struct {
	ops.Project
	// Versions is empty before the first upload, and Grants unless the viewer is its admin.
	Versions []ops.ProjectVersion
	Grants   []ops.Grant
	Archive  string
}

func (s *site) project(r *http.Request) (_ *view, err error) {
	ctx, page := r.Context(), &projectPage{Project: ops.Project{Name: models.ProjectName(r.PathValue("project"))}}
	versions, err := s.Ops.ProjectVersions(ctx, ops.VersionsQuery{Project: page.Name, Paging: everything})
	if unlessNotFound(err) != nil {
		return nil, err
	}
	// Roles may be given on a name that no project has yet.
	if project, err := s.Ops.Project(ctx, page.Name); unlessNotFound(err) != nil {
		return nil, err
	} else if project.Name == page.Name {
		page.Project = project
	}
	grants, err := s.Ops.Grants(ctx, ops.ProjectQuery{OfProject: ops.OfProject{Project: page.Name}, Paging: everything})
	if _, err := shown(err); err != nil {
		return nil, err
	}
	page.Versions, page.Grants = versions.Items, grants.Items
	page.Archive, err = s.routeURL(api.Download.ID, page.Name)
	return &view{Template: "project", Title: string(page.Name), Live: true, Data: page}, err
}

func unlessNotFound(err error) error {
	if ops.RefusalOf(err) == ops.NotFound {
		return nil
	}
	return err
}

type usersPage struct {
	ops.Page[ops.User]
	Groups []ops.Group
	Grants []ops.Grant
	Tokens []ops.Token
}

func (s *site) users(r *http.Request) (*view, error) {
	ctx := r.Context()
	users, usersErr := s.Ops.Users(ctx, pagingOf(r, rowsPerPage))
	groups, groupsErr := s.Ops.Groups(ctx, everything)
	grants, grantsErr := s.Ops.Grants(ctx, ops.ProjectQuery{Paging: everything})
	tokens, tokensErr := s.Ops.Tokens(ctx, ops.TokenQuery{Paging: everything})
	page := usersPage{Page: users, Groups: groups.Items, Grants: grants.Items, Tokens: tokens.Items}
	return &view{Template: "users", Title: "Users", Live: true, Data: page}, cmp.Or(usersErr, groupsErr, grantsErr, tokensErr)
}

type accountPage struct {
	ops.User
	Tokens []ops.Token
}

func (s *site) account(r *http.Request) (*view, error) {
	me, err := s.Ops.Me(r.Context())
	if err != nil {
		return nil, err
	}
	tokens, err := s.Ops.Tokens(r.Context(), ops.TokenQuery{User: me.Name, Paging: everything})
	return &view{Template: "account", Title: "Account", Data: accountPage{User: me, Tokens: tokens.Items}}, err
}
