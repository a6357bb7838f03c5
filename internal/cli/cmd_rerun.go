package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const editHelp = "It sees all that was saved in the DAG folder before, and is refused if the DAG's file is broken."

func declareRetry(command *cobra.Command, request *ops.Retry) {
	command.Flags().Var(newChoice(&request.Version, ops.LatestVersion, ops.LatestVersion, ops.OriginalVersion), "version",
		"the `VERSION` of the DAG and its files to go on with: latest or original")
	command.Flags().BoolVar(&request.DryRun, "dry-run", false, "only say what would be cleared")
}

func (a *app) retryCommand() *cobra.Command {
	var request ops.Retry
	var wait bool
	command := a.clientCommand(spec{
		use: "retry DAG_ID RUN_ID", short: "Run again what failed in a run, and what lay behind it", example: "tideway runs retry sales latest --wait",
		long: "All else is kept, and so is every attempt with its log. A sub-DAG that failed is reopened.\n" + runIDHelp + "\n" + editHelp,
	}, func(ctx context.Context, c *client.Client, args []string) error {
		return rerunTasks(ctx, a, c, api.RetryRun, api.ForRun[ops.Retry]{RunRef: runRef(args), Body: request}, request.DryRun, wait)
	})
	declareRetry(command, &request)
	command.Flags().BoolVar(&wait, "wait", false, "wait for the run to end")
	return command
}

func (a *app) clearCommand() *cobra.Command {
	var request ops.ClearRange
	var wait bool
	command := a.taskCommand(spec{
		use: "clear DAG_ID RUN_ID [TASK_ID]", short: "Run a task again",
		long: "It gets a new budget of retries, and is stopped first if it runs. Its earlier attempts stay, with their logs.\n" +
			"With --from and --to, leave RUN_ID out: the task is cleared in the newest run of each date.\n" + editHelp,
		example: "tideway tasks clear sales latest extract --downstream\ntideway tasks clear sales report --from 2026-01-01 --to 2026-01-31",
	}, func(ctx context.Context, c *client.Client, ref ops.TaskRef, args []string) error {
		if request.DateRange != (ops.DateRange{}) {
			if len(args) != 2 || request.From == "" || request.To == "" || ref.Index.Given() || wait {
				return usagef("a range takes DAG_ID TASK_ID --from DATE --to DATE, with no RUN_ID, --index or --wait")
			}
			return a.clearRange(ctx, c, api.ForDates{DagID: ref.DagID, TaskID: models.TaskID(args[1]), Body: request})
		}
		if len(args) != 3 {
			return usagef("missing TASK_ID")
		}
		return rerunTasks(ctx, a, c, api.ClearTask, api.ForTask[ops.Clear]{TaskRef: ref, Body: request.Clear}, request.DryRun, wait)
	})
	command.Use = "clear DAG_ID RUN_ID TASK_ID"
	declareRetry(command, &request.Retry)
	command.Flags().BoolVar(&request.Downstream, "downstream", false, "also clear all that lies behind it")
	command.Flags().StringVar(&request.From, "from", "", "the first logical `DATE` of a range")
	command.Flags().StringVar(&request.To, "to", "", "the last logical `DATE` of a range; without a time, all of that day")
	command.Flags().BoolVar(&wait, "wait", false, "wait for the run to end")
	return command
}

func (a *app) clearRange(ctx context.Context, c *client.Client, request api.ForDates) error {
	page, err := client.Call(ctx, c, api.ClearTasks, request)
	if err != nil {
		return err
	}
	reruns := page.Items
	return a.show(reruns, func(w io.Writer) {
		for i := range reruns {
			fmt.Fprintln(w, describeRerun(&reruns[i], request.Body.DryRun))
		}
	})
}

// rerunTasks calls a route that clears tasks, and prints their names. If wait is set, it then waits for the run to end.
func rerunTasks[In any](ctx context.Context, a *app, c *client.Client, route api.Route[In, ops.Rerun], in In, dryRun, wait bool) error {
	rerun, err := client.Call(ctx, c, route, in)
	if err != nil {
		return err
	}
	if dryRun || !wait {
		return a.showLine(rerun, "%s", describeRerun(&rerun, dryRun))
	}
	a.note("%s", describeRerun(&rerun, false))
	return a.awaitRun(ctx, c, rerun.Ref(), nil)
}

func describeRerun(rerun *ops.Rerun, dryRun bool) string {
	const namesShown = 20
	var names []string
	for _, name := range rerun.Cleared[:min(len(rerun.Cleared), namesShown)] {
		names = append(names, name.String())
	}
	if more := len(rerun.Cleared) - namesShown; more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	verb, changed := "Cleared", ""
	if dryRun {
		verb = "Would clear"
	}
	if rerun.VersionChanged {
		changed = ", which differs from the one that it had"
	} else if rerun.VersionUsed == ops.LatestVersion {
		changed = ", which it had already"
	}
	return fmt.Sprintf("%s %s in run %s, on the %s version%s.", verb, cmp.Or(strings.Join(names, ", "), "nothing"), rerun.RunID, rerun.VersionUsed, changed)
}
