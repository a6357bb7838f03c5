package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

func (a *app) cronCommand() *cobra.Command {
	var query ops.CronQuery
	command := spec{
		use: "cron EXPR", short: "Print the next fire times of a schedule",
		long:    "EXPR is a cron expression, a preset such as @daily, or a duration.",
		example: "tideway cron '30 2 * * MON-FRI' --timezone Europe/Berlin --count 3",
	}.command(func(_ context.Context, args []string) error {
		query.Expression = args[0]
		times, zone, err := ops.FireTimes(query, time.Now())
		if err != nil {
			return err
		}
		return a.show(times, func(w io.Writer) {
			for _, fire := range times {
				fmt.Fprintln(w, fire.In(zone).Format(time.RFC3339), "", fire.In(zone).Format("Mon"))
			}
		})
	})
	command.Flags().StringVar(&query.Timezone, "timezone", "UTC", "the `ZONE` that EXPR and --after are read in")
	command.Flags().StringVar(&query.After, "after", "", "begin after this `TIME` (default: now)")
	command.Flags().Var(newCount(&query.Count, 5), "count", "how many to print")
	command.Flags().BoolVar(&query.Quartz, "quartz", false, "read EXPR as Quartz does")
	command.Flags().Var(newName(&query.DagID), "dag-id", "the `ID` of the DAG, which decides the value of H")
	return command
}
