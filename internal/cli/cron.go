package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/timetable"
)

func (a *app) cronCommand() *cobra.Command {
	var schedule timetable.Spec
	var after string
	var count int
	var quartz bool
	command := spec{
		use: "cron EXPR", short: "Print the next fire times of a schedule",
		long:    "EXPR is a cron expression, a preset such as @daily, or a duration.",
		example: "tideway cron '30 2 * * MON-FRI' --timezone Europe/Berlin --count 3",
	}.command(func(_ context.Context, args []string) error {
		if every, err := timetable.ParseDuration(args[0]); err == nil && every > 0 {
			schedule.Every = every
		} else if quartz {
			schedule.Quartz = args[0]
		} else {
			schedule.Crons = args
		}
		return a.printFireTimes(schedule, after, count)
	})
	command.Flags().StringVar(&schedule.Zone, "timezone", "UTC", "the `ZONE` that EXPR and --after are read in")
	command.Flags().StringVar(&after, "after", "", "begin after this `TIME` (default: now)")
	command.Flags().Var(newCount(&count, 5), "count", "how many to print")
	command.Flags().BoolVar(&quartz, "quartz", false, "read EXPR as Quartz does")
	command.Flags().StringVar(&schedule.Seed, "dag-id", "", "the `ID` of the DAG, which decides the value of H")
	return command
}

func (a *app) printFireTimes(schedule timetable.Spec, after string, count int) error {
	table, err := timetable.New(schedule)
	if err != nil {
		return err
	}
	last := time.Now()
	if after != "" {
		if last, _, err = timetable.ParseDate(after, table.Zone()); err != nil {
			return fmt.Errorf("--after: %w", err)
		}
	}
	times := []time.Time{}
	for tick, ok := table.Next(last); ok && len(times) < count; tick, ok = table.Next(tick.Fire) {
		times = append(times, tick.Fire)
	}
	return a.show(times, func(w io.Writer) {
		for _, fire := range times {
			local := fire.In(table.Zone())
			fmt.Fprintln(w, local.Format(time.RFC3339), "", local.Format("Mon"))
		}
	})
}
