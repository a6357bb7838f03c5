package store

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/models"
)

// List returns the projects that take uploads, by name.
func (s Projects) List(ctx context.Context) ([]models.Project, error) {
	return findAll[models.Project](s.read(ctx).Order("name"), "list projects")
}

// Like returns the project that takes uploads and has this name in any case, or nil.
func (s Projects) Like(ctx context.Context, name models.ProjectName) (*models.Project, error) {
	project, err := takePointer[models.Project](s.read(ctx).Where("folded = ?", cleanText(name.Folded())), "read project %s", name)
	return project, ignoreNotFound(err)
}

// InFolder returns the names of the projects that the DAG folder has.
func (s Projects) InFolder(ctx context.Context) ([]models.ProjectName, error) {
	query := s.read(ctx).Raw("SELECT DISTINCT project FROM dags WHERE NOT uploaded AND NOT missing ORDER BY project")
	return findAll[models.ProjectName](query, "list the projects of the DAG folder")
}

// Create stores a project with no upload, and grants roles. It fails with ErrExists if one has that name in any case.
func (s Projects) Create(ctx context.Context, project models.Project, grants []models.Grant) error {
	project.Folded, project.Description = project.Name.Folded(), cleanText(project.Description)
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		if err := tx.Create(&project).Error; err != nil {
			return err
		}
		return insertNew(tx, grants)
	}), "create project %s", project.Name)
}

// ensureProject creates the project of a first upload. It fails with ErrExists if one has that name in another case.
func ensureProject(tx *gorm.DB, upload *models.Upload) error {
	project := models.Project{Name: upload.Project, Folded: upload.Project.Folded(), CreatedBy: upload.CreatedBy, CreatedAt: upload.CreatedAt}
	return tx.Clauses(clause.OnConflict{Columns: []clause.Column{{Name: "name"}}, DoNothing: true}).Create(&project).Error
}
