package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (a *app) backfillsCommand() *cobra.Command {
	return withList(group("backfills", "Run a DAG for a range of past dates",
		a.createBackfillCommand(),
		a.showBackfillCommand(),
		a.clientCommand(spec{use: "cancel ID", short: "Cancel a backfill and its open runs", example: "tideway backfills cancel 3"}, a.cancelBackfill),
	), a.clientCommand(spec{use: "list [DAG_ID]", short: "List backfills, the newest first", example: "tideway backfills list sales"}, a.listBackfills))
}

func ofBackfill(args []string) (api.OfBackfill, error) {
	id, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		return api.OfBackfill{}, usagef("%q is not the number of a backfill: see `tideway backfills list`", args[0])
	}
	return api.OfBackfill{ID: models.BackfillID(id)}, nil
}

func (a *app) createBackfillCommand() *cobra.Command {
	var request ops.NewBackfill
	var params []string
	var wait bool
	var command *cobra.Command
	command = a.clientCommand(spec{
		use: "create DAG_ID", short: "Give a run to each tick in a range of dates",
		long: "The scheduler carries it out, also while the DAG is paused, and behind scheduled runs.\n" +
			"On a terminal the command shows the progress; Ctrl-C ends only that.",
		example: "tideway backfills create sales --from 2026-01-01 --to 2026-01-31 --reprocess failed",
	}, func(ctx context.Context, c *client.Client, args []string) (err error) {
		if request.From == "" || request.To == "" {
			return usagef("give the range with --from and --to")
		}
		if request.Params, err = parseParams(params); err != nil {
			return err
		}
		b, err := client.Call(ctx, c, api.CreateBackfill, forDag(args, request))
		created := fmt.Sprintf("Backfill %d of %s is created, with %s.", b.ID, b.DagID, dag.Count(b.Counts.Total, "date"))
		switch {
		case err != nil:
			return err
		case request.DryRun:
			return a.show(b, func(w io.Writer) {
				printBackfillDates(w, b.Dates)
				fmt.Fprintf(w, "\nThis would run %d of %s.\n", b.Counts.Left, dag.Count(b.Counts.Total, "date"))
			})
		case wait || !command.Flags().Changed("wait") && !a.json && isTerminal(a.stdout):
			a.note("%s It goes on if you stop watching.", created)
			return a.awaitBackfill(ctx, c, api.OfBackfill{ID: b.ID})
		default:
			defer a.noteWait("The backfill", b.WaitingFor)
			return a.showLine(b, "%s Follow it with `tideway backfills show %d --wait`.", created, b.ID)
		}
	})
	flags := command.Flags()
	flags.StringVar(&request.From, "from", "", "the first logical `DATE`")
	flags.StringVar(&request.To, "to", "", "the last logical `DATE`; without a time, all of that day")
	flags.Var(newChoice(&request.Reprocess, models.ReprocessNone, models.ReprocessNone, models.ReprocessFailed, models.ReprocessAll), "reprocess",
		"the finished `RUNS` to run again: none, failed or all")
	flags.Var(newCount(&request.MaxActiveRuns, 0), "max-active-runs", "how many of its runs may be open at once (default and limit: the DAG's)")
	flags.BoolVar(&request.Reverse, "reverse", false, "begin with the newest date")
	flags.BoolVar(&request.DryRun, "dry-run", false, "only list the dates, and what would be done about each")
	flags.StringArrayVar(&params, "param", nil, "a parameter of its runs, as `NAME=VALUE`")
	flags.BoolVar(&wait, "wait", false, "wait for it to end; the exit status is 1 unless its runs succeed (default: on a terminal)")
	return command
}

func (a *app) awaitBackfill(ctx context.Context, c *client.Client, id api.OfBackfill) error {
	view := a.newScreen()
	var b ops.Backfill
	var lastWait string
	err := a.poll(ctx, func() (done bool, err error) {
		if b, err = client.Call(ctx, c, api.GetBackfill, api.BackfillQuery{OfBackfill: id}); err != nil {
			view.clear()
			return false, err
		}
		if b.WaitingFor != lastWait {
			view.clear()
			a.noteWait("The backfill", b.WaitingFor)
			lastWait = b.WaitingFor
		}
		view.draw(fmt.Sprintf("%s  %s  %s\n", b.DagID, progressBar(b.Counts.Total-b.Counts.Left-b.Counts.Open, b.Counts.Total), describeDates(b.Counts)))
		return b.State != models.BackfillRunning, nil
	})
	if view.clear(); err != nil {
		return err
	}
	err = a.show(b, func(w io.Writer) {
		fmt.Fprintf(w, "Backfill %d of %s is %s: %s.\n", b.ID, b.DagID, coloured(b.State), describeDates(b.Counts))
		if b.Counts.Failed > 0 {
			fmt.Fprintf(w, "`tideway why %s` names the dates that failed.\n", b.DagID)
		}
	})
	return cmp.Or(err, failIf(b.State != models.BackfillDone || b.Counts.Failed+b.Counts.Cancelled > 0))
}

func describeDates(c ops.BackfillCounts) string {
	var parts []string
	for _, part := range []struct {
		count int
		what  string
	}{{c.Success, "success"}, {c.Failed, "failed"}, {c.Cancelled, "cancelled"}, {c.Kept, "kept"}, {c.Open, "open"}, {c.Left, "not begun"}} {
		if part.count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.count, coloured(part.what)))
		}
	}
	return strings.Join(parts, ", ")
}

func printBackfillDates(w io.Writer, dates []ops.BackfillDate) {
	rows := table{{"LOGICAL DATE", "ACTION", "RUN", "STATE"}}
	for _, date := range dates {
		rows.add(formatTime(&date.LogicalDate), string(date.Action), string(date.RunID), coloured(date.State))
	}
	rows.print(w)
}

func (a *app) listBackfills(ctx context.Context, c *client.Client, args []string) error {
	list, err := client.List(ctx, c, api.ListBackfills, ops.BackfillsQuery{DagID: models.DagID(optionalArg(args, 0))})
	if err != nil {
		return err
	}
	return showList(a, list, "There are no backfills.", []string{"ID", "DAG", "STATE", "FROM", "TO", "DATES"}, func(b *ops.Backfill) []string {
		return []string{fmt.Sprint(b.ID), string(b.DagID), coloured(b.State), formatTime(&b.From), formatTime(&b.To), describeDates(b.Counts)}
	})
}

func (a *app) showBackfillCommand() *cobra.Command {
	var wait bool
	command := a.clientCommand(spec{
		use: "show ID", short: "Show a backfill's dates and their runs", example: "tideway backfills show 3 --wait",
	}, func(ctx context.Context, c *client.Client, args []string) error {
		id, err := ofBackfill(args)
		if err != nil {
			return err
		}
		if wait {
			return a.awaitBackfill(ctx, c, id)
		}
		return callAndShow(ctx, a, c, api.GetBackfill, api.BackfillQuery{OfBackfill: id, Dates: true}, func(w io.Writer, b *ops.Backfill) {
			fields := table{{"Backfill", fmt.Sprintf("%d of %s", b.ID, b.DagID)}, {"State", coloured(b.State)}}
			fields.addIfSet("Reason", printable(b.Reason))
			fields.addIfSet("Waiting", b.WaitingFor)
			fields.add("Dates", describeDates(b.Counts))
			fields.add()
			fields.print(w)
			printBackfillDates(w, b.Dates)
		})
	})
	command.Flags().BoolVar(&wait, "wait", false, "show its progress until it ends")
	return command
}

func (a *app) cancelBackfill(ctx context.Context, c *client.Client, args []string) error {
	id, err := ofBackfill(args)
	if err != nil {
		return err
	}
	b, err := client.Call(ctx, c, api.CancelBackfill, id)
	if err != nil {
		return err
	}
	return a.showLine(b, "Backfill %d of %s is cancelled, and so are its open runs.", b.ID, b.DagID)
}
