package cli

import (
	"bytes"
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

func (a *app) logsCommand() *cobra.Command {
	var query ops.LogQuery
	var follow bool
	command := a.taskCommand(spec{
		use: "logs DAG_ID RUN_ID TASK_ID", short: "Print a task's log",
		long:    "The log of an attempt that did not succeed ends with a line that says why.",
		example: "tideway tasks logs sales latest report --follow",
	}, func(ctx context.Context, c *client.Client, ref ops.TaskRef, _ []string) error {
		query.TaskRef = ref
		var whole strings.Builder
		reader := &logReader{client: c, query: query, follow: follow, oneAttempt: query.Try != 0, out: a.stdout, note: a.note}
		if a.json {
			reader.out = &whole
		}
		if err := a.poll(ctx, func() (bool, error) { return reader.printNew(ctx) }); err != nil || !a.json {
			return err
		}
		return a.show(struct {
			DagID  models.DagID  `json:"dag_id"`
			RunID  models.RunID  `json:"run_id"`
			TaskID models.TaskID `json:"task_id"`
			Try    int           `json:"try"`
			Log    string        `json:"log"`
		}{ref.DagID, reader.query.RunID, ref.TaskID, reader.query.Try, whole.String()}, nil)
	})
	command.Flags().BoolVarP(&follow, "follow", "f", false, "wait for the task, and print its output as it comes, through its retries")
	command.Flags().Var(newCount(&query.Try, 0), "try", "the log of attempt `N`, from 1 (default: the newest)")
	command.Flags().Var(newCount(&query.Tail, 0), "tail", "only the last `N` lines")
	return command
}

// logReader prints a log page by page.
type logReader struct {
	client *client.Client
	query  ops.LogQuery
	out    io.Writer
	// note prints a message that is not part of the log.
	note func(format string, args ...any)
	// follow is set by --follow, and oneAttempt by --try. Unless oneAttempt is set, following goes on through retries.
	follow, oneAttempt bool
	// midLine is set while the output does not end with a line break. endPrinted is set once the attempt's last page
	// and its reason have been printed.
	midLine, endPrinted bool
	// last is the latest page that was not empty.
	last []byte
}

// printNew prints what the log has gained since the last call, and reports whether nothing more is to come.
func (r *logReader) printNew(ctx context.Context) (done bool, err error) {
	for {
		page, err := client.Call(ctx, r.client, api.GetLog, r.query)
		if err != nil {
			return false, err
		}
		r.query.RunID, r.query.Try, r.query.From, r.query.Tail = page.RunID, page.Try, page.Next, 0
		if err := r.print(&page); err != nil {
			return false, err
		}
		switch {
		case page.More:
		case page.Child != nil:
			r.note("Task %s has no log of its own: see `tideway runs show %s %s`.", r.query.Name(), page.Child.DagID, page.Child.RunID)
			return true, nil
		case page.Try == 0 && (!r.follow || page.TaskState.Finished()):
			r.note("Task %s has no log, as it has not run (%s).", r.query.Name(), strings.TrimSuffix(string(page.TaskState)+": "+page.Reason, ": "))
			return true, nil
		case r.follow && !r.oneAttempt && page.Ended && page.Tries > page.Try:
			r.query.Try, r.query.From, r.endPrinted = page.Try+1, 0, false
			r.note("Try %d:", r.query.Try)
		default:
			return !r.follow || page.Ended && (r.oneAttempt || page.TaskState.Finished()), nil
		}
	}
}

func (r *logReader) print(page *ops.LogPage) error {
	text := page.Content
	if len(text) > 0 {
		r.midLine, r.last = !bytes.HasSuffix(text, []byte("\n")), text
	}
	if page.Ended && !r.endPrinted && page.Reason != "" && !endsWithLine(r.last, page.Reason) {
		if r.midLine {
			text = append(text, '\n')
		}
		text, r.midLine = fmt.Appendf(text, "tideway: %s\n", page.Reason), false
	}
	if r.endPrinted = page.Ended; r.endPrinted {
		r.last = nil
	}
	_, err := r.out.Write(text)
	return err
}

// endsWithLine reports whether line is the last line of the log. A built-in step logs its own failure, and callers use
// this check to avoid printing that failure twice.
func endsWithLine(log []byte, line string) bool {
	return bytes.HasSuffix(log, []byte("\n"+line+"\n")) || string(log) == line+"\n"
}
