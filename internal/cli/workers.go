package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

func (a *app) workersCommand() *cobra.Command {
	return listing(group("workers", "List the workers"),
		a.clientCommand(spec{use: "list", short: "List the workers and their load", example: "tideway workers list"}, a.listWorkers))
}

func (a *app) listWorkers(ctx context.Context, c *client.Client, _ []string) error {
	workers, err := client.Call(ctx, c, api.ListWorkers, api.None{})
	if err != nil {
		return err
	}
	return showList(a, workers, "There are no workers. Start `tideway worker` or `tideway standalone`.",
		[]string{"WORKER", "STATE", "TASKS", "QUEUES", "HOST", "VERSION", "LAST SEEN"}, func(w *ops.Worker) []string {
			return []string{
				string(w.Name), coloured(w.State), fmt.Sprintf("%d/%d", w.Running, w.Slots), dag.Join(w.Queues),
				printable(w.Host), printable(w.Version), formatTime(&w.HeartbeatAt),
			}
		})
}
