package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Grants are the roles that users and groups have on projects.
type Grants struct {
	store store.Grants
	users store.Users
}

type Grant struct {
	User    models.UserName    `json:"user,omitempty"`
	Group   models.GroupName   `json:"group,omitempty"`
	Role    models.Role        `json:"role"`
	Project models.ProjectName `json:"project,omitempty" doc:"Absent for everything"`
}

func grantView(g *models.Grant) Grant {
	return Grant{User: g.UserName, Group: g.GroupName, Role: g.Role, Project: g.Project}
}

// List returns who has which role on the projects that the actor is an admin of.
func (o Grants) List(ctx context.Context, query ProjectQuery) (page Page[Grant], err error) {
	projects, err := scopeOf(ctx, query.Project, models.RoleAdmin)
	if err := cmp.Or(err, needAnywhere(ctx, models.RoleAdmin)); err != nil {
		return page, err
	}
	rows, err := o.store.List(ctx)
	if err != nil {
		return page, err
	}
	rows = slices.DeleteFunc(rows, func(g models.Grant) bool { return !inScope(projects, g.Project) })
	return paginate(&query.Paging, mapRows(rows, grantView), func(g *Grant) string { return keyOf(g.Project, g.Group, g.User, g.Role) })
}

// Visible returns the grants on a project, or with AllProjects on every project that the actor may read. A project's
// admin sees all its grants. Anyone else sees only their own grants and those of their groups.
func (o Grants) Visible(ctx context.Context, project models.ProjectName) ([]Grant, error) {
	projects, err := scopeOf(ctx, project, models.RoleRead)
	if err != nil {
		return nil, err
	}
	actor := ActorOf(ctx)
	rows, err := o.store.List(ctx)
	return mapRows(slices.DeleteFunc(rows, func(g models.Grant) bool {
		visible := actor.Can(models.RoleAdmin, g.Project) || slices.Contains(actor.Grants, g)
		return !visible || g.Project == models.AllProjects || !inScope(projects, g.Project)
	}), grantView), err
}

// RoleChange names roles to grant or revoke, of either a user or a group.
type RoleChange struct {
	User    models.UserName    `json:"user,omitempty"`
	Group   models.GroupName   `json:"group,omitempty"`
	Roles   []models.Role      `json:"roles" minItems:"1" maxItems:"10" nullable:"false" enum:"read,write,execute,schedule,admin,metrics"`
	Project models.ProjectName `json:"project,omitempty" doc:"It need not exist yet; everything if absent"`
}

// Holder returns "user NAME" or "group NAME".
func (c RoleChange) Holder() string {
	if c.Group != "" {
		return "group " + string(c.Group)
	}
	return "user " + string(c.User)
}

func (c RoleChange) grants() (grants []models.Grant, err error) {
	switch {
	case (c.User == "") == (c.Group == ""):
		err = invalidf("user", "name either a user or a group")
	case c.Group != "":
		err = invalid("group", auth.CheckGroupName(c.Group))
	default:
		err = invalid("user", auth.CheckName(c.User))
	}
	for _, role := range c.Roles {
		if !slices.Contains(models.Roles(), role) {
			err = cmp.Or(err, invalidf("roles", "there is no role %.60q: %s", role, dag.Suggest(role, models.Roles())))
		}
		grants = append(grants, models.Grant{UserName: c.User, GroupName: c.Group, Project: c.Project, Role: role})
	}
	return grants, cmp.Or(err, checkScope(c.Project))
}

// checkScope checks the project of a grant or a secret. Any folder can be a project, so it allows any folder's name.
func checkScope(project models.ProjectName) error {
	const longestFolderName = 255
	if len(project) > longestFolderName || strings.ContainsAny(string(project), "/*") {
		return invalidf("project", "%.60q cannot be a project: name one, or leave it out to mean all", project)
	}
	return nil
}

func (o Grants) Add(ctx context.Context, change RoleChange) (RoleChange, error) {
	return change, refuseIfNoUser(o.changeRoles(ctx, "role.grant", change, o.store.Add), change.User)
}

// Revoke takes all of the roles away, or none if one of them was not granted.
func (o Grants) Revoke(ctx context.Context, change RoleChange) (RoleChange, error) {
	if actor := ActorOf(ctx); actor.Credential != nil && actor.Name.Matches(change.User) &&
		change.Project == models.AllProjects && slices.Contains(change.Roles, models.RoleAdmin) && needAdmin(ctx) == nil {
		return change, refuse(Conflict, "you cannot take the role admin from yourself: ask another admin")
	}
	return change, refuseIf(o.changeRoles(ctx, "role.revoke", change, o.store.Revoke), store.ErrNotFound, NotFound,
		"%s was not granted all of these roles there, so none is revoked: see `tideway roles list`", change.Holder())
}

func (o Grants) changeRoles(ctx context.Context, action models.Action, change RoleChange, write func(context.Context, []models.Grant) error) error {
	// Leave it to write to refuse an unknown user, after the role check, so that non-admins cannot probe for names.
	if user, err := o.users.Like(ctx, change.User); err == nil {
		change.User = user.Name
	}
	grants, err := change.grants()
	if err := cmp.Or(need(ctx, models.RoleAdmin, change.Project), err); err != nil {
		return err
	}
	return write(audited(ctx, auditEvent{action: action, project: change.Project, target: change.Holder(), detail: dag.Join(change.Roles)}), grants)
}
