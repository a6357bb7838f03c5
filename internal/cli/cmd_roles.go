package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (a *app) rolesCommand() *cobra.Command {
	return withList(group("roles", "Grant and revoke what users and groups may do",
		a.roleChangeCommand(api.Grant, "now has", spec{
			use: "grant ROLES", short: "Give roles to a user or a group", example: "tideway roles grant read,execute --group analysts --project sales",
			long: "ROLES are any of " + dag.Join(models.Roles()) + ", with commas between them. Only admin includes others.",
		}),
		a.roleChangeCommand(api.Revoke, "is no longer granted", spec{
			use: "revoke ROLES", short: "Take roles from a user or a group", example: "tideway roles revoke write --user ann --project sales",
		}),
	), a.listRolesCommand())
}

func describeScope(project models.ProjectName) string {
	return printable(cmp.Or(project, "all projects"))
}

// describeGrants groups roles by project, as in "read, execute on sales; metrics on all projects".
func describeGrants(grants []ops.Grant) string {
	byProject := map[models.ProjectName][]models.Role{}
	for _, grant := range grants {
		byProject[grant.Project] = append(byProject[grant.Project], grant.Role)
	}
	var parts []string
	for _, project := range slices.Sorted(maps.Keys(byProject)) {
		roles := slices.DeleteFunc(models.Roles(), func(role models.Role) bool { return !slices.Contains(byProject[project], role) })
		parts = append(parts, dag.Join(roles)+" on "+describeScope(project))
	}
	return strings.Join(parts, "; ")
}

func (a *app) listRolesCommand() *cobra.Command {
	var query ops.ProjectQuery
	command := listCommand(a, spec{use: "list", short: "List who has which role", example: "tideway roles list --project sales"},
		api.ListGrants, &query, "No role is granted there.", []string{"PROJECT", "USER", "GROUP", "ROLE"}, func(g *ops.Grant) []string {
			return []string{describeScope(g.Project), string(g.User), string(g.Group), string(g.Role)}
		})
	declareProject(command, &query.Project, "only the roles on this `PROJECT`")
	return command
}

func (a *app) roleChangeCommand(route api.Route[api.With[ops.RoleChange], ops.RoleChange], result string, s spec) *cobra.Command {
	var change ops.RoleChange
	command := a.clientCommand(s, func(ctx context.Context, c *client.Client, args []string) error {
		if (change.User == "") == (change.Group == "") {
			return usagef("name either --user or --group")
		}
		change.Roles = convertAll[models.Role](strings.FieldsFunc(strings.ToLower(args[0]), func(r rune) bool { return r == ',' || r == ' ' }))
		done, err := client.Call(ctx, c, route, api.With[ops.RoleChange]{Body: change})
		if err != nil {
			return err
		}
		return a.showLine(done, "The %s %s %s on %s.", done.Holder(), result, dag.Join(done.Roles), describeScope(done.Project))
	})
	command.Flags().Var(newName(&change.User), "user", "the user's `NAME`")
	command.Flags().Var(newName(&change.Group), "group", "the group's `NAME`")
	declareProject(command, &change.Project, "the `PROJECT` that they are for (default: all)")
	return command
}
