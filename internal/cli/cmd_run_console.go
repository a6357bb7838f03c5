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

// console connects `tideway run` to the person at the terminal: it handles Ctrl-C, prints the tasks' logs, and asks for
// approvals.
type console struct {
	*app
	client *client.Client
	// interrupted is closed by the first Ctrl-C.
	interrupted <-chan struct{}
	approvals   bool
	// openQuestion is the approval that is being asked for, or nil.
	openQuestion *ops.TaskRef
	// input delivers the lines of standard input. It is nil until the first question, so that stdin is not read
	// needlessly.
	input chan string
	// logs is nil unless the tasks' logs are shown.
	logs *runLogs
}

// update is called after each poll of the run. It never blocks, so the run is still followed while a question is open.
func (c *console) update(ctx context.Context, progress *ops.Progress, view *screen) error {
	select {
	case <-c.interrupted:
		c.interrupted, c.openQuestion = nil, nil
		view.clear()
		c.note("Cancelling the run. Press Ctrl-C again to stop at once.")
		_, err := client.Call(ctx, c.client, api.CancelRun, progress.Ref())
		return ignoreConflict(err)
	default:
	}
	// Hold the logs back while a question is open, or they would push it off the screen.
	if c.logs != nil && (c.openQuestion == nil || progress.State.Finished()) {
		if err := c.logs.printNew(ctx, view); err != nil {
			return err
		}
	}
	if !c.approvals || progress.State.Finished() {
		return nil
	}
	var err error
	if c.openQuestion == nil {
		err = c.ask(ctx, view)
	}
	if c.openQuestion != nil && err == nil {
		err = c.readAnswer(ctx)
	}
	// Stop redrawing the progress while a question is open, since that would overwrite the prompt.
	view.live = isTerminal(c.stderr) && c.openQuestion == nil
	return err
}

// ask prints the question of the first task that waits for an approval. It searches all running runs, since the
// database holds only the user's run and the runs of its sub-DAGs.
func (c *console) ask(ctx context.Context, view *screen) error {
	runs, err := client.List(ctx, c.client, api.ListRuns, ops.RunQuery{State: models.RunRunning})
	for i := 0; i < len(runs) && err == nil; i++ {
		var progress ops.Progress
		progress, err = client.Call(ctx, c.client, api.GetProgress, api.ProgressQuery{RunRef: runs[i].Ref()})
		for _, task := range progress.Active {
			if task.Kind != dag.ApprovalWait || task.State != models.TaskWaiting {
				continue
			}
			ref := task.In(runs[i].Ref())
			detail, err := client.Call(ctx, c.client, api.GetTask, ref)
			if err != nil {
				return err
			}
			// An answered task stays waiting until the scheduler's next pass, so check the attempt instead.
			if attempt := detail.LastAttempt(); attempt.State == models.AttemptWaiting {
				view.clear()
				fmt.Fprintf(c.stderr, "Task %s asks for an approval. %s\nApprove? Type y or n, and a note if you like: ", task.TaskName, printable(attempt.Reason))
				c.openQuestion = &ref
				return nil
			}
		}
	}
	return err
}

func (c *console) readAnswer(ctx context.Context) error {
	if c.input == nil {
		c.input = make(chan string)
		go func() {
			defer close(c.input)
			for scanner := bufio.NewScanner(c.stdin); scanner.Scan(); {
				c.input <- scanner.Text()
			}
		}()
	}
	var word, note string
	select {
	case line, open := <-c.input:
		if word, note, _ = strings.Cut(strings.TrimSpace(line), " "); !open {
			word, note = "n", "standard input ended with no answer; use --skip to pass over an approval"
		}
		// A terminal has echoed the answer and its line break. Otherwise print them here.
		if !open || !isTerminal(c.stdin) {
			fmt.Fprintln(c.stderr, printable(line))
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
		fmt.Fprint(c.stderr, "Type y or n: ")
		return nil
	}
	_, err := client.Call(ctx, c.client, route, api.ForTask[ops.Answer]{TaskRef: *c.openQuestion, Body: ops.Answer{Note: strings.TrimSpace(note)}})
	c.openQuestion = nil
	return ignoreConflict(err)
}

// ignoreConflict ignores the refusal of an action that came too late, such as cancelling a run that has ended.
func ignoreConflict(err error) error {
	if refusal, ok := errors.AsType[*api.Problem](err); ok && refusal.Status == http.StatusConflict {
		return nil
	}
	return err
}
