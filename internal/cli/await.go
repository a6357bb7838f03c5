package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// explainEvery is how often a run's waits are explained anew.
	explainEvery = 2 * time.Second
	// patience is how long a command that follows something outlasts a database or a server that does not answer.
	patience = 5 * time.Minute
)

// poll calls look until it is done: often at first, then less so, and never so often that it adds much load.
func (a *app) poll(ctx context.Context, look func() (done bool, err error)) error {
	const shortest, longest = 10 * time.Millisecond, 250 * time.Millisecond
	var answeredAt time.Time
	for began, failing := time.Now(), false; ; {
		asked := time.Now()
		done, err := look()
		failure, answered := errors.AsType[*api.Problem](err)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil && done:
			return nil
		case err == nil:
			answeredAt, failing = time.Now(), false
		case !answered || failure.Status < http.StatusInternalServerError || time.Since(answeredAt) > patience:
			return err
		case !failing:
			failing = true
			a.remark("tideway: %v; trying again", err)
		}
		if err := sleep(ctx, max(min(max(shortest, time.Since(began)/20), longest), min(5*time.Since(asked), 2*time.Second))); err != nil {
			return err
		}
	}
}

// awaitRun follows a run to its end, and prints its summary. attend, if not nil, sees each state on the way.
func (a *app) awaitRun(ctx context.Context, c *client.Client, ref ops.RunRef, attend func(*ops.Progress, *screen) error) error {
	view := &progressView{screen: &screen{file: a.stderr, live: isTerminal(a.stderr)}, said: map[string]bool{}}
	explainedAt := time.Now()
	err := a.poll(ctx, func() (bool, error) {
		explain := time.Since(explainedAt) >= explainEvery
		progress, err := client.Call(ctx, c, api.GetProgress, api.ProgressQuery{RunRef: ref, Explain: explain})
		if err != nil {
			view.clear()
			return false, err
		}
		// From here on "latest" must not come to mean another run.
		if ref = progress.Ref(); explain {
			explainedAt = time.Now()
			view.takeWaits(&progress)
		}
		if attend != nil {
			err = attend(&progress, view.screen)
		}
		view.update(&progress)
		return progress.State.Finished(), err
	})
	if view.clear(); err != nil {
		return err
	}
	return a.summarize(ctx, c, ref)
}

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
			printTasks(w, run.Tasks)
		} else if len(failed) > 0 {
			printTasks(w, failed[:min(len(failed), tasksShown)])
		}
		fmt.Fprintf(w, "%s\nRun %s of %s: %s after %s (%s)\n", &logs, run.RunID, run.DagID, coloured(run.State),
			cmp.Or(formatSpan(run.StartedAt, run.EndedAt), "0ms"), describeCounts(counts))
		if run.Reason != "" {
			fmt.Fprintln(w, printable(run.Reason))
		}
	})
	if err == nil && run.State != models.RunSuccess {
		return errFailed
	}
	return err
}

// writeLogTail writes the end of a task's log. For a sub-DAG it is that of the task that failed in there.
func (a *app) writeLogTail(ctx context.Context, c *client.Client, w io.Writer, ref ops.TaskRef) {
	const lines, width = 20, 500
	task, err := client.Call(ctx, c, api.GetTask, ref)
	if err != nil || len(task.Attempts) == 0 {
		return
	}
	if child := childOf(&task); child != nil {
		run, _ := client.Call(ctx, c, api.GetRun, ops.RunRef(*child))
		if at := slices.IndexFunc(run.Tasks, func(t ops.Task) bool { return t.State == models.TaskFailed && !t.Excused }); at >= 0 {
			a.writeLogTail(ctx, c, w, run.Tasks[at].In(run.Ref()))
			return
		}
	}
	page, err := client.Call(ctx, c, api.GetLog, ops.LogQuery{TaskRef: ref, Tail: lines})
	if err != nil {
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
