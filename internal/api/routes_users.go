package api

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

const (
	userPath   = Prefix + "/users/{name}"
	memberPath = Prefix + "/groups/{group}/members/{user}"
)

var (
	GetMe       = Route[None, ops.User]{"get-me", http.MethodGet, Prefix + "/me", "Describe the user who asks"}
	ListUsers   = Route[ops.Paging, ops.Page[ops.User]]{"list-users", http.MethodGet, Prefix + "/users", "List the users"}
	CreateUser  = Route[With[ops.NewUser], ops.User]{"create-user", http.MethodPost, Prefix + "/users", "Create a user"}
	GetUser     = Route[Named, ops.User]{"get-user", http.MethodGet, userPath, "Describe a user"}
	UpdateUser  = Route[ForNamed[ops.UserChange], ops.User]{"update-user", http.MethodPatch, userPath, "Change, disable or enable a user"}
	DeleteUser  = Route[Named, ops.User]{"delete-user", http.MethodDelete, userPath, "Delete a user"}
	SetPassword = Route[ForNamed[ops.NewPassword], ops.User]{"set-password", http.MethodPut, userPath + "/password", "Set a user's password"}
	CreateLink  = Route[Named, ops.Link]{"create-link", http.MethodPost, userPath + "/link", "Create a link that signs a user in once"}

	ListGroups   = Route[ops.Paging, ops.Page[ops.Group]]{"list-groups", http.MethodGet, Prefix + "/groups", "List the groups"}
	AddMember    = Route[ops.Member, ops.Member]{"add-member", http.MethodPut, memberPath, "Put a user in a group"}
	RemoveMember = Route[ops.Member, ops.Member]{"remove-member", http.MethodDelete, memberPath, "Take a user out of a group"}

	ListGrants = Route[ops.ProjectQuery, ops.Page[ops.Grant]]{"list-roles", http.MethodGet, Prefix + "/roles", "List who has which role"}
	Grant      = Route[With[ops.RoleChange], ops.RoleChange]{"grant-roles", http.MethodPost, Prefix + "/roles/grant", "Give roles to a user or a group"}
	Revoke     = Route[With[ops.RoleChange], ops.RoleChange]{"revoke-roles", http.MethodPost, Prefix + "/roles/revoke", "Take roles from a user or a group"}
)

func serveUsers(a *API, users ops.Users, groups ops.Groups, grants ops.Grants) {
	serve(a, GetMe, func(ctx context.Context, _ None) (ops.User, error) { return users.Me(ctx) })
	serve(a, ListUsers, users.List)
	serve(a, CreateUser, withBody(users.Create))
	serve(a, GetUser, withName(users.Get))
	serve(a, UpdateUser, withNameAndBody(users.Update))
	serve(a, DeleteUser, withName(users.Delete))
	serve(a, SetPassword, withNameAndBody(users.SetPassword))
	serve(a, CreateLink, withName(users.CreateLink))

	serve(a, ListGroups, groups.List)
	serve(a, AddMember, groups.AddMember)
	serve(a, RemoveMember, groups.RemoveMember)

	serve(a, ListGrants, grants.List)
	serve(a, Grant, withBody(grants.Add))
	serve(a, Revoke, withBody(grants.Revoke))
}
