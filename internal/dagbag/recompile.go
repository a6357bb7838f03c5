package dagbag

import (
	"context"
	"errors"
	"os"
	"slices"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// recompileUploads compiles the archives of uploads again if an earlier release compiled their DAGs, so that they
// follow the same rules as those of the DAG folder. One that no longer compiles stays as it is.
func (b *Bag) recompileUploads(ctx context.Context, term *store.Term) error {
	uploads, err := b.store.Projects.OutdatedUploads(ctx, dag.CurrentFormat)
	for i := 0; i < len(uploads) && err == nil; i++ {
		if publications, fault := b.compileUpload(ctx, uploads[i]); fault == nil {
			err = term.Republish(ctx, uploads[i], publications, b.now())
		} else {
			b.log.Warn("a project that an earlier release compiled cannot be compiled again, and keeps that release's rules: deploy it again",
				zap.String("project", string(uploads[i].Project)), zap.Error(fault))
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
		if !slices.ContainsFunc(project.findings, func(found finding) bool { return found.Problem == problem }) {
			return nil, errors.New(problem.String())
		}
	}
	// The DAGs of a project format were compiled with the settings of the process that took the upload, and stay.
	project.Dags = slices.DeleteFunc(project.Dags, func(e Entry) bool { return e.source.whole != nil })
	return project.Stage(ctx, models.Blob{Hash: upload.Archive, Content: content})
}
