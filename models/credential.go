package models

import "time"

// CredentialID identifies a credential, and is no secret.
type CredentialID int64

type CredentialKind string

const (
	// SessionCredential is kept in a browser's cookie.
	SessionCredential CredentialKind = "session"
	// TokenCredential is for programs.
	TokenCredential CredentialKind = "token"
	// LinkCredential is exchanged for a session, once.
	LinkCredential CredentialKind = "link"
)

// Credential is a random text that stands for a user. Only its hash is stored.
type Credential struct {
	ID       CredentialID `gorm:"primaryKey"`
	Hash     Hash
	Kind     CredentialKind
	UserName UserName
	// MadeWith is the token with which this credential was created, or 0. Revoking that token revokes this credential
	// too.
	MadeWith CredentialID
	// Name tells a user's tokens apart.
	Name      string
	CreatedAt time.Time
	// UsedAt is when the credential was last used. It may be up to a minute behind.
	UsedAt    *time.Time
	ExpiresAt *time.Time
}
