package azkabanapi

import (
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const permissionParameters = "project name group permissions[admin] permissions[read] permissions[write] permissions[execute] permissions[schedule]"

// settableRoles are the roles that Azkaban has a parameter for. A user's other roles are never changed.
var settableRoles = []models.Role{models.RoleAdmin, models.RoleRead, models.RoleWrite, models.RoleExecute, models.RoleSchedule}

func permissionName(role models.Role) string { return strings.ToUpper(string(role)) }

// deniedOnProject replaces a Forbidden refusal with the message that Azkaban gives for a project.
func deniedOnProject(err error, role models.Role) error {
	return replaceRefusal(err, ops.Forbidden, failf("Permission denied. Need %s access.", permissionName(role)))
}

// grantees calls describe for each user in grants, or for each group if groups is set, in the order of their names.
func grantees(grants []ops.Grant, groups bool, describe func(name string, permissions []string) object) []object {
	byName := map[string][]string{}
	for _, g := range grants {
		if groups == (g.Group != "") {
			name := string(g.User) + string(g.Group)
			byName[name] = append(byName[name], permissionName(g.Role))
		}
	}
	list := []object{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		list = append(list, describe(name, byName[name]))
	}
	return list
}

func getPermissions(c *call) error      { return listPermissions(c, false) }
func getGroupPermissions(c *call) error { return listPermissions(c, true) }

func listPermissions(c *call, groups bool) error {
	grants, err := c.Ops.Grants.Visible(c.ctx, c.project)
	if err != nil {
		return deniedOnProject(err, models.RoleRead)
	}
	c.reply["permissions"] = grantees(grants, groups, func(name string, permissions []string) object {
		return object{"username": name, "permission": permissions}
	})
	return nil
}

func addPermission(c *call) error {
	change, held, err := c.heldRoles()
	switch {
	case err != nil:
		return err
	case len(held) > 0:
		return failf("%s permission already exists.", c.granteeKind())
	default:
		return c.setRoles(change, nil)
	}
}

func changePermission(c *call) error {
	change, held, err := c.heldRoles()
	switch {
	case err != nil:
		return err
	case len(held) == 0:
		return failf("Permissions for %s cannot be found.", c.text("name"))
	default:
		return c.setRoles(change, held)
	}
}

func (c *call) granteeKind() string {
	if c.isTrue("group") {
		return "Group"
	}
	return "User"
}

// heldRoles returns the user or group that the request names, and which of settableRoles they have on the project.
func (c *call) heldRoles() (change ops.RoleChange, held []models.Role, err error) {
	// Any value of the header will do: another site cannot set a header, and we serve no page that issues CSRF tokens.
	if c.byCookie && c.r.Header.Get("X-CSRF-TOKEN") == "" {
		return change, nil, failf("CSRF validation failed: send session.id as a parameter, or the header X-CSRF-TOKEN.")
	}
	change = ops.RoleChange{Project: c.project, User: models.UserName(c.text("name"))}
	if c.isTrue("group") {
		change.User, change.Group = "", models.GroupName(c.text("name"))
	}
	grants, err := allPages(func(paging ops.Paging) (ops.Page[ops.Grant], error) {
		return c.Ops.Grants.List(c.ctx, ops.ProjectQuery{Paging: paging, OfProject: ops.OfProject{Project: c.project}})
	})
	for _, g := range grants {
		if g.User == change.User && g.Group == change.Group && slices.Contains(settableRoles, g.Role) {
			held = append(held, g.Role)
		}
	}
	return change, held, deniedOnProject(err, models.RoleAdmin)
}

func (c *call) setRoles(change ops.RoleChange, held []models.Role) (err error) {
	grant, revoke := change, change
	for _, role := range settableRoles {
		if wanted, has := c.isTrue("permissions["+string(role)+"]"), slices.Contains(held, role); wanted && !has {
			grant.Roles = append(grant.Roles, role)
		} else if has && !wanted {
			revoke.Roles = append(revoke.Roles, role)
		}
	}
	if len(grant.Roles) > 0 {
		_, err = c.Ops.Grants.Add(c.ctx, grant)
	}
	if refusal := ops.RefusalOf(err); refusal == ops.NotFound || refusal == ops.Invalid {
		return failf("%s is invalid.", c.granteeKind())
	}
	if err == nil && len(revoke.Roles) > 0 {
		_, err = c.Ops.Grants.Revoke(c.ctx, revoke)
	}
	return err
}

func allPages[Item any](read func(ops.Paging) (ops.Page[Item], error)) (items []Item, _ error) {
	for paging := (ops.Paging{Limit: ops.MaxPageSize}); ; {
		page, err := read(paging)
		items, paging.Cursor = append(items, page.Items...), page.Next
		if err != nil || page.Next == "" {
			return items, err
		}
	}
}
