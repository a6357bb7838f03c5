package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (a *app) groupsCommand() *cobra.Command {
	return withList(group("groups", "Gather users who share roles",
		a.memberCommand(api.AddMember, "is in", spec{
			use: "add GROUP USER", short: "Put a user in a group", long: "A group exists while it has a member or a role.", example: "tideway groups add analysts ann",
		}),
		a.memberCommand(api.RemoveMember, "is no longer in", spec{use: "remove GROUP USER", short: "Take a user out of a group", example: "tideway groups remove analysts ann"}),
	), listCommand(a, spec{use: "list", short: "List the groups", example: "tideway groups list"}, api.ListGroups, &ops.Paging{},
		"There are no groups.", []string{"GROUP", "MEMBERS", "ROLES"},
		func(g *ops.Group) []string {
			return []string{string(g.Name), dag.Join(g.Members), describeGrants(g.Grants)}
		}))
}

func (a *app) memberCommand(route api.Route[ops.Member, ops.Member], result string, s spec) *cobra.Command {
	return actionCommand(a, s, route, func(args []string) ops.Member {
		return ops.Member{Group: models.GroupName(args[0]), User: models.UserName(args[1])}
	}, func(m *ops.Member) string { return fmt.Sprintf("User %s %s group %s.", m.User, result, m.Group) })
}
