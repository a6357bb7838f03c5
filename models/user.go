package models

import (
	"strings"
	"time"
)

// Folded returns an email address in lower case, and any other name unchanged. Only ASCII letters are folded, since a
// letter such as the Kelvin sign would turn the name into someone else's address.
func (n UserName) Folded() UserName {
	if !strings.Contains(string(n), "@") {
		return n
	}
	return UserName(strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, string(n)))
}

// Matches reports whether two names are the same, or one address in different letter cases.
func (n UserName) Matches(other UserName) bool { return n.Folded() == other.Folded() }

// Provider says how a user signs in.
type Provider string

const (
	LocalProvider Provider = "local"
	OIDCProvider  Provider = "oidc"
)

// User is someone, or some program, that may sign in.
type User struct {
	Name     UserName `gorm:"primaryKey"`
	Provider Provider
	// Subject is the provider's lasting id of the user. It is empty for a local user, and before the first sign-in.
	Subject string
	// PasswordHash is empty while the user has no password.
	PasswordHash string
	Email        string
	Disabled     bool
	CreatedAt    time.Time
	SignedInAt   *time.Time
}

// Membership puts a user in a group. A group is nothing but its members and its grants.
type Membership struct {
	UserName  UserName  `gorm:"primaryKey"`
	GroupName GroupName `gorm:"primaryKey"`
	// FromProvider is set if the identity provider reported the membership. Each sign-in replaces such memberships.
	FromProvider bool
}

// Role is a set of actions that a user may take. RoleAdmin is the only role that includes other roles.
type Role string

const (
	RoleRead     Role = "read"
	RoleWrite    Role = "write"
	RoleExecute  Role = "execute"
	RoleSchedule Role = "schedule"
	RoleAdmin    Role = "admin"
	RoleMetrics  Role = "metrics"
)

func Roles() []Role {
	return []Role{RoleRead, RoleWrite, RoleExecute, RoleSchedule, RoleAdmin, RoleMetrics}
}

// Grant gives a role to a user or else to a group, on one project or on AllProjects.
type Grant struct {
	UserName  UserName    `gorm:"primaryKey"`
	GroupName GroupName   `gorm:"primaryKey"`
	Project   ProjectName `gorm:"primaryKey"`
	Role      Role        `gorm:"primaryKey"`
}
