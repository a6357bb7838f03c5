package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// screen is a few lines at the bottom of a terminal that are drawn again and again. Anywhere else it shows nothing.
type screen struct {
	file  *os.File
	live  bool
	shown string
}

func (s *screen) draw(text string) {
	if !s.live {
		return
	}
	// A line that wrapped or scrolled away could not be erased.
	width, height, err := term.GetSize(int(s.file.Fd()))
	if err != nil || width < 2 || height < 2 {
		width, height = 80, 24
	}
	var fitted strings.Builder
	for line := range strings.Lines(text) {
		if height--; height > 0 {
			fitted.WriteString(ansi.Truncate(strings.TrimSuffix(line, "\n"), width-1, "…") + "\n")
		}
	}
	if fitted.String() == s.shown {
		return
	}
	if lines := strings.Count(s.shown, "\n"); lines > 0 {
		fmt.Fprint(s.file, "\r"+ansi.EraseEntireLine+strings.Repeat(ansi.CursorUp(1)+ansi.EraseEntireLine, lines))
	}
	s.shown = fitted.String()
	_ = write(s.file, s.shown)
}

func (s *screen) clear() { s.draw("") }

func stripStyles(text string) string { return ansi.Strip(text) }

func progressBar(done, total int) string {
	const width = 24
	filled := width * done / max(total, 1)
	return fmt.Sprintf("%s%s %d/%d", strings.Repeat("█", filled), strings.Repeat("░", width-filled), done, total)
}

// progressView shows a run under way. Off a terminal it only says, once each, what the run waits for.
type progressView struct {
	*screen
	// The waits are those of the latest explanation. They are shown while the task's state stays the same.
	runWait   string
	taskWaits map[taskInState]string
	said      map[string]bool
}

type taskInState struct {
	name  string
	state models.TaskState
}

func (v *progressView) takeWaits(progress *ops.Progress) {
	v.runWait, v.taskWaits = progress.WaitingFor, map[taskInState]string{}
	v.sayOnce("run", "The run waits: "+progress.WaitingFor, progress.WaitingFor != "")
	// While any task runs, those behind it are expected to wait.
	stalled := progress.Counts[models.TaskRunning]+progress.Counts[models.TaskQueued] == 0 && progress.WaitingFor == ""
	for i := range progress.Active {
		task := &progress.Active[i]
		v.taskWaits[taskInState{task.String(), task.State}] = task.WaitingFor
		v.sayOnce(string(task.TaskID)+" "+string(task.State), fmt.Sprintf("Task %s: %s", task.TaskName, task.WaitingFor), stalled && task.WaitingFor != "")
	}
}

func (v *progressView) sayOnce(subject, line string, due bool) {
	if due && !v.live && !v.said[subject] {
		v.said[subject] = true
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
