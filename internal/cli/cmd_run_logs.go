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
	"github.com/tideway-scheduler/tideway/internal/ops"
)

// maxTasksWithLogs limits the runs whose logs are printed by default. More logs would bury the progress display.
const maxTasksWithLogs = 200

// runLogs prints the logs of all tasks in `tideway run`'s database as they grow, each line after its task's name.
type runLogs struct {
	client *client.Client
	out    io.Writer
	// forced is set by --logs, and ignores maxTasksWithLogs. disabled is set once the run has exceeded that limit.
	forced, disabled bool
	// readers maps a task to the reader of its log, or to nil once the whole log is printed. ended holds the runs whose
	// logs are all printed.
	readers map[ops.TaskRef]*logReader
	ended   map[ops.RunRef]bool
	// lines buffers the log lines that have been read but not yet printed.
	lines bytes.Buffer
}

func newRunLogs(c *client.Client, out io.Writer, forced bool) *runLogs {
	return &runLogs{client: c, out: out, forced: forced, readers: map[ops.TaskRef]*logReader{}, ended: map[ops.RunRef]bool{}}
}

// startedTask is a task that has a log. label goes before each of its lines.
type startedTask struct {
	ref     ops.TaskRef
	label   string
	started time.Time
}

func (l *runLogs) printNew(ctx context.Context, view *screen) error {
	if l.disabled {
		return nil
	}
	tasks, ended, err := l.startedTasks(ctx)
	if err != nil {
		return err
	}
	if l.disabled {
		view.clear()
		fmt.Fprintf(l.out, "There are more than %d tasks, so their output is not shown. Use --logs to see it.\n", maxTasksWithLogs)
		return nil
	}
	slices.SortStableFunc(tasks, func(a, b startedTask) int { return a.started.Compare(b.started) })
	for _, task := range tasks {
		if err := l.read(ctx, task); err != nil {
			return err
		}
		if l.lines.Len() > 0 {
			view.clear()
			_, _ = l.lines.WriteTo(l.out)
		}
	}
	for _, run := range ended {
		l.ended[run] = true
	}
	return nil
}

// startedTasks returns the tasks of the runs that may have more to print, and which of those runs have ended.
func (l *runLogs) startedTasks(ctx context.Context) (tasks []startedTask, ended []ops.RunRef, err error) {
	runs, err := client.List(ctx, l.client, api.ListRuns, ops.RunQuery{})
	if err != nil {
		return nil, nil, err
	}
	for i := range runs {
		ref := runs[i].Ref()
		if l.ended[ref] {
			continue
		}
		run, err := client.Call(ctx, l.client, api.GetRun, ref)
		if err != nil {
			return nil, nil, err
		}
		if l.disabled = !l.forced && max(len(run.Tasks), len(runs)) > maxTasksWithLogs; l.disabled {
			return nil, nil, nil
		}
		if run.State.Finished() {
			ended = append(ended, ref)
		}
		for _, task := range run.Tasks {
			if task.Tries == 0 || !task.Kind.StartsProcess() {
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

func (l *runLogs) read(ctx context.Context, task startedTask) error {
	reader, known := l.readers[task.ref]
	if !known {
		lines := &labelledLines{label: task.label, out: &l.lines}
		reader = &logReader{client: l.client, query: ops.LogQuery{TaskRef: task.ref, Try: 1}, follow: true, out: lines}
		reader.note = func(format string, args ...any) { fmt.Fprintf(lines, format+"\n", args...) }
		l.readers[task.ref] = reader
	}
	if reader == nil {
		return nil
	}
	done, err := reader.printNew(ctx)
	if done {
		l.readers[task.ref] = nil
		if reader.midLine {
			fmt.Fprintln(reader.out)
		}
	}
	return err
}

// labelledLines writes each line after a label. It buffers an unfinished line, so that the lines of tasks do not mix.
type labelledLines struct {
	label   string
	out     io.Writer
	pending []byte
}

func (l *labelledLines) Write(text []byte) (int, error) {
	const maxBuffered = 64 << 10
	l.pending = append(l.pending, text...)
	whole := bytes.LastIndexByte(l.pending, '\n') + 1
	if len(l.pending)-whole > maxBuffered {
		whole = len(l.pending)
	}
	for line := range strings.Lines(string(l.pending[:whole])) {
		fmt.Fprintf(l.out, "%s | %s\n", l.label, plainLine(line))
	}
	l.pending = slices.Clone(l.pending[whole:])
	return len(text), nil
}

// plainLine returns a line of a task's output without colours or other terminal commands.
func plainLine(line string) string {
	line = strings.TrimRight(ansi.Strip(line), "\r\n")
	// A progress bar redraws its line after a carriage return, so keep only the last version.
	return printable(line[strings.LastIndexByte(line, '\r')+1:])
}
