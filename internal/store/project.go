package store

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/models"
)

// List returns the projects that are deployed by upload, ordered by name.
func (s Projects) List(ctx context.Context) ([]models.Project, error) {
	return findAll[models.Project](s.read(ctx).Order("name"), "list projects")
}

// Like returns the upload project with this name, ignoring letter case, or nil.
func (s Projects) Like(ctx context.Context, name models.ProjectName) (*models.Project, error) {
	project, err := takePointer[models.Project](s.read(ctx).Where("folded = ?", cleanText(name.Folded())), "read project %s", name)
	return project, ignoreNotFound(err)
}

// InFolder returns the names of the projects that the DAG folder has.
func (s Projects) InFolder(ctx context.Context) ([]models.ProjectName, error) {
	query := s.read(ctx).Raw("SELECT DISTINCT project FROM dags WHERE NOT uploaded AND NOT missing ORDER BY project")
	return findAll[models.ProjectName](query, "list the projects of the DAG folder")
}

// Create stores a project that has no upload yet, together with its grants. It fails with ErrExists if a project has
// the same name, ignoring letter case.
func (s Projects) Create(ctx context.Context, project models.Project, grants []models.Grant) error {
	project.Folded, project.Description = project.Name.Folded(), cleanText(project.Description)
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		if err := tx.Create(&project).Error; err != nil {
			return err
		}
		return insertNew(tx, grants)
	}), "create project %s", project.Name)
}

// ensureProject creates an upload's project if it is new. It fails with ErrExists if a name differs only in case.
func ensureProject(tx *gorm.DB, upload *models.Upload) error {
	project := models.Project{Name: upload.Project, Folded: upload.Project.Folded(), CreatedBy: upload.CreatedBy, CreatedAt: upload.CreatedAt}
	return tx.Clauses(clause.OnConflict{Columns: []clause.Column{{Name: "name"}}, DoNothing: true}).Create(&project).Error
}
