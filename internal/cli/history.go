package cli

import (
	"context"
	"fmt"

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
			defer a.remark("These are the newest %d. Use --limit for more, or --limit 0 for all.", *limit)
		}
		return showList(a, items, h.empty, h.header, h.row)
	})
	command.Flags().Var(newNumber(limit), "limit", "at most `N`, or 0 for all (default: 50 on a terminal, else 1000)")
	return command
}

func (a *app) auditCommand() *cobra.Command {
	var query ops.AuditQuery
	command := historyCommand(a, history[ops.AuditQuery, ops.AuditEntry]{
		spec:  spec{use: "audit", short: "List who has changed what, the newest first", example: "tideway audit --project sales --since 2026-01-05"},
		route: api.ListAudit, empty: "There are no such changes.", header: []string{"WHEN", "WHO", "VIA", "ACTION", "TARGET", "DETAIL"},
		row: func(e *ops.AuditEntry) []string {
			return []string{formatTime(&e.At), printable(e.Actor), printable(e.Via), string(e.Action), printable(e.Target), printable(fmt.Sprintf("%.100s", e.Detail))}
		},
	}, &query, nil)
	declareProject(command, &query.Project, "only changes within this `PROJECT`")
	command.Flags().Var(newName(&query.Actor), "user", "only changes by this `USER`")
	command.Flags().Var(newName(&query.Action), "action", "only this `ACTION`, as in dag.pause")
	command.Flags().StringVar(&query.Since, "since", "", "only changes from this `DATE` on")
	return command
}

func (a *app) notificationsCommand() *cobra.Command {
	var query ops.NotificationQuery
	command := historyCommand(a, history[ops.NotificationQuery, ops.Notification]{
		spec:  spec{use: "notifications [DAG_ID]", short: "List notifications, and why any was not sent", example: "tideway notifications --state failed"},
		route: api.ListNotifications, empty: "There are no such notifications.", header: []string{"WHEN", "DAG", "RUN", "TASK", "EVENT", "CHANNEL", "STATE", "LAST ERROR"},
		row: func(n *ops.Notification) []string {
			return []string{
				formatTime(&n.At), string(n.DagID), string(n.RunID), string(n.TaskID), string(n.Event), string(n.Channel), coloured(n.State), printable(n.LastError),
			}
		},
	}, &query, &query.DagID)
	command.Flags().Var(newChoice(&query.State, "", models.NotificationStates()...), "state", "only those in this `STATE`")
	return command
}
