package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// history is a command that prints the newest items of a list that keeps growing.
type history[In, Item any] struct {
	spec
	route  api.Route[In, ops.Page[Item]]
	empty  string
	header []string
	row    func(*Item) []string
}

// historyCommand returns the command, with its --limit. dagID is where its optional argument goes, if it has one.
func historyCommand[In, Item any, P client.Paged[In]](a *app, h history[In, Item], query P, dagID *models.DagID) *cobra.Command {
	const shownAsText, shownToPrograms = 50, 1000
	limit := &query.Paged().Limit
	var command *cobra.Command
	command = a.clientCommand(h.spec, func(ctx context.Context, c *client.Client, args []string) error {
		if len(args) > 0 {
			*dagID = models.DagID(args[0])
		}
		capped := !command.Flags().Changed("limit")
		if capped && !a.json && isTerminal(a.stdout) {
			*limit = shownAsText
		} else if capped {
			*limit = shownToPrograms
		}
		items, err := client.List[In, Item, P](ctx, c, h.route, *query)
		if err != nil {
			return err
		}
		if capped && len(items) == *limit {
			defer a.note("These are the newest %d. Use --limit for more, or --limit 0 for all.", *limit)
		}
		return showList(a, items, h.empty, h.header, h.row)
	})
	command.Flags().Var(newNumber(limit), "limit", "at most `N`, or 0 for all (default: 50 on a terminal, else 1000)")
	return command
}
