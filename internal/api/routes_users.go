package api

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	userPath   = Prefix + "/users/{name}"
	memberPath = Prefix + "/groups/{group}/members/{user}"
)

// The routes of users, groups and roles.
var (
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

func serveUsers(a *API, o *ops.Ops) {
	serve(a, ListUsers, o.Users.List)
	serve(a, CreateUser, func(ctx context.Context, in With[ops.NewUser]) (ops.User, error) { return o.Users.Create(ctx, in.Body) })
	serve(a, GetUser, func(ctx context.Context, in Named) (ops.User, error) {
		return o.Users.Get(ctx, models.UserName(in.Name))
	})
	serve(a, UpdateUser, func(ctx context.Context, in ForNamed[ops.UserChange]) (ops.User, error) {
		return o.Users.Update(ctx, models.UserName(in.Name), in.Body)
	})
	serve(a, DeleteUser, func(ctx context.Context, in Named) (ops.User, error) {
		return o.Users.Delete(ctx, models.UserName(in.Name))
	})
	serve(a, SetPassword, func(ctx context.Context, in ForNamed[ops.NewPassword]) (ops.User, error) {
		return o.Users.SetPassword(ctx, models.UserName(in.Name), in.Body)
	})
	serve(a, CreateLink, func(ctx context.Context, in Named) (ops.Link, error) {
		return o.Users.CreateLink(ctx, models.UserName(in.Name))
	})
	serve(a, ListGroups, o.Groups.List)
	serve(a, AddMember, o.Groups.AddMember)
	serve(a, RemoveMember, o.Groups.RemoveMember)
	serve(a, ListGrants, o.Grants.List)
	serve(a, Grant, func(ctx context.Context, in With[ops.RoleChange]) (ops.RoleChange, error) {
		return o.Grants.Add(ctx, in.Body)
	})
	serve(a, Revoke, func(ctx context.Context, in With[ops.RoleChange]) (ops.RoleChange, error) {
		return o.Grants.Revoke(ctx, in.Body)
	})
}
