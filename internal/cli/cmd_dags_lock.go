package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (a *app) lockCommand() *cobra.Command {
	var request ops.NewLock
	command := a.clientCommand(spec{
		use: "lock DAG_ID", short: "Refuse all new runs of a DAG", example: "tideway dags lock sales --reason 'the warehouse is moving'",
		long: "Triggers, backfills and new schedules are refused, and its ticks are dropped unless its catchup is true.\n" +
			"Its open runs go on.",
	}, func(ctx context.Context, c *client.Client, args []string) error {
		d, err := client.Call(ctx, c, api.LockDag, api.ForDag[ops.NewLock]{DagID: models.DagID(args[0]), Body: request})
		if err != nil {
			return err
		}
		return a.showLine(d, "DAG %s is locked.", d.ID)
	})
	command.Flags().StringVar(&request.Reason, "reason", "", "the `TEXT` that whoever is refused is told")
	return command
}

func (a *app) unlockCommand() *cobra.Command {
	return a.clientCommand(spec{use: "unlock DAG_ID", short: "Let a locked DAG have runs again", example: "tideway dags unlock sales"},
		func(ctx context.Context, c *client.Client, args []string) error {
			d, err := client.Call(ctx, c, api.UnlockDag, ofDag(args))
			if err != nil {
				return err
			}
			return a.showLine(d, "DAG %s is not locked any more.", d.ID)
		})
}
