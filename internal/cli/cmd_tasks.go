package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (a *app) tasksCommand() *cobra.Command {
	return group("tasks", "Read the logs of tasks, and clear, mark or approve them",
		a.logsCommand(),
		a.taskCommand(spec{
			use: "show DAG_ID RUN_ID TASK_ID", short: "Show a task's outputs, and every attempt that it has had", example: "tideway tasks show sales latest report",
		}, func(ctx context.Context, c *client.Client, ref ops.TaskRef, _ []string) error {
			return callAndShow(ctx, a, c, api.GetTask, ref, printTask)
		}),
		a.withFormatSettings(a.taskCommand(spec{
			use: "render DAG_ID RUN_ID TASK_ID", short: "Show what a task runs, with its templates evaluated", example: "tideway tasks render sales latest extract",
		}, func(ctx context.Context, c *client.Client, ref ops.TaskRef, _ []string) error {
			return callAndShow(ctx, a, c, api.RenderTask, ref, printRendering)
		})),
		a.clearCommand(),
		a.markCommand(),
		a.answerCommand(api.ApproveTask, "approved", spec{
			use: "approve DAG_ID RUN_ID TASK_ID", short: "Approve a task that waits for that", example: `tideway tasks approve publish latest sign_off --note "totals checked"`,
		}),
		a.answerCommand(api.RejectTask, "rejected", spec{
			use: "reject DAG_ID RUN_ID TASK_ID", short: "Reject a task that waits for an approval, which fails it", example: `tideway tasks reject publish latest sign_off --note "totals are off"`,
		}),
	)
}

// taskCommand returns a command whose first three arguments are DAG_ID, RUN_ID and TASK_ID.
func (a *app) taskCommand(s spec, run func(ctx context.Context, c *client.Client, ref ops.TaskRef, args []string) error) *cobra.Command {
	var index ops.Index
	s.long = strings.TrimSpace(s.long + "\n" + runIDHelp)
	command := a.clientCommand(s, func(ctx context.Context, c *client.Client, args []string) error {
		id, err := parseTask(optionalArg(args, 2), &index)
		if err != nil {
			return err
		}
		return run(ctx, c, ops.TaskRef{RunRef: runRef(args), TaskID: id, Index: index}, args)
	})
	declareIndex(command, &index)
	return command
}

func declareIndex(command *cobra.Command, index *ops.Index) {
	command.Flags().TextVar(index, "index", ops.Index{}, "item `N` of a task with for_each, from 0")
}

// parseTask reads a task's name as it is printed. For an item of a for_each, such as load[1], it also sets index.
func parseTask(name string, index *ops.Index) (models.TaskID, error) {
	id, rest, _ := strings.Cut(name, "[")
	number, isItem := strings.CutSuffix(rest, "]")
	switch {
	case !isItem || id == "":
		return models.TaskID(name), nil
	case index.Given():
		return "", usagef("%q names an item already: leave --index out", name)
	}
	if err := index.UnmarshalText([]byte(number)); err != nil {
		return "", usageError{err}
	}
	return models.TaskID(id), nil
}

func printTask(w io.Writer, task *ops.TaskDetail) {
	last, outputs := task.LastAttempt(), task.Outputs
	// An open attempt may have stored outputs already, such as a Spark job's id.
	if last.EndedAt == nil && len(last.Outputs) > 0 {
		outputs = last.Outputs
	}
	fields := table{{"Task", taskLabel(&task.Task)}, {"State", coloured(task.State)}}
	fields.addIfSet("Reason", printable(task.Reason))
	fields.addIfSet("Waiting", printable(task.WaitingFor))
	if task.Items > 0 {
		fields.add("Items", fmt.Sprintf("%d; see one with --index, and all with `tideway runs show`", task.Items))
	}
	fields.addIfSet("Item", printable(string(task.Item)))
	fields.addIfSet("Outputs", printable(strings.TrimPrefix(string(outputs), "{}")))
	if child := last.Child; child != nil {
		fields.add("Started", fmt.Sprintf("run %s of %s", child.RunID, child.DagID))
	}
	fields.print(w)
	rows := table{{}, {"TRY", "STATE", "WORKER", "STARTED", "TOOK", "REASON"}}
	for _, try := range task.Attempts {
		rows.add(strconv.Itoa(try.Try), coloured(try.State), string(try.Worker), formatTime(try.StartedAt), formatSpan(try.StartedAt, try.EndedAt), printable(try.Reason))
	}
	if len(task.Attempts) > 0 {
		rows.print(w)
	}
}

var markStates = []models.TaskState{models.TaskSuccess, models.TaskFailed, models.TaskSkipped}

func (a *app) markCommand() *cobra.Command {
	var mark ops.Mark
	state := newChoice(&mark.State, "", markStates...)
	command := a.taskCommand(spec{
		use: "mark DAG_ID RUN_ID TASK_ID [STATE]", short: "Give a task a result: success, failed or skipped",
		long:    "The task is stopped if it runs, and what failed behind it is cleared.",
		example: "tideway tasks mark sales latest landed success",
	}, func(ctx context.Context, c *client.Client, ref ops.TaskRef, args []string) error {
		if (mark.State == "") == (len(args) == 3) {
			return usagef("give the state once: success, failed or skipped")
		}
		if err := state.Set(cmp.Or(optionalArg(args, 3), string(mark.State))); err != nil {
			return usageError{err}
		}
		run, err := client.Call(ctx, c, api.MarkTask, api.ForTask[ops.Mark]{TaskRef: ref, Body: mark})
		if err != nil {
			return err
		}
		return a.showLine(a.withWaits(ctx, c, run), "Task %s in run %s is marked as %s.", ref.Name(), run.RunID, mark.State)
	})
	command.Flags().Var(state, "state", "the `STATE`, in place of the argument")
	return command
}

func (a *app) answerCommand(route api.Route[api.ForTask[ops.Answer], ops.RunDetail], done string, s spec) *cobra.Command {
	var answer ops.Answer
	command := a.taskCommand(s, func(ctx context.Context, c *client.Client, ref ops.TaskRef, _ []string) error {
		run, err := client.Call(ctx, c, route, api.ForTask[ops.Answer]{TaskRef: ref, Body: answer})
		if err != nil {
			return err
		}
		return a.showLine(a.withWaits(ctx, c, run), "Task %s in run %s is %s.", ref.Name(), run.RunID, done)
	})
	command.Flags().StringVar(&answer.Note, "note", "", "a `TEXT` that becomes the task's output note")
	return command
}
