package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// explainEvery is how often awaitRun asks why a run is waiting. That query costs more than reading task states.
	explainEvery = 2 * time.Second
	// outageTolerance is how long poll keeps trying while the database or the server does not answer.
	outageTolerance = 5 * time.Minute
)

// poll calls look until it reports done. The pause grows from 10 to 250 ms, and is longer still if look is slow, so
// that polling adds little load. Server errors are retried, but only after look has succeeded once.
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
		case !answered || failure.Status < http.StatusInternalServerError || time.Since(answeredAt) > outageTolerance:
			return err
		case !failing:
			failing = true
			a.note("tideway: %v; trying again", err)
		}
		if !sleep.For(ctx, max(min(max(shortest, time.Since(began)/20), longest), min(5*time.Since(asked), 2*time.Second))) {
			return context.Cause(ctx)
		}
	}
}

// awaitRun shows a run's progress until it ends, and then prints its summary. onUpdate, if not nil, is called after
// each poll.
func (a *app) awaitRun(ctx context.Context, c *client.Client, ref ops.RunRef, onUpdate func(*ops.Progress, *screen) error) error {
	view := &progressView{screen: a.newScreen(), printed: map[string]bool{}}
	explainedAt := time.Now()
	err := a.poll(ctx, func() (bool, error) {
		explain := time.Since(explainedAt) >= explainEvery
		progress, err := client.Call(ctx, c, api.GetProgress, api.ProgressQuery{RunRef: ref, Explain: explain})
		if err != nil {
			view.clear()
			return false, err
		}
		// Pin the run's id, since "latest" could come to mean another run.
		if ref = progress.Ref(); explain {
			explainedAt = time.Now()
			view.setWaits(&progress)
		}
		if onUpdate != nil {
			err = onUpdate(&progress, view.screen)
		}
		view.update(&progress)
		return progress.State.Finished(), err
	})
	if view.clear(); err != nil {
		return err
	}
	return a.summarize(ctx, c, ref)
}

// progressView shows an unfinished run. Without a terminal, it only prints each reason for waiting once.
type progressView struct {
	*screen
	// runWait and taskWaits hold the latest reasons why the run and its tasks are waiting. The key of taskWaits
	// includes the task's state, so that a reason disappears when the state changes.
	runWait   string
	taskWaits map[taskInState]string
	printed   map[string]bool
}

type taskInState struct {
	name  string
	state models.TaskState
}

func (v *progressView) setWaits(progress *ops.Progress) {
	v.runWait, v.taskWaits = progress.WaitingFor, map[taskInState]string{}
	v.printOnce("run", "The run waits: "+progress.WaitingFor, progress.WaitingFor != "")
	// While a task runs, it is normal for others to wait, so their reasons are not printed.
	stalled := progress.Counts[models.TaskRunning]+progress.Counts[models.TaskQueued] == 0 && progress.WaitingFor == ""
	for i := range progress.Active {
		task := &progress.Active[i]
		v.taskWaits[taskInState{task.String(), task.State}] = task.WaitingFor
		v.printOnce(string(task.TaskID)+" "+string(task.State), fmt.Sprintf("Task %s: %s", task.TaskName, task.WaitingFor), stalled && task.WaitingFor != "")
	}
}

func (v *progressView) printOnce(subject, line string, due bool) {
	if due && !v.live && !v.printed[subject] {
		v.printed[subject] = true
		fmt.Fprintln(v.file, printable(line))
	}
}

func (v *progressView) update(progress *ops.Progress) {
	const tasksShown = 10
	if !v.live {
		return
	}
	done, total := 0, 0
	for state, count := range progress.Counts {
		if total += count; state.Finished() {
			done += count
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s  %s  %s  %s\n", progress.DagID, progressBar(done, total), formatSpan(progress.StartedAt, nil), describeCounts(progress.Counts))
	if v.runWait != "" {
		fmt.Fprintf(&text, "  %s\n", printable(v.runWait))
	}
	var rows table
	for i := range progress.Active[:min(len(progress.Active), tasksShown)] {
		task := &progress.Active[i]
		task.WaitingFor = v.taskWaits[taskInState{task.String(), task.State}]
		rows.add("", taskLabel(task), coloured(task.State), formatSpan(task.StartedAt, nil), taskDetail(task))
	}
	rows.print(&text)
	v.draw(text.String())
}

func describeCounts(counts map[models.TaskState]int) string {
	var parts []string
	for _, state := range models.TaskStates() {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], coloured(state)))
		}
	}
	if len(parts) == 0 {
		return "no tasks"
	}
	return strings.Join(parts, ", ")
}
