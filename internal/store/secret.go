package store

import (
	"context"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/models"
)

// List returns all secrets, by project and name.
func (s Secrets) List(ctx context.Context) ([]models.Secret, error) {
	return findAll[models.Secret](s.read(ctx).Where("project <> ?", models.RetiredKeys).Order("project, name"), "list secrets")
}

// RetiredKeys returns the keys that a rotation has replaced. They are kept for the outputs that were encrypted with
// them.
func (s Secrets) RetiredKeys(ctx context.Context) ([]models.Secret, error) {
	return findAll[models.Secret](s.read(ctx).Where("project = ?", models.RetiredKeys), "read the retired keys")
}

// For returns the named secret of a DAG's project, or else the global secret of that name.
func (s Secrets) For(ctx context.Context, id models.DagID, name string) (secret models.Secret, found bool, err error) {
	err = s.read(ctx).Where("name = ? AND project IN ('', (SELECT project FROM dags WHERE id = ?))", cleanText(name), id).
		Order("project DESC").Take(&secret).Error
	return secret, err == nil, ignoreNotFound(wrap(err, "read secret %s", name))
}

// Set stores a secret, and replaces any secret of the same project and name.
func (s Secrets) Set(ctx context.Context, secret models.Secret) error {
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&secret).Error
	}), "set secret %s", secret.Name)
}

func (s Secrets) Delete(ctx context.Context, project models.ProjectName, name string) error {
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		return needRows(tx.Exec("DELETE FROM secrets WHERE project = ? AND name = ?", project, name))
	}), "delete secret %s", name)
}

// Reseal calls reseal on every secret, and stores the results and the retired keys in one transaction. It returns the
// number of secrets. An error of reseal is returned as it is.
func (s Secrets) Reseal(ctx context.Context, retired []models.Secret, reseal func(*models.Secret) error) (int, error) {
	var secrets []models.Secret
	err := s.transact(ctx, func(tx *gorm.DB) error {
		if err := tx.Where("project <> ?", models.RetiredKeys).Order("project, name").Clauses(forUpdate).Find(&secrets).Error; err != nil {
			return wrap(err, "lock the secrets")
		}
		for i := range secrets {
			if err := reseal(&secrets[i]); err != nil {
				return err
			}
		}
		return wrap(insert(tx.Clauses(clause.OnConflict{UpdateAll: true}), slices.Concat(secrets, retired)), "store the secrets")
	})
	return len(secrets), err
}
