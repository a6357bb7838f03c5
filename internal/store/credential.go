package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

// Create stores a credential, and sets its id.
func (s Credentials) Create(ctx context.Context, credential *models.Credential) error {
	return wrap(s.transact(ctx, func(tx *gorm.DB) error { return tx.Create(credential).Error }), "store a %s", credential.Kind)
}

// Get returns the credential with a hash, unless it has expired or its user is disabled.
func (s Credentials) Get(ctx context.Context, hash models.Hash) (models.Credential, error) {
	query := s.read(ctx).Where(`hash = ? AND (expires_at IS NULL OR expires_at > ?)
		AND NOT (SELECT disabled FROM users WHERE users.name = user_name)`, hash, s.Now())
	return take[models.Credential](query, "look up a credential")
}

// Touch records that a credential is in use, and when it now expires.
func (s Credentials) Touch(ctx context.Context, id models.CredentialID, expiresAt *time.Time) error {
	err := s.db.WithContext(ctx).Exec("UPDATE credentials SET used_at = ?, expires_at = ? WHERE id = ?", s.Now(), expiresAt, id).Error
	return wrap(err, "record the use of a credential")
}

// Tokens returns the tokens that match the fields set in like, the oldest first.
func (s Credentials) Tokens(ctx context.Context, like models.Credential) ([]models.Credential, error) {
	like.Kind = models.TokenCredential
	return findAll[models.Credential](s.read(ctx).Where(&like).Order("id"), "list tokens")
}

// RevokeToken ends a token, and every credential that was created with it directly or indirectly. It returns the ids of
// the other tokens that were ended.
func (s Credentials) RevokeToken(ctx context.Context, id models.CredentialID) (others []models.CredentialID, _ error) {
	var ended []models.Credential
	err := s.transact(ctx, func(tx *gorm.DB) error {
		return needRows(tx.Raw(`
			WITH RECURSIVE family (id) AS (
				SELECT id FROM credentials WHERE id = ?
				UNION SELECT credentials.id FROM credentials JOIN family ON credentials.made_with = family.id)
			DELETE FROM credentials WHERE id IN (SELECT id FROM family) RETURNING id, kind`, id).Scan(&ended))
	})
	for i := range ended {
		if ended[i].ID != id && ended[i].Kind == models.TokenCredential {
			others = append(others, ended[i].ID)
		}
	}
	slices.Sort(others)
	return others, wrap(err, "revoke token %d", id)
}

// Delete ends a session.
func (s Credentials) Delete(ctx context.Context, id models.CredentialID) error {
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		return needRows(tx.Exec("DELETE FROM credentials WHERE id = ?", id))
	}), "delete a credential")
}

func endSessions(tx *gorm.DB, name models.UserName, keep models.CredentialID) error {
	return tx.Exec("DELETE FROM credentials WHERE user_name = ? AND kind <> ? AND id <> ?", name, models.TokenCredential, keep).Error
}

// SignIn is what a sign-in writes.
type SignIn struct {
	Session *models.Credential
	// User is the row against which the sign-in was checked, with the Subject and Email from the identity provider.
	User models.User
	// Groups replace the memberships that the provider gave at the last sign-in.
	Groups []models.Membership
	// Link is the sign-in link to use up, or 0. With a link, NewPassword may hold the hash of a new password.
	Link        models.CredentialID
	NewPassword string
}

// SignIn starts a session. It fails with ErrNotFound if the user was disabled or their password or subject changed
// after in.User was read, or if the sign-in link has been used already.
func (s Credentials) SignIn(ctx context.Context, in SignIn) error {
	user := in.User
	user.Subject, user.Email = cleanText(user.Subject), cleanText(user.Email)
	return wrap(s.transact(ctx, func(tx *gorm.DB) error {
		err := needRows(tx.Exec(`
			UPDATE users SET subject = ?, email = ?, password_hash = ?, signed_in_at = ?
			WHERE name = ? AND NOT disabled AND password_hash = ? AND subject IN ('', ?)`,
			user.Subject, user.Email, cmp.Or(in.NewPassword, user.PasswordHash), s.Now(), user.Name, user.PasswordHash, user.Subject))
		if err == nil && in.Link != 0 {
			err = needRows(tx.Exec("DELETE FROM credentials WHERE id = ?", in.Link))
		}
		if err == nil && in.NewPassword != "" {
			err = endSessions(tx, user.Name, 0)
		}
		if err == nil {
			err = tx.Exec("DELETE FROM credentials WHERE user_name = ? AND (kind = ? OR kind = ? AND expires_at < ?)",
				user.Name, models.LinkCredential, models.SessionCredential, s.Now()).Error
		}
		if err == nil {
			err = tx.Exec("DELETE FROM memberships WHERE user_name = ? AND from_provider", user.Name).Error
		}
		if err == nil {
			err = insertNew(tx, in.Groups)
		}
		if err != nil {
			return err
		}
		return tx.Create(in.Session).Error
	}), "sign in %s", user.Name)
}

// SignInCount is the number of failed or unfinished sign-ins from one source, and when that count expires.
type SignInCount struct {
	Count int
	Until time.Time
}

// CountSignIn adds one to the count of a source. The count expires when window has passed since its first sign-in.
func (s Credentials) CountSignIn(ctx context.Context, source models.Hash, window time.Duration) (count SignInCount, err error) {
	db := s.db.WithContext(ctx)
	if err = db.Exec("DELETE FROM sign_in_counts WHERE until <= ?", s.Now()).Error; err == nil {
		err = db.Raw(`
			INSERT INTO sign_in_counts (source, count, until) VALUES (?, 1, ?)
			ON CONFLICT (source) DO UPDATE SET count = sign_in_counts.count + 1 RETURNING count, until`, source, s.Now().Add(window)).Scan(&count).Error
	}
	return count, wrap(err, "count a sign-in")
}

// UncountSignIn subtracts one from the count of a source, for a sign-in that should not count as failed.
func (s Credentials) UncountSignIn(ctx context.Context, source models.Hash) error {
	err := s.db.WithContext(ctx).Exec("UPDATE sign_in_counts SET count = count - 1 WHERE source = ? AND count > 0", source).Error
	return wrap(err, "count a sign-in")
}
