package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

const runIDHelp = "RUN_ID may be latest, or a logical date."

func (a *app) runsCommand() *cobra.Command {
	return withList(group("runs", "List, follow, cancel and retry runs",
		callCommand(a, spec{
			use: "show DAG_ID RUN_ID", short: "Show a run's tasks, and what each waits for", long: runIDHelp, example: "tideway runs show sales latest",
		}, api.GetRun, runRef, a.printRun),
		a.waitCommand(),
		a.runAction(api.CancelRun, spec{
			use: "cancel DAG_ID RUN_ID", short: "Cancel a run", example: "tideway runs cancel sales 2026-01-05",
			long: "Its running tasks get SIGTERM and then SIGKILL, and its teardown tasks still run.\n" + runIDHelp,
		}),
		a.runAction(api.PauseRun, spec{
			use: "pause DAG_ID RUN_ID", short: "Keep a run from starting tasks", long: "Those that have started go on. " + runIDHelp,
			example: "tideway runs pause sales latest",
		}),
		a.runAction(api.ResumeRun, spec{use: "resume DAG_ID RUN_ID", short: "Let a paused run go on", long: runIDHelp, example: "tideway runs resume sales latest"}),
		a.retryCommand(),
	), a.listRunsCommand())
}

func runRef(args []string) ops.RunRef {
	return ops.RunRef{DagID: models.DagID(args[0]), RunID: models.RunID(args[1])}
}

func (a *app) listRunsCommand() *cobra.Command {
	var query ops.RunQuery
	command := historyCommand(a, spec{use: "list [DAG_ID]", short: "List runs, the newest first", example: "tideway runs list sales --state failed"},
		api.ListRuns, &query, &query.DagID, "There are no such runs.", []string{"DAG", "RUN", "STATE", "LOGICAL DATE", "STARTED", "TOOK", "EXPECTED END"},
		func(r *ops.Run) []string {
			return []string{
				string(r.DagID), string(r.RunID), coloured(r.State), formatTime(&r.LogicalDate), formatTime(r.StartedAt), formatSpan(r.StartedAt, r.EndedAt),
				markGuess(formatTime(r.ExpectedEnd), r.ExpectedGuessed),
			}
		})
	command.Flags().Var(newChoice(&query.State, "", models.RunStates()...), "state", "only runs in this `STATE`")
	declareProject(command, &query.Project, "only the runs of this `PROJECT`")
	command.Flags().StringVar(&query.From, "from", "", "only runs from this logical `DATE` on")
	command.Flags().StringVar(&query.To, "to", "", "only runs up to this logical `DATE`; without a time, all of that day")
	return command
}

func (a *app) printRun(w io.Writer, run *ops.RunDetail) {
	fields := table{{"Run", fmt.Sprintf("%s of %s", run.RunID, run.DagID)}, {"State", coloured(run.State)}}
	fields.addIfSet("Reason", printable(run.Reason))
	fields.addIfSet("Waiting", printable(run.WaitingFor))
	fields.add("Logical date", formatTime(&run.LogicalDate))
	fields.add("Interval", formatTime(&run.IntervalStart)+" to "+formatTime(&run.IntervalEnd))
	fields.addIfSet("Parameters", printable(strings.TrimPrefix(string(run.Params), "{}")))
	if parent := run.Parent; parent != nil {
		fields.add("Started by", fmt.Sprintf("task %s in run %s of %s", parent.TaskID, parent.RunID, parent.DagID))
	}
	fields.addIfSet("Worker", string(cmp.Or(run.Worker, run.PinnedTo)))
	fields.addIfSet("Started", formatTime(run.StartedAt))
	fields.addIfSet("Took", formatSpan(run.StartedAt, run.EndedAt))
	fields.addIfSet("Expected end", markGuess(formatTime(run.ExpectedEnd), run.ExpectedGuessed))
	fields.print(w)
	fmt.Fprintln(w)
	printTasks(w, run.Tasks, widthOf(a.stdout))
}

// printTasks prints a table of tasks. Rows that show outputs are cut off at width, but a reason is never cut.
func printTasks(w io.Writer, tasks []ops.Task, width int) {
	rows := table{{"TASK", "STATE", "TRIES", "TOOK", "DETAIL"}}
	for i := range tasks {
		task := &tasks[i]
		rows.add(taskLabel(task), coloured(task.State), strconv.Itoa(task.Tries), formatSpan(task.StartedAt, task.EndedAt), taskDetail(task))
	}
	var text strings.Builder
	rows.print(&text)
	for i, line := range slices.Collect(strings.Lines(text.String())) {
		if i > 0 && tasks[i-1].Reason == "" && tasks[i-1].WaitingFor == "" {
			line = ansi.Truncate(strings.TrimSuffix(line, "\n"), width, "...") + "\n"
		}
		fmt.Fprint(w, line)
	}
}

func taskLabel(task *ops.Task) string {
	if task.Group != "" {
		return printable(task.Group) + " / " + task.String()
	}
	return task.String()
}

// taskDetail returns the reason for a task's state or, if there is none, the beginning of its outputs.
func taskDetail(task *ops.Task) string {
	const outputsShown = 80
	why := strings.Trim(task.Reason+"; "+task.WaitingFor, "; ")
	if task.Excused && task.State == models.TaskFailed {
		why += " (allowed)"
	}
	outputs := dag.Shorten(strings.TrimPrefix(string(task.Outputs), "{}"), outputsShown)
	return printable(cmp.Or(why, outputs))
}

func (a *app) waitCommand() *cobra.Command {
	var timeout time.Duration
	command := a.clientCommand(spec{
		use: "wait DAG_ID RUN_ID", short: "Wait for a run to end", example: "tideway runs wait sales latest --timeout 2h",
		long: "The exit status is 0 if it succeeds, 1 if it does not, and 2 if the timeout passes first.\n" + runIDHelp,
	}, func(ctx context.Context, c *client.Client, args []string) error {
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the run has not ended after %s", timetable.FormatDuration(timeout)))
			defer cancel()
		}
		return a.awaitRun(ctx, c, runRef(args), nil)
	})
	command.Flags().Var(newDuration(&timeout, "", 0), "timeout", "give up after this long")
	return command
}

func (a *app) runAction(route api.Route[ops.RunRef, ops.RunDetail], s spec) *cobra.Command {
	return a.clientCommand(s, func(ctx context.Context, c *client.Client, args []string) error {
		run, err := client.Call(ctx, c, route, runRef(args))
		switch {
		case err != nil:
			return err
		case route.ID == api.CancelRun.ID && !run.State.Finished():
			return a.showLine(a.withWaits(ctx, c, run), "Run %s of %s is being stopped. It ends once its tasks and teardowns have.", run.RunID, run.DagID)
		default:
			return a.showLine(a.withWaits(ctx, c, run), "Run %s of %s is %s.", run.RunID, run.DagID, run.State)
		}
	})
}

// withWaits reads a run again for --json, because the reply to a write does not say what the run and its tasks wait
// for. If the read fails, for instance for lack of the read role, it returns reply, since the write has succeeded.
func (a *app) withWaits(ctx context.Context, c *client.Client, reply ops.RunDetail) ops.RunDetail {
	if !a.json || reply.State.Finished() {
		return reply
	}
	run, err := client.Call(ctx, c, api.GetRun, reply.Ref())
	if err != nil {
		return reply
	}
	run.ExpectedEnd, run.ExpectedGuessed = nil, false
	return run
}
