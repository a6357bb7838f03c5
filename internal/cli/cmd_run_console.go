package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// console stands between the run command's run and the person at the terminal.
type console struct {
	*app
	client *client.Client
	// interrupted is closed by the first Ctrl-C.
	interrupted <-chan struct{}
	approvals   bool
	// openQuestion is the approval whose question is on the screen.
	openQuestion *ops.TaskRef
	// input come from standard input, which is read from the first question on.
	input chan string
	// onTerminal is whether the screen is drawn when no question is open.
	onTerminal bool
	// logs is nil unless the tasks' output is shown.
	logs *runLogs
}

func newConsole(a *app, c *client.Client, interrupted <-chan struct{}, approvals bool) *console {
	return &console{app: a, client: c, interrupted: interrupted, approvals: approvals, onTerminal: isTerminal(a.stderr)}
}

// update never waits, so that the run is still followed while a question is open.
func (t *console) update(ctx context.Context, progress *ops.Progress, view *screen) error {
	select {
	case <-t.interrupted:
		t.interrupted, t.openQuestion = nil, nil
		view.clear()
		t.note("Cancelling the run. Press Ctrl-C again to stop at once.")
		_, err := client.Call(ctx, t.client, api.CancelRun, progress.Ref())
		return ignoreConflict(err)
	default:
	}
	// Output would bury an open question, so it is held back until the answer.
	if t.logs != nil && (t.openQuestion == nil || progress.State.Finished()) {
		if err := t.logs.printNew(ctx, view); err != nil {
			return err
		}
	}
	if !t.approvals || progress.State.Finished() {
		return nil
	}
	var err error
	if t.openQuestion == nil {
		err = t.ask(ctx, view)
	}
	if t.openQuestion != nil && err == nil {
		err = t.readAnswer(ctx)
	}
	view.live = t.onTerminal && t.openQuestion == nil
	return err
}

// ask puts the question of the first approval that waits, in the run or in a sub-DAG of it.
func (t *console) ask(ctx context.Context, view *screen) error {
	runs, err := client.List(ctx, t.client, api.ListRuns, ops.RunQuery{State: models.RunRunning})
	for i := 0; i < len(runs) && err == nil; i++ {
		var progress ops.Progress
		progress, err = client.Call(ctx, t.client, api.GetProgress, api.ProgressQuery{RunRef: runs[i].Ref()})
		for _, task := range progress.Active {
			if task.Kind != dag.ApprovalWait || task.State != models.TaskWaiting {
				continue
			}
			ref := task.In(runs[i].Ref())
			detail, err := client.Call(ctx, t.client, api.GetTask, ref)
			if err != nil {
				return err
			}
			// The task shows an answer only after the next pass.
			if attempt := detail.Attempts[len(detail.Attempts)-1]; attempt.State == models.AttemptWaiting {
				view.clear()
				fmt.Fprintf(t.stderr, "Task %s asks for an approval. %s\nApprove? Type y or n, and a note if you like: ", task.TaskName, printable(attempt.Reason))
				t.openQuestion = &ref
				return nil
			}
		}
	}
	return err
}

func (t *console) readAnswer(ctx context.Context) error {
	if t.input == nil {
		t.input = make(chan string)
		go func() {
			defer close(t.input)
			for scanner := bufio.NewScanner(t.stdin); scanner.Scan(); {
				t.input <- scanner.Text()
			}
		}()
	}
	var word, note string
	select {
	case line, open := <-t.input:
		if word, note, _ = strings.Cut(strings.TrimSpace(line), " "); !open {
			word, note = "n", "standard input ended with no answer; use --skip to pass over an approval"
		}
		// Only a terminal has shown what was typed, and ended the line.
		if !open || !isTerminal(t.stdin) {
			fmt.Fprintln(t.stderr, printable(line))
		}
	default:
		return nil
	}
	route := api.RejectTask
	switch strings.ToLower(strings.TrimRight(word, ",.:")) {
	case "y", "yes":
		route = api.ApproveTask
	case "n", "no":
	default:
		fmt.Fprint(t.stderr, "Type y or n: ")
		return nil
	}
	_, err := client.Call(ctx, t.client, route, api.ForTask[ops.Answer]{TaskRef: *t.openQuestion, Body: ops.Answer{Note: strings.TrimSpace(note)}})
	t.openQuestion = nil
	return ignoreConflict(err)
}

// ignoreConflict passes over an action that came too late.
func ignoreConflict(err error) error {
	if refusal, ok := errors.AsType[*api.Problem](err); ok && refusal.Status == http.StatusConflict {
		return nil
	}
	return err
}
