package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// summarize prints how a run ended, with the last log lines of the tasks that failed.
func (a *app) summarize(ctx context.Context, c *client.Client, ref ops.RunRef) error {
	const tasksShown, logsShown = 40, 3
	run, err := client.Call(ctx, c, api.GetRun, ref)
	if err != nil {
		return err
	}
	counts := map[models.TaskState]int{}
	var failed []ops.Task
	for _, task := range run.Tasks {
		if counts[task.State]++; task.State == models.TaskFailed && !task.Excused {
			failed = append(failed, task)
		}
	}
	slices.SortStableFunc(failed, func(a, b ops.Task) int {
		return cmp.Or(a.EndedAt, &time.Time{}).Compare(*cmp.Or(b.EndedAt, &time.Time{}))
	})

	var logs strings.Builder
	for i := range failed[:min(len(failed), logsShown)] {
		a.writeLogTail(ctx, c, &logs, failed[i].In(ref))
	}
	if a.json {
		_ = write(a.stderr, logs.String())
	}
	err = a.show(run, func(w io.Writer) {
		if len(run.Tasks) <= tasksShown {
			printTasks(w, run.Tasks, widthOf(a.stdout))
		} else if len(failed) > 0 {
			printTasks(w, failed[:min(len(failed), tasksShown)], widthOf(a.stdout))
		}
		fmt.Fprintf(w, "%s\nRun %s of %s: %s after %s (%s)\n", &logs, run.RunID, run.DagID, coloured(run.State),
			cmp.Or(formatSpan(run.StartedAt, run.EndedAt), "0ms"), describeCounts(counts))
		if run.Reason != "" {
			fmt.Fprintln(w, printable(run.Reason))
		}
	})
	return cmp.Or(err, failIf(run.State != models.RunSuccess))
}

// writeLogTail writes the last lines of a task's log. For a sub-DAG it uses the task that failed inside.
func (a *app) writeLogTail(ctx context.Context, c *client.Client, w io.Writer, ref ops.TaskRef) {
	const lines, width = 20, 500
	task, err := client.Call(ctx, c, api.GetTask, ref)
	if err != nil || len(task.Attempts) == 0 {
		return
	}
	if child := task.LastAttempt().Child; child != nil {
		run, _ := client.Call(ctx, c, api.GetRun, ops.RunRef(*child))
		if at := slices.IndexFunc(run.Tasks, func(t ops.Task) bool { return t.State == models.TaskFailed && !t.Excused }); at >= 0 {
			a.writeLogTail(ctx, c, w, run.Tasks[at].In(run.Ref()))
			return
		}
	}
	page, err := client.Call(ctx, c, api.GetLog, ops.LogQuery{TaskRef: ref, Tail: lines})
	// Skip an empty log: all that is left to print is the task's reason, which the summary already shows.
	if err != nil || len(page.Content) == 0 {
		return
	}
	fmt.Fprintf(w, "\nThe log of task %s of %s ends:\n", task.TaskName, ref.DagID)
	for line := range strings.Lines(string(page.Content)) {
		fmt.Fprintf(w, "  %.*s\n", width, plainLine(line))
	}
	if page.Reason != "" && !endsWithLine(page.Content, page.Reason) {
		fmt.Fprintf(w, "  tideway: %s\n", printable(page.Reason))
	}
}
