package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (a *app) dagsCommand() *cobra.Command {
	return withList(group("dags", "List, trigger, schedule and pause DAGs",
		callCommand(a, spec{use: "show DAG_ID", short: "Describe a DAG", example: "tideway dags show sales"}, api.GetDag, ofDag, printDag),
		a.triggerCommand(),
		actionCommand(a, spec{
			use: "pause DAG_ID", short: "Stop scheduling a DAG", example: "tideway dags pause sales",
			long: "Its scheduled runs start no more tasks. Manual runs and backfills go on.",
		}, api.PauseDag, ofDag, func(d *ops.Dag) string { return fmt.Sprintf("DAG %s is paused.", d.ID) }),
		a.unpauseCommand(),
		a.scheduleCommand(),
		a.unscheduleCommand(),
		a.lockCommand(),
		actionCommand(a, spec{use: "unlock DAG_ID", short: "Let a locked DAG have runs again", example: "tideway dags unlock sales"},
			api.UnlockDag, ofDag, func(d *ops.Dag) string { return fmt.Sprintf("DAG %s is not locked any more.", d.ID) }),
		a.clientCommand(spec{use: "errors", short: "List what is wrong in the DAG folder", example: "tideway dags errors"}, a.listDagErrors),
		actionCommand(a, spec{
			use: "delete DAG_ID", short: "Delete a DAG and all its history", example: "tideway dags delete old_report",
			long: "It is refused while the DAG has open runs, and the DAG is paused meanwhile.\nRemove its file first, or it comes back as a new DAG.",
		}, api.DeleteDag, ofDag, describeDeletedDag),
	), a.listDagsCommand())
}

func ofDag(args []string) api.OfDag { return api.OfDag{DagID: models.DagID(args[0])} }

func forDag[Body any](args []string, body Body) api.ForDag[Body] {
	return api.ForDag[Body]{DagID: models.DagID(args[0]), Body: body}
}

func dagStatus(d *ops.Dag) string {
	status := d.Status()
	if len(d.Errors) > 0 {
		return coloured(status) + ", " + dag.Count(len(d.Errors), "error")
	}
	return coloured(status)
}

func dagSchedule(d *ops.Dag) string {
	switch {
	case len(d.Assets) > 0:
		return "assets: " + dag.Join(d.Assets)
	case d.ScheduleSetBy != "":
		return printable(d.Schedule) + " (" + d.ScheduleZone + "), stored"
	case d.Schedule != "" && d.Timezone != "UTC":
		return printable(d.Schedule) + " (" + d.Timezone + ")"
	default:
		return printable(cmp.Or(d.Schedule, "manual"))
	}
}

func lastRun(d *ops.Dag) string {
	if d.LastRun == nil {
		return ""
	}
	return coloured(d.LastRun.State) + " " + formatTime(&d.LastRun.LogicalDate)
}

func (a *app) listDagsCommand() *cobra.Command {
	var query ops.DagQuery
	command := a.clientCommand(spec{use: "list", short: "List the DAGs", example: "tideway dags list --tag nightly"},
		func(ctx context.Context, c *client.Client, _ []string) error { return a.listDags(ctx, c, query) })
	declareProject(command, &query.Project, "only the DAGs of this `PROJECT`")
	command.Flags().StringVar(&query.Tag, "tag", "", "only those with this `TAG`")
	command.Flags().StringVar(&query.Search, "search", "", "only those with this `TEXT` in their id, description or owner")
	return command
}

func (a *app) listDags(ctx context.Context, c *client.Client, query ops.DagQuery) error {
	dags, err := client.List(ctx, c, api.ListDags, query)
	if err != nil {
		return err
	}
	empty := "There are no DAGs. They appear once `tideway standalone` or a scheduler has read its DAG folder."
	if query != (ops.DagQuery{}) || a.server != "" {
		empty = "There are no such DAGs that you may read."
	}
	return showList(a, dags, empty,
		[]string{"DAG", "STATUS", "SCHEDULE", "NEXT RUN", "LAST RUN"},
		func(d *ops.Dag) []string {
			return []string{string(d.ID), dagStatus(d), dagSchedule(d), formatTime(d.NextRun), lastRun(d)}
		})
}

func printDag(w io.Writer, d *ops.DagDetail) {
	fields := table{{"DAG", string(d.ID)}, {"Status", dagStatus(&d.Dag)}, {"File", printable(d.File)}, {"Schedule", dagSchedule(&d.Dag)}}
	if d.StoredSchedule != nil {
		describeSchedule(&fields, d.StoredSchedule)
	}
	if d.Lock != nil {
		fields.add("Lock", printable(d.Lock.String())+" since "+formatTime(&d.Lock.At))
	}
	fields.addIfSet("Description", printable(d.Description))
	fields.addIfSet("Owner", printable(d.Owner))
	fields.addIfSet("Tags", printable(dag.Join(d.Tags)))
	fields.addIfSet("Next run", formatTime(d.NextRun))
	fields.addIfSet("Waits for", dag.Join(d.AwaitedAssets))
	fields.addIfSet("Last run", lastRun(&d.Dag))
	for _, p := range d.Params {
		fields.add("Parameter", printable(fmt.Sprintf("%s (%s) = %s  %s", p.Name, p.Type, cmp.Or(p.Default, "no default"), p.Description)))
	}
	for _, span := range d.DroppedTicks {
		fields.add("Dropped", fmt.Sprintf("%s to %s: %s", formatTime(&span.First), formatTime(&span.Last), span.Reason))
	}
	for _, problem := range d.Errors {
		fields.add("Error", printable(problem.String()))
	}
	fields.print(w)

	tasks := table{{}, {"TASK", "KIND", "GROUP", "DEPENDS ON"}}
	for todo := d.Tasks; len(todo) > 0; todo = slices.Concat(todo[0].Tasks, todo[1:]) {
		tasks.add(string(todo[0].ID), printable(cmp.Or(todo[0].Type, string(todo[0].Kind))), printable(todo[0].Group), dag.Join(todo[0].DependsOn))
	}
	tasks.print(w)
}

func (a *app) lockCommand() *cobra.Command {
	var lock ops.NewLock
	command := actionCommand(a, spec{
		use: "lock DAG_ID", short: "Refuse all new runs of a DAG", example: "tideway dags lock sales --reason 'the warehouse is moving'",
		long: "Triggers, backfills and new schedules are refused, and its ticks are dropped unless its catchup is true.\n" +
			"Its open runs go on.",
	}, api.LockDag, func(args []string) api.ForDag[ops.NewLock] { return forDag(args, lock) },
		func(d *ops.Dag) string { return fmt.Sprintf("DAG %s is locked.", d.ID) })
	command.Flags().StringVar(&lock.Reason, "reason", "", "the `TEXT` that whoever is refused is told")
	return command
}

func (a *app) unpauseCommand() *cobra.Command {
	var dryRun bool
	command := a.clientCommand(spec{
		use: "unpause DAG_ID", short: "Schedule a DAG again", example: "tideway dags unpause sales",
		long: "Ticks that passed while it was paused get runs only if its catchup is latest or true.",
	}, func(ctx context.Context, c *client.Client, args []string) error {
		if !dryRun {
			return callAndShow(ctx, a, c, api.UnpauseDag, ofDag(args), printUnpaused)
		}
		return callAndShow(ctx, a, c, api.PreviewUnpause, ofDag(args), func(w io.Writer, p *api.Preview) { fmt.Fprintln(w, printable(p.Text)) })
	})
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only say what it would start")
	return command
}

func printUnpaused(w io.Writer, d *ops.Dag) {
	fmt.Fprintf(w, "DAG %s is not paused any more.", d.ID)
	if d.NextRun != nil {
		fmt.Fprintf(w, " Its next tick is at %s.", formatTime(d.NextRun))
	}
	fmt.Fprintln(w)
}

func (a *app) listDagErrors(ctx context.Context, c *client.Client, _ []string) error {
	problems, err := client.List(ctx, c, api.DagErrors, ops.ProjectQuery{})
	if err != nil {
		return err
	}
	if len(problems) == 0 && !a.json {
		a.note("The DAG folder has no errors.")
	}
	return a.show(problems, func(w io.Writer) {
		for _, problem := range problems {
			fmt.Fprintln(w, printable(problem.String()))
		}
	})
}

func describeDeletedDag(d *ops.Dag) string {
	if d.Uploaded {
		return fmt.Sprintf("DAG %s and its history are deleted. It comes back with the next upload that holds it.", d.ID)
	}
	return fmt.Sprintf("DAG %s and its history are deleted. It comes back if %q is still in the DAG folder.", d.ID, d.File)
}
