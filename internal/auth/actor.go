// Package auth finds out who makes a request and which roles they have. Package ops decides which role a request needs.
//
// A Provider (passwords or OpenID Connect) identifies a user, within the limits in throttle.go. The Authenticator then
// starts a session, and later turns the session or a token into an Actor.
package auth

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Actor is whoever makes a request. The zero value is anonymous and has no role.
type Actor struct {
	Name   models.UserName
	Groups []models.GroupName
	// Grants include the grants of the user's groups.
	Grants []models.Grant
	// Credential is the token or session that the request came with. It is nil for an Operator.
	Credential *models.Credential
	// Address is where the request came from, if it came over the network.
	Address string
}

// Operator returns the actor for someone who opens the database directly, and so may do anything. name need not belong
// to a stored user.
func Operator(name models.UserName) Actor {
	return Actor{Name: name, Grants: []models.Grant{{Role: models.RoleAdmin}}}
}

func includes(granted, needed models.Role) bool {
	return granted == needed || granted == models.RoleAdmin
}

// Can reports whether the actor has a role on a project. With AllProjects, the role must be granted on all projects.
func (a Actor) Can(role models.Role, project models.ProjectName) bool {
	return slices.ContainsFunc(a.Grants, func(g models.Grant) bool {
		return includes(g.Role, role) && (g.Project == models.AllProjects || g.Project == project)
	})
}

// Projects returns the projects on which the actor has any of the roles. A nil result means all projects, and an empty
// result means none.
func (a Actor) Projects(roles ...models.Role) []models.ProjectName {
	projects := []models.ProjectName{}
	for _, g := range a.Grants {
		switch {
		case !slices.ContainsFunc(roles, func(role models.Role) bool { return includes(g.Role, role) }):
		case g.Project == models.AllProjects:
			return nil
		default:
			projects = append(projects, g.Project)
		}
	}
	return projects
}

// Is reports whether the actor has signed in as this user.
func (a Actor) Is(name models.UserName) bool { return a.Credential != nil && a.Name == name }

// Token returns the id of the token that the request came with, or 0 if it came with none.
func (a Actor) Token() models.CredentialID {
	if a.Credential == nil || a.Credential.Kind != models.TokenCredential {
		return 0
	}
	return a.Credential.ID
}

// Via says, for the audit log, how the actor was authenticated.
func (a Actor) Via() string {
	switch {
	case a.Credential == nil:
		return "database"
	case a.Credential.Kind == models.TokenCredential:
		return fmt.Sprintf("token %d (%s)", a.Credential.ID, a.Credential.Name)
	default:
		return string(a.Credential.Kind)
	}
}

// CheckName returns why a user cannot have this name, or nil. It allows what OpenID providers commonly send.
func CheckName[Name ~string](name Name) error {
	text := string(name)
	allowed := func(r rune) bool { return dag.IsNameRune(r) || strings.ContainsRune("@+:/'| ", r) }
	if strings.Trim(text, "./") == "" || strings.TrimSpace(text) != text || utf8.RuneCountInString(text) > dag.MaxNameLength ||
		strings.ContainsFunc(text, func(r rune) bool { return !allowed(r) }) {
		return fmt.Errorf("%.60q cannot name a user: use up to %d letters, digits, inner spaces and _ - . @ + : / ' |", text, dag.MaxNameLength)
	}
	return nil
}

// CheckGroupName returns an error if a group cannot have this name. It allows nearly any text, because directories such
// as LDAP may send a group's whole distinguished name.
func CheckGroupName[Name ~string](name Name) error {
	const longest = 1000
	text := string(name)
	if strings.Trim(text, "./") == "" || strings.TrimSpace(text) != text || len(text) > longest || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%.60q cannot name a group: use one line of up to %d bytes, with no space at either end", text, longest)
	}
	return nil
}
