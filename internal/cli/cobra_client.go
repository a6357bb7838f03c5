package cli

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// clientCommand returns a command that works through the API.
func (a *app) clientCommand(s spec, run func(ctx context.Context, c *client.Client, args []string) error) *cobra.Command {
	return s.command(func(ctx context.Context, args []string) error {
		return a.withClient(ctx, func(c *client.Client) error { return run(ctx, c, args) })
	})
}

// callAndShow calls a route and prints the reply. text writes the reply for people.
func callAndShow[In, Out any](ctx context.Context, a *app, c *client.Client, route api.Route[In, Out], in In, text func(io.Writer, *Out)) error {
	reply, err := client.Call(ctx, c, route, in)
	if err != nil {
		return err
	}
	return a.show(reply, func(w io.Writer) { text(w, &reply) })
}

// callCommand returns a command that calls one route and prints the reply. input builds the request from the arguments.
func callCommand[In, Out any](a *app, s spec, route api.Route[In, Out], input func(args []string) In, text func(io.Writer, *Out)) *cobra.Command {
	return a.clientCommand(s, func(ctx context.Context, c *client.Client, args []string) error {
		return callAndShow(ctx, a, c, route, input(args), text)
	})
}

// actionCommand returns a command that calls one route and prints a one-line message about the reply.
func actionCommand[In, Out any](a *app, s spec, route api.Route[In, Out], input func(args []string) In, message func(*Out) string) *cobra.Command {
	return callCommand(a, s, route, input, func(w io.Writer, reply *Out) { fmt.Fprintln(w, printable(message(reply))) })
}

func named(args []string) api.Named { return api.Named{Name: args[0]} }

// listCommand returns a command that prints a whole list as a table. The caller may bind flags to the query.
func listCommand[In, Item any, P client.Paged[In]](
	a *app, s spec, route api.Route[In, ops.Page[Item]], query P, empty string, header []string, row func(*Item) []string,
) *cobra.Command {
	return a.clientCommand(s, func(ctx context.Context, c *client.Client, _ []string) error {
		items, err := client.List[In, Item, P](ctx, c, route, *query)
		if err != nil {
			return err
		}
		return showList(a, items, empty, header, row)
	})
}

// historyCommand returns a command that prints the newest items, up to --limit, of a list that keeps growing, such as
// the runs. If the command takes a DAG_ID argument, dagID points to the query field that receives it.
func historyCommand[In, Item any, P client.Paged[In]](
	a *app, s spec, route api.Route[In, ops.Page[Item]], query P, dagID *models.DagID, empty string, header []string, row func(*Item) []string,
) *cobra.Command {
	const shownAsText, shownToPrograms = 50, 1000
	limit := &query.Paged().Limit
	var command *cobra.Command
	command = a.clientCommand(s, func(ctx context.Context, c *client.Client, args []string) error {
		if len(args) > 0 {
			*dagID = models.DagID(args[0])
		}
		capped := !command.Flags().Changed("limit")
		if capped && !a.json && isTerminal(a.stdout) {
			*limit = shownAsText
		} else if capped {
			*limit = shownToPrograms
		}
		items, err := client.List[In, Item, P](ctx, c, route, *query)
		if err != nil {
			return err
		}
		if capped && len(items) == *limit {
			defer a.note("These are the newest %d. Use --limit for more, or --limit 0 for all.", *limit)
		}
		return showList(a, items, empty, header, row)
	})
	command.Flags().Var(newRange(limit, 0, 0, math.MaxInt32), "limit", "at most `N`, or 0 for all (default: 50 on a terminal, else 1000)")
	return command
}

func declareProject(command *cobra.Command, project *models.ProjectName, usage string) {
	command.Flags().Var(newName(project), "project", usage)
}
