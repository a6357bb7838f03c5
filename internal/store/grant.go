package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

const grantOrder = "project, group_name, user_name, role"

func (s Grants) List(ctx context.Context) ([]models.Grant, error) {
	return findAll[models.Grant](s.read(ctx).Order(grantOrder), "list grants")
}

// Of returns the grants of a user and of their groups.
func (s Grants) Of(ctx context.Context, name models.UserName) ([]models.Grant, error) {
	query := s.read(ctx).Where("user_name = ? OR user_name = '' AND group_name IN (SELECT group_name FROM memberships WHERE user_name = ?)", name, name).
		Order(grantOrder)
	return findAll[models.Grant](query, "read the roles of %s", name)
}

// Add stores the grants that are new. It fails with ErrNotFound if a grant is for a user who does not exist.
func (s Grants) Add(ctx context.Context, grants []models.Grant) error {
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		for _, grant := range grants {
			// The lock keeps the user from being deleted meanwhile, since a later user of the same name would inherit
			// the grant.
			if grant.UserName != "" {
				if err := tx.Clauses(forUpdate).Take(&models.User{}, "name = ?", grant.UserName).Error; err != nil {
					return err
				}
			}
		}
		return insertNew(tx, grants)
	}), "grant roles")
}

// Revoke removes grants. It fails with ErrNotFound, and removes none, unless all of them exist.
func (s Grants) Revoke(ctx context.Context, grants []models.Grant) error {
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		for g := range setOf(grants) {
			err := needRows(tx.Exec("DELETE FROM grants WHERE user_name = ? AND group_name = ? AND project = ? AND role = ?", g.UserName, g.GroupName, g.Project, g.Role))
			if err != nil {
				return err
			}
		}
		return nil
	}), "revoke roles")
}
