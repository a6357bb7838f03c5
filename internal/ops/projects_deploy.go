package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Upload asks for a new version of a project.
type Upload struct {
	Project models.ProjectName `path:"project"`
	DryRun  bool               `query:"dry_run" doc:"Only check it"`
	// Archive is a zip file. It is read only if the actor may deploy.
	Archive io.Reader
}

// Deployment is the result of a deploy: the new version, its DAGs, and the DAGs that it has removed.
type Deployment struct {
	ProjectVersion
	DagIDs   []models.DagID `json:"dag_ids"`
	Removed  []models.DagID `json:"removed" doc:"The DAGs that it no longer has. They go missing, and keep their history"`
	Warnings []dag.Problem  `json:"warnings"`
}

// Deploy checks an upload and makes it the version in use. An upload with any error changes nothing.
func (o Projects) Deploy(ctx context.Context, request Upload) (Deployment, error) {
	if err := cmp.Or(need(ctx, models.RoleWrite, request.Project), CheckProjectName(request.Project)); err != nil {
		return Deployment{}, err
	}
	// The upload goes to a file before the semaphore is taken, so that a slow sender does not block other deploys.
	file, err := archive.Receive(request.Archive)
	if err != nil {
		return Deployment{}, asRefusal(err)
	}
	defer file.Close()
	return o.deploy(ctx, models.Upload{Project: request.Project}, request.DryRun, func() ([]byte, error) { return archive.Read(file) })
}

// CheckProjectName refuses a name that an uploaded project cannot have.
func CheckProjectName(name models.ProjectName) error {
	const longest = 100
	switch err := dag.CheckName(string(name)); {
	case err != nil:
		return invalid("project", err)
	case name == models.DefaultProject:
		return invalidf("project", "the project default is the top of the DAG folder: choose another name")
	case name[0] == '.' || len(name) > longest:
		return invalidf("project", "%.60q cannot be a project: use up to %d bytes, and do not begin with a dot", name, longest)
	default:
		return nil
	}
}

type Rollback struct {
	Version int `json:"version,omitempty" minimum:"1" doc:"If absent, the one before the version whose files are in use"`
}

// Rollback deploys the archive of an earlier version again, as a new version.
func (o Projects) Rollback(ctx context.Context, project models.ProjectName, request Rollback) (Deployment, error) {
	uploads, err := o.findUploads(ctx, project, models.RoleWrite)
	if err != nil {
		return Deployment{}, err
	}
	// A second rollback goes further back, and does not undo the first.
	number := cmp.Or(request.Version, cmp.Or(uploads[0].Restores, uploads[0].Number)-1)
	if number == 0 {
		return Deployment{}, refuse(Conflict, "project %s has the files of its first version, so there is none to go back to", project)
	}
	return o.deploy(ctx, models.Upload{Project: project, Restores: number}, false, func() ([]byte, error) { return o.readArchive(ctx, uploads, number) })
}

func (o Projects) deploy(ctx context.Context, upload models.Upload, dryRun bool, read func() ([]byte, error)) (Deployment, error) {
	if err := o.deploying.Acquire(ctx, 1); err != nil {
		return Deployment{}, err
	}
	defer o.deploying.Release(1)
	content, err := read()
	if err != nil {
		return Deployment{}, asRefusal(err)
	}
	root, err := os.MkdirTemp("", "tideway-upload-")
	if err != nil {
		return Deployment{}, err
	}
	defer os.RemoveAll(root)
	before, err := o.stateOf(ctx, upload.Project)
	if err != nil {
		return Deployment{}, err
	}
	upload.Number, upload.Archive, upload.Size = before.version+1, models.HashOf(content), int64(len(content))
	upload.CreatedBy, upload.CreatedAt = ActorOf(ctx).Name, o.store.Now()
	project, err := o.readUpload(ctx, root, upload, content)
	if err == nil {
		err = project.Advise(ctx)
	}
	if err != nil {
		return Deployment{}, err
	}
	upload.Dags = len(project.Dags)
	result := deploymentOf(&upload, project, before.dags)
	if dryRun {
		return result, nil
	}
	publications, err := project.Stage(ctx, models.Blob{Hash: upload.Archive, Content: content})
	if err != nil {
		return Deployment{}, err
	}
	return result, o.commitUpload(ctx, upload, publications, before.unused)
}

// projectState holds a project's current version number and DAGs, as read before a deploy.
type projectState struct {
	version int
	dags    []models.Dag
	// unused is set if no project, DAG, secret or grant refers to the project's name. Only then does the creator become
	// its admin, so that nobody can take over existing DAGs or secrets.
	unused bool
}

func (o Projects) stateOf(ctx context.Context, project models.ProjectName) (s projectState, _ error) {
	row, rowErr := o.store.Projects.Like(ctx, project)
	uploads, uploadsErr := o.store.Projects.Uploads(ctx, project)
	dags, dagsErr := o.store.Dags.List(ctx, store.DagFilter{Projects: []models.ProjectName{project}})
	if s.dags = dags; len(uploads) > 0 {
		s.version = uploads[0].Number
	}
	switch err := cmp.Or(rowErr, uploadsErr, dagsErr); {
	case err != nil:
		return s, err
	case row != nil && row.Name != project:
		return s, errProjectExists(row.Name)
	case slices.ContainsFunc(dags, func(d models.Dag) bool { return !d.OpenTo(project) }):
		return s, refuse(Conflict, "project %s is in the DAG folder: choose another name, or remove it there and wait until its DAGs are missing", project)
	case row != nil || len(dags) > 0:
		return s, nil
	}
	secrets, secretsErr := o.store.Secrets.List(ctx)
	grants, grantsErr := o.store.Grants.List(ctx)
	s.unused = !slices.ContainsFunc(secrets, func(row models.Secret) bool { return row.Project == project }) &&
		!slices.ContainsFunc(grants, func(g models.Grant) bool { return g.Project == project })
	return s, cmp.Or(secretsErr, grantsErr)
}

func (o *core) readUpload(ctx context.Context, root string, upload models.Upload, content []byte) (*dagbag.Project, error) {
	project, err := dagbag.ReadProject(ctx, o.store, root, upload, content, o.formats...)
	switch {
	case err != nil:
		return nil, asRefusal(err)
	case len(project.Errors) > 0:
		return nil, &Error{Refusal: Invalid, Message: "the upload has errors, so nothing has changed", Problems: project.Errors}
	case len(project.Dags) == 0 && !project.InProjectFormat:
		return nil, &Error{Refusal: Invalid, Problems: project.Warnings,
			Message: "the upload holds no DAG, so nothing has changed: check the path, or remove a project with `tideway projects delete`"}
	default:
		return project, nil
	}
}

func deploymentOf(upload *models.Upload, project *dagbag.Project, before []models.Dag) Deployment {
	result := Deployment{
		ProjectVersion: versionView(upload), Removed: []models.DagID{}, Warnings: append([]dag.Problem{}, project.Warnings...),
		DagIDs: mapRows(project.Dags, func(e *dagbag.Entry) models.DagID { return e.DAG.ID }),
	}
	slices.Sort(result.DagIDs)
	for i := range before {
		if _, stays := slices.BinarySearch(result.DagIDs, before[i].ID); !stays && before[i].Uploaded && !before[i].Missing {
			result.Removed = append(result.Removed, before[i].ID)
		}
	}
	return result
}

// commitUpload stores a new version. If creates is set, the project is new and the deploying user becomes its admin.
func (o Projects) commitUpload(ctx context.Context, upload models.Upload, publications []store.Publication, creates bool) error {
	event := auditEvent{action: "project.deploy", project: upload.Project, target: fmt.Sprintf("%s version %d", upload.Project, upload.Number)}
	if upload.Restores > 0 {
		event.action, event.detail = "project.rollback", fmt.Sprintf("to version %d", upload.Restores)
	}
	var grants []models.Grant
	if actor := ActorOf(ctx); creates && actor.Credential != nil && !actor.Can(models.RoleAdmin, upload.Project) {
		grants, event.detail = []models.Grant{{UserName: actor.Name, Project: upload.Project, Role: models.RoleAdmin}}, "and became its admin"
	}
	err := o.store.Projects.Deploy(audited(ctx, event), upload, publications, grants)
	if taken, ok := errors.AsType[store.TakenError](err); ok {
		return refuse(Conflict, "the id %s has just been taken by a DAG of another project: give this one another id", taken.Dag.ID)
	}
	return refuseIf(err, store.ErrExists, Conflict, "someone has deployed project %s meanwhile: look at that version, and deploy again", upload.Project)
}
