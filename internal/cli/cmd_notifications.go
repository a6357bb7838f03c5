package cli

import (
	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (a *app) notificationsCommand() *cobra.Command {
	var query ops.NotificationQuery
	command := historyCommand(a, spec{use: "notifications [DAG_ID]", short: "List notifications, and why any was not sent", example: "tideway notifications --state failed"},
		api.ListNotifications, &query, &query.DagID, "There are no such notifications.", []string{"WHEN", "DAG", "RUN", "TASK", "EVENT", "CHANNEL", "STATE", "LAST ERROR"},
		func(n *ops.Notification) []string {
			return []string{
				formatTime(&n.At), string(n.DagID), string(n.RunID), string(n.TaskID), string(n.Event), string(n.Channel), coloured(n.State), printable(n.LastError),
			}
		})
	command.Flags().Var(newChoice(&query.State, "", models.NotificationStates()...), "state", "only those in this `STATE`")
	return command
}
