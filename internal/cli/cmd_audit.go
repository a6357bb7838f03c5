package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

func (a *app) auditCommand() *cobra.Command {
	var query ops.AuditQuery
	command := historyCommand(a, spec{use: "audit", short: "List who has changed what, the newest first", example: "tideway audit --project sales --since 2026-01-05"},
		api.ListAudit, &query, nil, "There are no such changes.", []string{"WHEN", "WHO", "VIA", "ACTION", "TARGET", "DETAIL"},
		func(e *ops.AuditEntry) []string {
			return []string{formatTime(&e.At), printable(e.Actor), printable(e.Via), string(e.Action), printable(e.Target), printable(fmt.Sprintf("%.100s", e.Detail))}
		})
	declareProject(command, &query.Project, "only changes within this `PROJECT`")
	command.Flags().Var(newName(&query.Actor), "user", "only changes by this `USER`")
	command.Flags().Var(newName(&query.Action), "action", "only this `ACTION`, as in dag.pause")
	command.Flags().StringVar(&query.Since, "since", "", "only changes from this `DATE` on")
	return command
}
