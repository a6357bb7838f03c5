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

func (a *app) whyCommand() *cobra.Command {
	var query ops.WhyQuery
	command := a.clientCommand(spec{
		use: "why [DAG_ID [RUN_ID [TASK_ID]]]", short: "Say why a DAG, a run or a task is not running, and what would release it",
		long: "Without a DAG, it says whether the database, the scheduler and the workers can do their work.\n" +
			"For a run that failed, it shows the first task that failed and its last log lines.\n" + runIDHelp,
		example: "tideway why\ntideway why sales\ntideway why sales latest load",
	}, func(ctx context.Context, c *client.Client, args []string) (err error) {
		if len(args) == 0 {
			return callAndShow(ctx, a, c, api.GetClusterWhy, ops.ClusterWhyQuery{WithHeading: !a.json}, printWhy)
		}
		query.DagID, query.RunID, query.WithHeading = models.DagID(args[0]), models.RunID(optionalArg(args, 1)), !a.json
		if query.TaskID, err = parseTask(optionalArg(args, 2), &query.Index); err != nil {
			return err
		}
		return callAndShow(ctx, a, c, api.GetWhy, query, printWhy)
	})
	declareIndex(command, &query.Index)
	return command
}

func printWhy(w io.Writer, why *ops.Why) {
	fmt.Fprintln(w, printable(cmp.Or(why.Heading, why.Summary)))
	for i := range why.Reasons {
		printReason(w, &why.Reasons[i])
	}
}

func printReason(w io.Writer, reason *ops.Reason) {
	var about []string
	if reason.RunID != "" {
		about = append(about, "run "+string(reason.RunID))
	}
	if reason.Task != nil {
		about = append(about, "task "+reason.Task.String())
	}
	fmt.Fprintf(w, "\n- %s\n", printable(strings.TrimPrefix(strings.Join(about, ", ")+": "+reason.Text, ": ")))
	for _, line := range reason.Log {
		fmt.Fprintf(w, "  | %s\n", printable(line))
	}
	if reason.Release != "" {
		fmt.Fprintf(w, "  What to do: %s\n", printable(reason.Release))
	}
}
