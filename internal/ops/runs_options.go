package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/mail"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// withOptionParams copies parameters into the request's run options, for formats such as Azkaban in which certain
// parameters set the priority, the task limit or the worker. A named worker that is not live is ignored.
func (o *core) withOptionParams(ctx context.Context, graph *dag.Graph, request Trigger) (Trigger, error) {
	given, err := request.Params.values()
	if err != nil {
		return request, err
	}
	text := func(name string) string {
		value, _ := dag.FormatValue(given[name]) // It was decoded from JSON.
		return strings.TrimSpace(value)
	}
	number := func(name string, into *int, less int) error {
		if name == "" || text(name) == "" {
			return nil
		}
		n, err := strconv.ParseInt(text(name), 10, 32)
		if err != nil {
			return invalidf("params", "parameter %s must be a whole number, not %.60q", name, text(name))
		}
		*into = int(n) - less
		return nil
	}
	names, options := graph.OptionParams, &request.Options
	err = cmp.Or(number(names.MaxActiveTasks, &options.MaxActiveTasks, 0), number(names.Priority, &options.Priority, names.UsualPriority))
	options.MaxActiveTasks = max(0, options.MaxActiveTasks)
	if err != nil || names.Worker == "" || text(names.Worker) == "" {
		return request, err
	}
	if err := needAdmin(ctx); err != nil {
		return request, err
	}
	workers, err := o.store.Workers.List(ctx)
	if name := models.WorkerName(text(names.Worker)); slices.ContainsFunc(workers, func(w models.Worker) bool { return w.Name == name && w.State.Live() }) {
		request.Worker = name
	}
	return request, err
}

func checkOptions(graph *dag.Graph, options *models.RunOptions) error {
	var errs []error
	for event, addresses := range options.Emails {
		if !slices.Contains(models.Events(), event) {
			return invalidf("options", "there is no event %.60q: %s", event, dag.Suggest(event, models.Events()))
		}
		errs = append(errs, mail.CheckAddresses("emails", dag.Join(addresses)))
	}
	for _, limit := range options.Limits {
		if limit.Task != "" {
			errs = append(errs, checkTask(graph, limit.Task))
		}
		if limit.Seconds <= 0 {
			errs = append(errs, errors.New("a time limit must be at least 1 second"))
		}
		errs = append(errs, mail.CheckAddresses("emails", dag.Join(limit.Emails)))
	}
	return invalid("options", cmp.Or(errs...))
}

// needRolesForOptions refuses the options that need more than the right to start a run: skipping past an approval,
// choosing a worker, and raising the priority.
func (o *core) needRolesForOptions(ctx context.Context, d *plan.DagFacts, request Trigger) error {
	for _, task := range request.Skip {
		if err := needApprovers(ctx, &d.Dag, d.Graph, task, func(models.TaskID) bool { return false }); err != nil {
			return err
		}
	}
	if request.Worker == "" && request.Options.Priority <= 0 {
		return nil
	}
	// Only admins may pick a worker or raise the priority, since that bypasses queues or delays other projects.
	if err := needAdmin(ctx); err != nil || request.Worker == "" {
		return err
	}
	worker, err := o.workers.find(ctx, request.Worker)
	if err == nil && !worker.State.Live() {
		err = refuse(Conflict, "worker %s is %s: start it, or name another", worker.Name, worker.State)
	}
	return err
}

func (o *core) manualRun(d *plan.DagFacts, request Trigger) (models.DagRun, error) {
	given, err := request.Params.values()
	if err != nil {
		return models.DagRun{}, err
	}
	params, err := d.Graph.ResolveParams(given)
	if err != nil {
		return models.DagRun{}, invalid("params", err)
	}
	for _, task := range request.Skip {
		if err := checkTask(d.Graph, task); err != nil {
			return models.DagRun{}, invalid("skip", err)
		}
	}
	if err := checkOptions(d.Graph, &request.Options); err != nil {
		return models.DagRun{}, err
	}
	tick, err := o.manualTick(d, request.Date)
	if err != nil {
		return models.DagRun{}, err
	}
	run := plan.NewRun(&d.Dag, models.ManualRun, tick, params, o.store.Now())
	run.RunID, run.PinnedTo, run.Skip = cmp.Or(request.RunID, run.RunID), request.Worker, slices.Compact(slices.Sorted(slices.Values(request.Skip)))
	run.Options = request.Options
	return run, nil
}

// manualTick returns the tick for a manual run's date. A date without a time gets the schedule's first tick of that
// day, or midnight if there is none.
func (o *core) manualTick(d *plan.DagFacts, date string) (timetable.Tick, error) {
	table, err := timetable.New(d.Spec())
	if err != nil {
		return timetable.Tick{}, err
	}
	if date == "" {
		return table.Manual(o.store.Now()), nil
	}
	first, last, err := parseSpan("date", date, d.Graph.Schedule.Zone)
	if err != nil {
		return timetable.Tick{}, err
	}
	if tick, found := plan.FirstTick(d.Spec(), first, last); found {
		return tick, nil
	}
	return table.At(first), nil
}
