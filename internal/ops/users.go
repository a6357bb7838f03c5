package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type Users struct {
	store   store.Users
	grants  store.Grants
	cluster store.Cluster
	auth    auth.Authenticator
}

type User struct {
	Name        models.UserName    `json:"name"`
	Provider    models.Provider    `json:"provider,omitempty" doc:"Absent for someone who has the database itself"`
	Email       string             `json:"email,omitempty"`
	Disabled    bool               `json:"disabled"`
	HasPassword bool               `json:"has_password"`
	Groups      []models.GroupName `json:"groups"`
	Grants      []Grant            `json:"grants" doc:"Their own, and those of their groups"`
	SignedInAt  *time.Time         `json:"signed_in_at,omitempty"`
}

// userView converts a row to a User. It ignores the memberships and grants that do not apply to that user.
func userView(row *models.User, memberships []models.Membership, grants []models.Grant) User {
	view := User{
		Name: row.Name, Provider: row.Provider, Email: row.Email, Disabled: row.Disabled, HasPassword: row.PasswordHash != "",
		SignedInAt: row.SignedInAt, Groups: []models.GroupName{}, Grants: []Grant{},
	}
	for _, m := range memberships {
		if m.UserName == row.Name {
			view.Groups = append(view.Groups, m.GroupName)
		}
	}
	for i := range grants {
		if g := &grants[i]; g.UserName == row.Name || slices.Contains(view.Groups, g.GroupName) {
			view.Grants = append(view.Grants, grantView(g))
		}
	}
	return view
}

func (o Users) List(ctx context.Context, paging Paging) (page Page[User], err error) {
	if err := needAdmin(ctx); err != nil {
		return page, err
	}
	rows, rowsErr := o.store.List(ctx)
	memberships, membershipsErr := o.store.Memberships(ctx, "")
	grants, grantsErr := o.grants.List(ctx)
	shown, err := paginate(&paging, rows, func(u *models.User) models.UserName { return u.Name })
	page = Page[User]{Items: mapRows(shown.Items, func(u *models.User) User { return userView(u, memberships, grants) }), Next: shown.Next}
	return page, cmp.Or(rowsErr, membershipsErr, grantsErr, err)
}

func (o Users) Me(ctx context.Context) (User, error) {
	if actor := ActorOf(ctx); actor.Credential == nil {
		return User{Name: actor.Name, Groups: []models.GroupName{}, Grants: mapRows(actor.Grants, grantView)}, NeedSomeone(ctx)
	}
	return o.Get(ctx, ActorOf(ctx).Name)
}

func (o Users) Get(ctx context.Context, name models.UserName) (User, error) {
	if err := needSelfOrAdmin(ctx, name); err != nil {
		return User{}, err
	}
	row, err := findUser(ctx, o.store, name)
	if err != nil {
		return User{}, err
	}
	memberships, membershipsErr := o.store.Memberships(ctx, name)
	grants, err := o.grants.Of(ctx, name)
	return userView(&row, memberships, grants), cmp.Or(membershipsErr, err)
}

func findUser(ctx context.Context, users store.Users, name models.UserName) (models.User, error) {
	user, err := users.Get(ctx, name)
	return user, refuseIfNoUser(err, name)
}

func refuseIfNoUser(err error, name models.UserName) error {
	return refuseIf(err, store.ErrNotFound, NotFound, "there is no user %.250q: an admin can add one with `tideway users create`", name)
}

func (o Users) findLocalUser(ctx context.Context, name models.UserName) (models.User, error) {
	user, err := findUser(ctx, o.store, name)
	if err == nil && user.Provider != models.LocalProvider {
		err = refuse(Conflict, "user %s signs in through OpenID Connect, and has no password or link", name)
	}
	return user, err
}

type NewUser struct {
	Name     models.UserName    `json:"name"`
	Provider models.Provider    `json:"provider,omitempty" enum:"local,oidc" doc:"local if absent"`
	Password string             `json:"password,omitempty"`
	Imported bool               `json:"imported,omitempty" doc:"The password comes from another system, and is kept even if it is short"`
	Email    string             `json:"email,omitempty" maxLength:"250"`
	Groups   []models.GroupName `json:"groups,omitempty" maxItems:"1000"`
	Roles    []models.Role      `json:"roles,omitempty" maxItems:"10" enum:"read,write,execute,schedule,admin,metrics"`
	Project  models.ProjectName `json:"project,omitempty" doc:"What the roles are granted on; everything if absent"`
}

func (o Users) Create(ctx context.Context, request NewUser) (User, error) {
	if err := cmp.Or(needAdmin(ctx), invalid("name", auth.CheckName(request.Name))); err != nil {
		return User{}, err
	}
	if same, err := o.store.Like(ctx, request.Name); !errors.Is(err, store.ErrNotFound) {
		return User{}, cmp.Or(err, refuse(Conflict, "there is a user %s already", same.Name))
	}
	row := models.User{Name: request.Name, Provider: cmp.Or(request.Provider, models.LocalProvider), Email: request.Email, CreatedAt: o.store.Now()}
	grants, err := RoleChange{User: row.Name, Roles: request.Roles, Project: request.Project}.grants()
	switch {
	case err != nil || request.Password == "":
	case row.Provider != models.LocalProvider:
		err = invalidf("password", "a user who signs in through OpenID Connect has no password: leave it out")
	case request.Imported && auth.CheckOldPassword(request.Password) == nil:
		row.PasswordHash, err = auth.HashPassword(request.Password)
	default:
		row.PasswordHash, err = hashPassword(request.Password)
	}
	memberships := mapRows(request.Groups, func(group *models.GroupName) models.Membership {
		err = cmp.Or(err, invalid("groups", auth.CheckGroupName(*group)))
		return models.Membership{UserName: row.Name, GroupName: *group}
	})
	if err != nil {
		return User{}, err
	}
	request.Password = ""
	if err := o.store.Create(audited(ctx, auditEvent{action: "user.create", project: request.Project, target: string(row.Name), detail: request}), row, memberships, grants); err != nil {
		return User{}, refuseIf(err, store.ErrExists, Conflict, "there is a user %s already", row.Name)
	}
	return readBack(userView(&row, memberships, grants), func() (User, error) { return o.Get(ctx, row.Name) }), nil
}

// UserChange changes only the fields that are not nil.
type UserChange struct {
	Email    *string `json:"email,omitempty" maxLength:"250"`
	Disabled *bool   `json:"disabled,omitempty" doc:"A disabled user cannot sign in, and their tokens do not work"`
}

// Update changes a user's email address, or disables or enables the user.
func (o Users) Update(ctx context.Context, name models.UserName, change UserChange) (User, error) {
	if err := needAdmin(ctx); err != nil {
		return User{}, err
	}
	if ActorOf(ctx).Is(name) && change.Disabled != nil && *change.Disabled {
		return User{}, refuse(Conflict, "you cannot disable yourself: ask another admin")
	}
	user, err := o.Get(ctx, name)
	if err != nil {
		return User{}, err
	}
	if err := o.store.Update(audited(ctx, auditEvent{action: "user.update", target: string(name), detail: change}), name, change.Email, change.Disabled); err != nil {
		return User{}, refuseIfNoUser(err, name)
	}
	user.Email, user.Disabled = *cmp.Or(change.Email, &user.Email), *cmp.Or(change.Disabled, &user.Disabled)
	return user, nil
}

// Delete removes a user with their roles and tokens, and returns them as they were.
func (o Users) Delete(ctx context.Context, name models.UserName) (User, error) {
	if err := needAdmin(ctx); err != nil {
		return User{}, err
	}
	if ActorOf(ctx).Is(name) {
		return User{}, refuse(Conflict, "you cannot delete yourself: ask another admin")
	}
	user, err := o.Get(ctx, name)
	if err != nil {
		return user, err
	}
	return user, refuseIfNoUser(o.store.Delete(audited(ctx, auditEvent{action: "user.delete", target: string(name)}), name), name)
}
