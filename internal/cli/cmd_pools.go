package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	unlimited = "unlimited"
	maxSlots  = 1_000_000
)

func (a *app) poolsCommand() *cobra.Command {
	return withList(group("pools", "List and size the pools that limit tasks",
		a.clientCommand(spec{
			use: "set NAME SLOTS", short: "Create or resize a pool", example: "tideway pools set warehouse 4",
			long: "SLOTS may be 0, which pauses the pool's tasks, or unlimited. A pool in _pools.yaml is changed there.",
		}, a.setPool),
		actionCommand(a, spec{use: "delete NAME", short: "Delete a pool; tasks that name it then fail", example: "tideway pools delete warehouse"},
			api.DeletePool, named, func(p *ops.Pool) string { return fmt.Sprintf("Pool %s is deleted.", p.Name) }),
	), listCommand(a, spec{use: "list", short: "List the pools and their use", example: "tideway pools list"}, api.ListPools, &ops.Paging{},
		"There are no pools. Define them in the DAG folder's _pools.yaml, or with `tideway pools set`.",
		[]string{"POOL", "SLOTS", "USED", "DEFINED BY"}, poolRow))
}

func formatSlots(slots int) string {
	if slots == models.UnlimitedSlots {
		return unlimited
	}
	return strconv.Itoa(slots)
}

func poolRow(p *ops.Pool) []string {
	source := "command"
	if p.FromFile {
		source = "_pools.yaml"
	}
	return []string{string(p.Name), formatSlots(p.Slots), strconv.Itoa(p.Used), source}
}

func (a *app) setPool(ctx context.Context, c *client.Client, args []string) error {
	slots, err := strconv.Atoi(args[1])
	if args[1] == unlimited {
		slots = models.UnlimitedSlots
	} else if err != nil || slots < models.UnlimitedSlots || slots > maxSlots {
		return usagef("%q is not a number of slots from 0 to %d, or %s", args[1], maxSlots, unlimited)
	}
	pool, err := client.Call(ctx, c, api.SetPool, api.ForNamed[ops.PoolSize]{Name: args[0], Body: ops.PoolSize{Slots: slots}})
	if err != nil {
		return err
	}
	if pool.Slots == models.UnlimitedSlots {
		return a.showLine(pool, "Pool %s has no limit.", pool.Name)
	}
	return a.showLine(pool, "Pool %s has %s.", pool.Name, dag.Count(pool.Slots, "slot"))
}
