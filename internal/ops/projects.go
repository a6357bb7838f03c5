package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type Projects struct {
	*core
	// deploying bounds the uploads that are unpacked at once, since each is held in memory.
	deploying *semaphore.Weighted
}

// Project is a first-level folder of DAGs, or an upload.
type Project struct {
	Name    models.ProjectName `json:"name"`
	Dags    int                `json:"dags" doc:"Without the missing ones"`
	Version *ProjectVersion    `json:"version,omitempty" doc:"The upload in use; absent for a project of the DAG folder, and before the first"`

	Uploaded    bool            `json:"uploaded" doc:"It takes uploads, and is not in the DAG folder. Only then does it have the rest"`
	Description string          `json:"description,omitempty"`
	CreatedBy   models.UserName `json:"created_by,omitempty"`
	CreatedAt   *time.Time      `json:"created_at,omitempty"`
}

func projectView(p *models.Project) Project {
	return Project{Name: p.Name, Uploaded: true, Description: p.Description, CreatedBy: p.CreatedBy, CreatedAt: &p.CreatedAt}
}

// List returns the projects on which the actor has any role.
func (o Projects) List(ctx context.Context, paging Paging) (page Page[Project], err error) {
	scope, err := scopeOf(ctx, models.AllProjects, models.Roles()...)
	if err != nil {
		return page, err
	}
	projects, err := o.projectsIn(ctx, scope)
	if err != nil {
		return page, err
	}
	return paginate(&paging, slices.Collect(maps.Values(projects)), func(p *Project) models.ProjectName { return p.Name })
}

func (o Projects) projectsIn(ctx context.Context, scope []models.ProjectName) (map[models.ProjectName]Project, error) {
	dags, dagsErr := o.store.Dags.List(ctx, store.DagFilter{Projects: scope})
	rows, rowsErr := o.store.Projects.List(ctx)
	uploads, err := o.store.Projects.CurrentUploads(ctx)
	projects := map[models.ProjectName]Project{}
	for i := range rows {
		if inScope(scope, rows[i].Name) {
			projects[rows[i].Name] = projectView(&rows[i])
		}
	}
	for i := range uploads {
		if project, listed := projects[uploads[i].Project]; listed && uploads[i].Number > 0 {
			project.Version = new(versionView(&uploads[i]))
			projects[project.Name] = project
		}
	}
	for i := range dags {
		if project := projects[dags[i].Project]; !dags[i].Missing {
			project.Name, project.Dags = dags[i].Project, project.Dags+1
			projects[project.Name] = project
		}
	}
	return projects, cmp.Or(dagsErr, rowsErr, err)
}

// Get finds a project by its name, in any letter case. The actor needs any role on it.
func (o Projects) Get(ctx context.Context, name models.ProjectName) (Project, error) {
	if err := NeedSomeone(ctx); err != nil {
		return Project{}, err
	}
	found, err := o.projectLike(ctx, name)
	if err != nil {
		return Project{}, err
	}
	if !hasAnyRole(ctx, found) {
		// The refusal must not reveal that the project exists, or how its name is spelled.
		found = ""
	}
	scope, err := scopeOf(ctx, cmp.Or(found, name), models.Roles()...)
	if err != nil {
		return Project{}, err
	}
	projects, err := o.projectsIn(ctx, scope)
	project, exists := projects[found]
	if err == nil && !exists {
		err = refuse(NotFound, "there is no project %.250q: see `tideway projects list`", name)
	}
	return project, err
}

// projectLike returns the name of a project that equals name in any letter case, or "". An exact match is preferred.
func (o Projects) projectLike(ctx context.Context, name models.ProjectName) (models.ProjectName, error) {
	row, err := o.store.Projects.Like(ctx, name)
	if err != nil {
		return "", err
	}
	if row != nil && row.Name == name {
		return name, nil
	}
	names, err := o.store.Projects.InFolder(ctx)
	if slices.Contains(names, name) {
		return name, err
	}
	if row != nil {
		return row.Name, err
	}
	if at := slices.IndexFunc(names, func(other models.ProjectName) bool { return other.Folded() == name.Folded() }); at >= 0 {
		return names[at], err
	}
	return "", err
}

// ErrProjectExists is wrapped by the error that refuses a project name which is already taken, ignoring case.
var ErrProjectExists = errors.New("the project exists")

func errProjectExists(name models.ProjectName) error {
	return &Error{Refusal: Conflict, Message: fmt.Sprintf("there is a project %s already: use that, or choose a name that differs in more than case", name), kind: ErrProjectExists}
}

// NewProject asks for a project that has no upload yet.
type NewProject struct {
	Name        models.ProjectName `json:"name"`
	Description string             `json:"description,omitempty"`
}

// Create makes an empty project. The actor becomes its admin, unless a DAG, secret or grant already uses the name.
func (o Projects) Create(ctx context.Context, request NewProject) (Project, error) {
	name := request.Name
	if err := cmp.Or(need(ctx, models.RoleWrite, name), CheckProjectName(name), checkRemark("description", request.Description)); err != nil {
		return Project{}, err
	}
	if taken, err := o.projectLike(ctx, name); taken != "" || err != nil {
		return Project{}, cmp.Or(err, errProjectExists(taken))
	}
	before, err := o.stateOf(ctx, name)
	if err != nil {
		return Project{}, err
	}
	actor, event := ActorOf(ctx), auditEvent{action: "project.create", project: name, target: string(name)}
	var grants []models.Grant
	if before.unused && actor.Credential != nil {
		grants, event.detail = []models.Grant{{UserName: actor.Name, Project: name, Role: models.RoleAdmin}}, "and became its admin"
	}
	row := models.Project{Name: name, Description: request.Description, CreatedBy: actor.Name, CreatedAt: o.store.Now()}
	if err = o.store.Projects.Create(audited(ctx, event), row, grants); errors.Is(err, store.ErrExists) {
		err = errProjectExists(name)
	}
	return projectView(&row), err
}

// Delete removes an uploaded project with its versions, secrets, roles and stored schedules, and returns the deleted
// project. Its DAGs are marked as missing, and keep their history.
func (o Projects) Delete(ctx context.Context, name models.ProjectName) (Project, error) {
	if err := need(ctx, models.RoleAdmin, name); err != nil {
		return Project{}, err
	}
	projects, err := o.projectsIn(ctx, []models.ProjectName{name})
	if err != nil {
		return Project{}, err
	}
	err = o.store.Projects.Delete(audited(ctx, auditEvent{action: "project.delete", project: name, target: string(name)}), name)
	err = refuseIf(err, store.ErrOpenRuns, Conflict, "project %s has open runs: pause its DAGs, and cancel them or let them end", name)
	return projects[name], refuseIf(err, store.ErrNotFound, NotFound, "nothing has been uploaded or created as project %.250q: see `tideway projects list`", name)
}
