package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

func (a *app) workersCommand() *cobra.Command {
	return withList(group("workers", "List and drain the workers",
		actionCommand(a, spec{
			use: "drain NAME", short: "Have a worker take no new work", example: "tideway workers drain etl-3",
			long: "It finishes its tasks, and still serves its sticky runs and the runs that are pinned to it. It keeps running,\n" +
				"and stays drained across restarts.",
		}, api.DrainWorker, named, func(w *ops.Worker) string {
			return fmt.Sprintf("Worker %s takes no new work, and has %s left.", w.Name, dag.Count(w.Running, "task"))
		}),
		actionCommand(a, spec{use: "resume NAME", short: "Let a drained worker take work again", example: "tideway workers resume etl-3"},
			api.ResumeWorker, named, func(w *ops.Worker) string { return fmt.Sprintf("Worker %s is %s.", w.Name, w.State) }),
	), listCommand(a, spec{use: "list", short: "List the workers and their load", example: "tideway workers list"}, api.ListWorkers, &ops.Paging{},
		"There are no workers. Start `tideway worker` or `tideway standalone`.",
		[]string{"WORKER", "STATE", "TASKS", "QUEUES", "HOST", "VERSION", "LAST SEEN", "DETAIL"}, workerRow))
}

func workerRow(w *ops.Worker) []string {
	return []string{
		string(w.Name), coloured(w.State), fmt.Sprintf("%d/%d", w.Running, w.Slots), dag.Join(w.Queues),
		printable(w.Host), printable(w.Version), formatTime(&w.HeartbeatAt), workerDetail(w),
	}
}

func workerDetail(w *ops.Worker) string {
	var notes []string
	if w.Overload != "" && w.State.Live() {
		notes = append(notes, printable(w.Overload))
	}
	if w.Drained {
		notes = append(notes, "drained until `tideway workers resume`")
	}
	return strings.Join(notes, "; ")
}
