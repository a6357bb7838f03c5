package api

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const projectPath = Prefix + "/projects/{project}"

type OfProject struct {
	Project models.ProjectName `path:"project"`
}

type ForProject[Body any] struct {
	Project models.ProjectName `path:"project"`
	Body    Body
}

var (
	ListProjects  = Route[ops.Paging, ops.Page[ops.Project]]{"list-projects", http.MethodGet, Prefix + "/projects", "List the projects"}
	CreateProject = Route[With[ops.NewProject], ops.Project]{"create-project", http.MethodPost, Prefix + "/projects", "Create a project that has no upload yet"}
	GetProject    = Route[OfProject, ops.Project]{"get-project", http.MethodGet, projectPath, "Describe a project, named in any case"}
	DeleteProject = Route[OfProject, ops.Project]{"delete-project", http.MethodDelete, projectPath, "Delete an uploaded project"}
	ListVersions  = Route[ops.VersionsQuery, ops.Page[ops.ProjectVersion]]{"list-project-versions", http.MethodGet, projectPath + "/versions", "List a project's versions, the newest first"}
	Deploy        = Route[Upload, ops.Deployment]{"deploy-project", http.MethodPost, projectPath + "/versions", "Check a zip file, and make it the project's version"}
	Rollback      = Route[ForProject[ops.Rollback], ops.Deployment]{"roll-back-project", http.MethodPost, projectPath + "/rollback", "Deploy an earlier version again"}
	Download      = Route[ops.ArchiveRef, Stream]{"download-project", http.MethodGet, projectPath + "/archive.zip", "Download a version"}
)

const zipType = "application/zip"

func serveProjects(a *API, projects ops.Projects) {
	serve(a, ListProjects, projects.List)
	serve(a, CreateProject, withBody(projects.Create))
	serve(a, GetProject, func(ctx context.Context, in OfProject) (ops.Project, error) { return projects.Get(ctx, in.Project) })
	serve(a, DeleteProject, func(ctx context.Context, in OfProject) (ops.Project, error) { return projects.Delete(ctx, in.Project) })
	serve(a, ListVersions, projects.Versions)
	serve(a, Deploy, func(ctx context.Context, in Upload) (ops.Deployment, error) { return projects.Deploy(ctx, in.Upload) })
	serve(a, Rollback, func(ctx context.Context, in ForProject[ops.Rollback]) (ops.Deployment, error) {
		return projects.Rollback(ctx, in.Project, in.Body)
	})
	serveStream(a, Download, zipType, projects.Download)
}
