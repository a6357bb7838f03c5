package web

import (
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

type projectPage struct {
	ops.Project
	// Versions is empty before the first upload. Grants is empty unless the viewer is an admin of the project.
	Versions []ops.ProjectVersion
	Grants   []ops.Grant
	Archive  string
}

func (s *site) project(r *http.Request) (_ *view, err error) {
	ctx, page := r.Context(), &projectPage{Project: ops.Project{Name: models.ProjectName(r.PathValue("project"))}}
	versions, err := s.Ops.Projects.Versions(ctx, ops.VersionsQuery{Project: page.Name, Paging: fullPage})
	if unlessNotFound(err) != nil {
		return nil, err
	}
	// Roles can be granted before the project exists, so the page is shown even then.
	if project, err := s.Ops.Projects.Get(ctx, page.Name); unlessNotFound(err) != nil {
		return nil, err
	} else if project.Name == page.Name {
		page.Project = project
	}
	grants, err := s.Ops.Grants.List(ctx, ops.ProjectQuery{OfProject: ops.OfProject{Project: page.Name}, Paging: fullPage})
	if _, err := refusalMessage(err); err != nil {
		return nil, err
	}
	page.Versions, page.Grants = versions.Items, grants.Items
	page.Archive, err = s.routeURL(api.Download.ID, page.Name)
	return &view{Template: "project", Title: string(page.Name), Live: true, Data: page}, err
}
