package store

import (
	"context"
	"errors"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/models"
)

// List returns all users, ordered by name.
func (s Users) List(ctx context.Context) ([]models.User, error) {
	return findAll[models.User](s.read(ctx).Order("name"), "list users")
}

func (s Users) Get(ctx context.Context, name models.UserName) (models.User, error) {
	return take[models.User](s.read(ctx).Where("name = ?", cleanText(string(name))), "read user %s", name)
}

// Like returns the user with this name. Failing that, an email address matches the oldest user in any letter case.
func (s Users) Like(ctx context.Context, name models.UserName) (models.User, error) {
	if user, err := s.Get(ctx, name); !errors.Is(err, ErrNotFound) {
		return user, err
	}
	// Under the column's collation, lower changes only ASCII letters on both databases.
	query := s.read(ctx).Where("name LIKE '%@%' AND lower(name) = ?", cleanText(string(name.Folded()))).Order("created_at, name")
	return take[models.User](query, "read user %s", name)
}

// BySubject returns the user who has this subject id at an identity provider.
func (s Users) BySubject(ctx context.Context, provider models.Provider, subject string) (models.User, error) {
	query := s.read(ctx).Where("subject <> '' AND provider = ? AND subject = ?", provider, cleanText(subject))
	return take[models.User](query, "look up a user")
}

// Create stores a user with groups and grants. It fails with ErrExists when the name is taken.
func (s Users) Create(ctx context.Context, user models.User, groups []models.Membership, grants []models.Grant) error {
	user.Subject, user.Email = cleanText(user.Subject), cleanText(user.Email)
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		if err := tx.Create(&user).Error; err != nil {
			return err
		}
		if err := insertNew(tx, groups); err != nil {
			return err
		}
		return insertNew(tx, grants)
	}), "create user %s", user.Name)
}

// Update sets a user's email address and disabled flag, each unless it is nil. Disabling a user ends their sessions.
func (s Users) Update(ctx context.Context, name models.UserName, email *string, disabled *bool) error {
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		err := needRows(tx.Exec("UPDATE users SET email = coalesce(?, email), disabled = coalesce(?, disabled) WHERE name = ?", email, disabled, name))
		if err != nil || disabled == nil || !*disabled {
			return err
		}
		return endSessions(tx, name, 0)
	}), "change user %s", name)
}

// SetPassword replaces a user's password. It ends their sign-in links, and all their sessions except keep.
func (s Users) SetPassword(ctx context.Context, name models.UserName, hash string, keep models.CredentialID) error {
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		if err := needRows(tx.Exec("UPDATE users SET password_hash = ? WHERE name = ?", hash, name)); err != nil {
			return err
		}
		return endSessions(tx, name, keep)
	}), "set the password of %s", name)
}

// Delete removes a user with their grants, memberships and credentials.
func (s Users) Delete(ctx context.Context, name models.UserName) error {
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		if err := needRows(tx.Exec("DELETE FROM users WHERE name = ?", name)); err != nil {
			return err
		}
		return tx.Exec("DELETE FROM grants WHERE user_name = ?", name).Error
	}), "delete user %s", name)
}

// Memberships returns the groups of a user, or of all users if name is empty, ordered by group and user.
func (s Users) Memberships(ctx context.Context, name models.UserName) ([]models.Membership, error) {
	return findAll[models.Membership](s.read(ctx).Where(&models.Membership{UserName: name}).Order("group_name, user_name"), "list groups")
}

// AddMember puts a user in a group. Sign-ins keep this membership, even if the identity provider does not report it.
func (s Users) AddMember(ctx context.Context, group models.GroupName, name models.UserName) error {
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&models.Membership{UserName: name, GroupName: group}).Error
	}), "add %s to group %s", name, group)
}

func (s Users) RemoveMember(ctx context.Context, group models.GroupName, name models.UserName) error {
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		return needRows(tx.Exec("DELETE FROM memberships WHERE user_name = ? AND group_name = ?", name, group))
	}), "remove %s from group %s", name, group)
}
