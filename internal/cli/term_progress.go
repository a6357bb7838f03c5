package cli

import (
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// progressView shows an open run. If the output is no terminal, it only prints each reason for waiting once.
type progressView struct {
	*screen
	// runWait and taskWaits come from the latest explanation. A task's wait is shown only while its state is the same.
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
