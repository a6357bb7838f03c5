package ops

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// ProjectVersion is one upload of a project.
type ProjectVersion struct {
	Project   models.ProjectName `json:"project"`
	Version   int                `json:"version"`
	SHA256    models.Hash        `json:"sha256"`
	Size      int64              `json:"size"`
	Dags      int                `json:"dags"`
	Restores  int                `json:"restores,omitempty" doc:"The version that it was rolled back to"`
	CreatedBy models.UserName    `json:"created_by"`
	CreatedAt time.Time          `json:"created_at"`
}

func versionView(u *models.Upload) ProjectVersion {
	return ProjectVersion{
		Project: u.Project, Version: u.Number, SHA256: u.Archive, Size: u.Size, Dags: u.Dags, Restores: u.Restores,
		CreatedBy: u.CreatedBy, CreatedAt: u.CreatedAt,
	}
}

type VersionsQuery struct {
	Paging
	Project models.ProjectName `path:"project"`
}

// Versions lists the uploads of a project that are still kept, the newest first.
func (o Projects) Versions(ctx context.Context, query VersionsQuery) (page Page[ProjectVersion], err error) {
	uploads, err := o.findUploads(ctx, query.Project, models.RoleRead)
	if err != nil {
		return page, err
	}
	return paginate(&query.Paging, mapRows(uploads, versionView), func(v *ProjectVersion) string { return keyOf(math.MaxInt32 - v.Version) })
}

// findUploads returns a project's uploads, the newest first. It refuses if there are none.
func (o Projects) findUploads(ctx context.Context, project models.ProjectName, role models.Role) ([]models.Upload, error) {
	if err := need(ctx, role, project); err != nil {
		return nil, err
	}
	uploads, err := o.store.Projects.Uploads(ctx, project)
	if err == nil && len(uploads) == 0 {
		err = refuse(NotFound, "nothing has been uploaded as project %.250q: see `tideway projects list`", project)
	}
	return uploads, err
}

func (o Projects) readArchive(ctx context.Context, uploads []models.Upload, number int) ([]byte, error) {
	at := slices.IndexFunc(uploads, func(u models.Upload) bool { return u.Number == number })
	if at < 0 {
		return nil, refuse(NotFound, "project %s has no version %d: those from %d to %d are kept", uploads[0].Project, number, uploads[len(uploads)-1].Number, uploads[0].Number)
	}
	return o.store.Files.Blob(ctx, uploads[at].Archive)
}

type ArchiveRef struct {
	Project models.ProjectName `path:"project"`
	Version int                `query:"version" minimum:"1" doc:"The one in use if absent"`
}

// Download writes the zip file that was uploaded.
func (o Projects) Download(ctx context.Context, ref ArchiveRef, to io.Writer) error {
	uploads, err := o.findUploads(ctx, ref.Project, models.RoleRead)
	if err != nil {
		return err
	}
	content, err := o.readArchive(ctx, uploads, cmp.Or(ref.Version, uploads[0].Number))
	if err == nil {
		_, err = to.Write(content)
	}
	return err
}
