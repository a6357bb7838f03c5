package cli

import (
	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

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
