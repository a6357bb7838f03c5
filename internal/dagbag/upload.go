package dagbag

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/bundle"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/publish"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Packer makes archives that give the same DAGs as the folders that they are made from.
type Packer struct {
	// DagsDir is the DAG folder, which the folder to pack may lie in.
	DagsDir string
	Formats []dag.Format
	// Private lists Tideway's own files and folders, which are never packed.
	Private []string
}

// Project packs a folder for an upload. It also returns the hidden and private files that it has left out.
func (p Packer) Project(dir string, name models.ProjectName) (content []byte, leftOut []string, err error) {
	at, err := compile.LocateForPacking(dir, p.DagsDir, p.Formats)
	if err != nil {
		return nil, nil, err
	}
	// A subfolder of the project keeps its place in the project, so that its DAGs keep their ids.
	base, prefix := at.Target, string(name)
	if top := base.FirstLevel(); top.Name == prefix {
		base = top
	}
	// An Azkaban or Oozie project gets no top-level folder, since its paths start at the top of the archive.
	if at.IsProject(base) {
		prefix = ""
	}
	at.Files.Withhold(p.Private)
	return bundle.Archive(at, base, prefix)
}

// Folder packs the whole DAG folder into an archive, under a top-level folder named top.
func (p Packer) Folder(top string) ([]byte, error) {
	at, err := compile.LocateRoot(p.DagsDir, p.DagsDir, p.Formats)
	if err != nil {
		return nil, err
	}
	at.Files.Withhold(p.Private)
	content, _, err := bundle.Archive(at, at.Target, top)
	return content, err
}

// Project is an upload that has been unpacked and read. The paths in its report begin with the project's name.
type Project struct {
	*Report
	// InProjectFormat is set if the upload is in a dag.ProjectFormat, in which case it need not define any DAG.
	InProjectFormat bool
	name            models.ProjectName
	store           *store.Store
}

// ReadProject unpacks an archive into the empty folder root, and checks it against the DAGs and the pools that are
// published. What is wrong in the files is in the report.
func ReadProject(ctx context.Context, s *store.Store, root string, upload models.Upload, content []byte, formats ...dag.Format) (*Project, error) {
	at, err := unpack(content, filepath.Join(root, string(upload.Project)), &upload, formats)
	if err != nil {
		return nil, err
	}
	r, foreign, err := reportBeside(ctx, s, at, func(row models.Dag) bool { return !row.OpenTo(upload.Project) })
	if err != nil {
		return nil, err
	}
	r.catalog.Foreign = make(map[models.DagID]bool, len(foreign))
	for i := range foreign {
		r.catalog.Foreign[foreign[i].ID] = true
	}
	r.fail(r.catalog.CheckUpload(r.definitions)...)
	if pools := at.Files.Child(at.Target, dag.PoolsFile); pools != nil {
		r.warn(dag.ProblemIn(pools.Path, "an upload cannot define pools: have an admin run `tideway pools set`"))
	}
	r.check(s.Now())
	return &Project{Report: r, InProjectFormat: at.IsProject(at.Target), name: upload.Project, store: s}, nil
}

// reportBeside compiles a location whose DAGs may refer to the stored pools, and to the published DAGs for which stays
// is true. It also returns the rows of those published DAGs.
func reportBeside(ctx context.Context, s *store.Store, at *compile.Location, stays func(models.Dag) bool) (*Report, []models.Dag, error) {
	r, err := newReport(at)
	if err != nil {
		return nil, nil, err
	}
	if r.catalog.Pools, err = s.Pools.List(ctx); err != nil {
		return nil, nil, err
	}
	rows, err := s.Dags.List(ctx, store.DagFilter{})
	rows = slices.DeleteFunc(rows, func(row models.Dag) bool { return !stays(row) })
	return r, rows, cmp.Or(err, publish.AddScheduled(ctx, s.Versions, r.catalog, slices.Values(rows), r.definitions))
}

func unpack(content []byte, dir string, upload *models.Upload, formats []dag.Format) (*compile.Location, error) {
	if err := archive.Unpack(content, dir); err != nil {
		return nil, err
	}
	// An Azkaban or Oozie project keeps its top-level folder, since its paths start at the top of the archive.
	if at, err := compile.LocateUpload(dir, upload, formats); err != nil || at.IsProject(at.Target) {
		return at, err
	}
	if err := archive.Unwrap(dir); err != nil {
		return nil, err
	}
	return compile.LocateUpload(dir, upload, formats)
}

// Advise adds the warnings of Inspect and CheckLookups.
func (p *Project) Advise(ctx context.Context) (err error) {
	var defined Defined
	if defined.Secrets, err = p.store.Secrets.List(ctx); err != nil {
		return err
	}
	defined.Variables, err = p.store.Variables.List(ctx)
	p.CheckLookups(p.Inspect(), defined)
	return err
}

// Stage stores the archive and the files of the DAGs, and returns what to deploy. The report must have no errors.
func (p *Project) Stage(ctx context.Context, zipped models.Blob) ([]store.Publication, error) {
	dags, err := p.bundled(func(Entry) bool { return true })
	if err != nil {
		return nil, err
	}
	return publish.StageUpload(ctx, p.store, p.name, zipped, dags)
}

// ReadFolder reads dir as if it took the place of the DAG folder, beside the uploads and the pools that the DAG folder
// does not define. The report includes those pools, and its paths start at dir.
func ReadFolder(ctx context.Context, s *store.Store, dir string, formats ...dag.Format) (*Report, error) {
	at, err := compile.LocateRoot(dir, ".", formats)
	if err != nil {
		return nil, err
	}
	r, uploaded, err := reportBeside(ctx, s, at, func(row models.Dag) bool { return row.Uploaded && !row.Missing })
	if err != nil {
		return nil, err
	}
	for _, row := range uploaded {
		if i := slices.IndexFunc(r.definitions, func(d *dag.Definition) bool { return d.DAG.ID == row.ID }); i >= 0 {
			r.fail(dag.Problem{Position: r.definitions[i].At, Message: fmt.Sprintf("the id %q belongs to an uploaded DAG: give this one another id", row.ID)})
		}
	}
	r.addPoolsFile()
	r.check(s.Now())
	known, err := s.Dags.Errors(ctx)
	r.Errors = slices.DeleteFunc(r.Errors, func(problem dag.Problem) bool {
		i := slices.IndexFunc(known, func(e models.DagError) bool { return e.File == problem.File && e.Message == problem.Message })
		if i >= 0 {
			r.StillBroken = append(r.StillBroken, known[i])
		}
		return i >= 0
	})
	return r, err
}

// recompileUploads compiles the archives of uploads again if an earlier release compiled their DAGs, so that they follow
// the same rules as the DAGs of the folder. An upload that fails to compile stays as it is.
func (b *Bag) recompileUploads(ctx context.Context, term *store.Term) error {
	uploads, err := b.store.Projects.OutdatedUploads(ctx, dag.CurrentFormat)
	for i := 0; i < len(uploads) && err == nil; i++ {
		if publications, compileErr := b.compileUpload(ctx, uploads[i]); compileErr == nil {
			err = term.Republish(ctx, uploads[i], publications, b.now())
		} else {
			b.log.Warn("a project that an earlier release compiled cannot be compiled again, and keeps that release's rules: deploy it again",
				zap.String("project", string(uploads[i].Project)), zap.Error(compileErr))
		}
	}
	return err
}

func (b *Bag) compileUpload(ctx context.Context, upload models.Upload) ([]store.Publication, error) {
	content, err := b.store.Files.Blob(ctx, upload.Archive)
	if err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp("", "tideway-upload-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(root)
	project, err := ReadProject(ctx, b.store, root, upload, content, b.formats...)
	if err != nil {
		return nil, err
	}
	// What a DAG refers to may have changed since it was deployed, which is no fault of its files.
	for _, problem := range project.Errors {
		if !slices.ContainsFunc(project.findings, func(found compile.Finding) bool { return found.Problem == problem }) {
			return nil, errors.New(problem.String())
		}
	}
	// Azkaban and Oozie DAGs are not republished, since they depend on the settings of the server that took the upload.
	project.Dags = slices.DeleteFunc(project.Dags, func(e Entry) bool { return e.source.ProjectTop() != nil })
	return project.Stage(ctx, models.Blob{Hash: upload.Archive, Content: content})
}
