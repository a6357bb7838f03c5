package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

// maxTasksWithLogs is the size of a run past which its output would only bury its progress, and slow it down.
const maxTasksWithLogs = 200

// runLogs prints the output of every task in a throwaway database as it comes, each line after its task's name.
type runLogs struct {
	client *client.Client
	out    io.Writer
	// forced is set when the output is wanted whatever the size of the run, and off once that has proved too large.
	forced, disabled bool
	// readers holds nil for a task, and ended true for a run, whose output has all been printed.
	readers map[ops.TaskRef]*logReader
	ended   map[ops.RunRef]bool
	// lines is what has been read and not yet printed.
	lines bytes.Buffer
}

func newRunLogs(c *client.Client, out io.Writer, asked bool) *runLogs {
	return &runLogs{client: c, out: out, forced: asked, readers: map[ops.TaskRef]*logReader{}, ended: map[ops.RunRef]bool{}}
}

// startedTask is a task that has a log, and the name that its lines get.
type startedTask struct {
	ref     ops.TaskRef
	label   string
	started time.Time
}

func (e *runLogs) printNew(ctx context.Context, view *screen) error {
	if e.disabled {
		return nil
	}
	tasks, ended, err := e.startedTasks(ctx)
	if err != nil {
		return err
	}
	if e.disabled {
		view.clear()
		fmt.Fprintf(e.out, "There are more than %d tasks, so their output is not shown. Use --logs to see it.\n", maxTasksWithLogs)
		return nil
	}
	slices.SortStableFunc(tasks, func(a, b startedTask) int { return a.started.Compare(b.started) })
	for _, task := range tasks {
		if err := e.read(ctx, task); err != nil {
			return err
		}
		if e.lines.Len() > 0 {
			view.clear()
			_, _ = e.lines.WriteTo(e.out)
		}
	}
	for _, run := range ended {
		e.ended[run] = true
	}
	return nil
}

// startedTasks looks at the runs that may have more to print, and also returns those of them that have ended.
func (e *runLogs) startedTasks(ctx context.Context) (tasks []startedTask, ended []ops.RunRef, err error) {
	runs, err := client.List(ctx, e.client, api.ListRuns, ops.RunQuery{})
	if err != nil {
		return nil, nil, err
	}
	for i := range runs {
		ref := runs[i].Ref()
		if e.ended[ref] {
			continue
		}
		run, err := client.Call(ctx, e.client, api.GetRun, ref)
		if err != nil {
			return nil, nil, err
		}
		if e.disabled = !e.forced && max(len(run.Tasks), len(runs)) > maxTasksWithLogs; e.disabled {
			return nil, nil, nil
		}
		if run.State.Finished() {
			ended = append(ended, ref)
		}
		for _, task := range run.Tasks {
			if task.Tries == 0 || task.Kind != dag.RunTask && task.Kind != dag.SensorTask && task.Kind != dag.ExternalTask {
				continue
			}
			label := task.String()
			if run.Parent != nil {
				label = string(run.DagID) + "/" + label
			}
			tasks = append(tasks, startedTask{ref: task.In(ref), label: label, started: *cmp.Or(task.StartedAt, new(time.Now()))})
		}
	}
	return tasks, ended, nil
}

func (e *runLogs) read(ctx context.Context, task startedTask) error {
	reader, known := e.readers[task.ref]
	if !known {
		lines := &labelledLines{label: task.label, out: &e.lines}
		reader = &logReader{client: e.client, query: ops.LogQuery{TaskRef: task.ref, Try: 1}, follow: true, out: lines}
		reader.note = func(format string, args ...any) { fmt.Fprintf(lines, format+"\n", args...) }
		e.readers[task.ref] = reader
	}
	if reader == nil {
		return nil
	}
	done, err := reader.printNew(ctx)
	if done {
		e.readers[task.ref] = nil
		if reader.midLine {
			fmt.Fprintln(reader.out)
		}
	}
	return err
}

// labelledLines holds back a line until it is whole, so that those of several tasks do not mix.
type labelledLines struct {
	label   string
	out     io.Writer
	pending []byte
}

func (l *labelledLines) Write(text []byte) (int, error) {
	const longestHeld = 64 << 10
	l.pending = append(l.pending, text...)
	whole := bytes.LastIndexByte(l.pending, '\n') + 1
	if len(l.pending)-whole > longestHeld {
		whole = len(l.pending)
	}
	for line := range strings.Lines(string(l.pending[:whole])) {
		fmt.Fprintf(l.out, "%s | %s\n", l.label, plainLine(line))
	}
	l.pending = slices.Clone(l.pending[whole:])
	return len(text), nil
}

// plainLine returns a line of a task's output as a terminal would have left it, with no colours or other commands.
func plainLine(line string) string {
	line = strings.TrimRight(ansi.Strip(line), "\r\n")
	// A progress bar redraws its line.
	return printable(line[strings.LastIndexByte(line, '\r')+1:])
}
