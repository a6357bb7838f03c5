package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// triggerFlags are shared by `dags trigger`, `dags schedule` and `run`.
type triggerFlags struct {
	params, skip []string
	date         string
}

func (f *triggerFlags) declareTrigger(command *cobra.Command) {
	f.declareParamsAndSkip(command)
	command.Flags().StringVar(&f.date, "date", "", "the logical `DATE`; without a time, that day's first tick (default: now)")
}

func (f *triggerFlags) declareParamsAndSkip(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.params, "param", nil, "a parameter, as `NAME=VALUE`; lists and objects are JSON")
	command.Flags().StringSliceVar(&f.skip, "skip", nil, "a `TASK` to pass over as if it had succeeded, with no outputs")
}

func (f *triggerFlags) request() (ops.Trigger, error) {
	params, err := parseParams(f.params)
	return ops.Trigger{Params: params, Date: f.date, Skip: convertAll[models.TaskID](f.skip)}, err
}

func (a *app) triggerCommand() *cobra.Command {
	var flags triggerFlags
	var runID string
	var worker models.WorkerName
	var options models.RunOptions
	var wait bool
	command := a.clientCommand(spec{
		use: "trigger DAG_ID", short: "Start a run now", long: editHelp, example: "tideway dags trigger sales --param region=us --wait",
	}, func(ctx context.Context, c *client.Client, args []string) error {
		request, err := flags.request()
		if err != nil {
			return err
		}
		request.RunID, request.Worker, request.Options = models.RunID(runID), worker, options
		run, err := client.Call(ctx, c, api.TriggerDag, forDag(args, request))
		switch {
		case err != nil:
			return err
		case wait:
			return a.awaitRun(ctx, c, run.Ref(), nil)
		case !run.Created:
			run.RunDetail = a.withWaits(ctx, c, run.RunDetail)
			return a.showLine(run, "Run %s of %s was triggered before, and its state is %s.", run.RunID, run.DagID, run.State)
		default:
			defer a.noteWait("The run", run.WaitingFor)
			return a.showLine(run, "Run %s of %s is queued.", run.RunID, run.DagID)
		}
	})
	flags.declareTrigger(command)
	command.Flags().StringVar(&runID, "run-id", "", "the run's `ID`, which makes the command safe to repeat (default: from the time)")
	declareRunOptions(command, &worker, &options)
	command.Flags().BoolVar(&wait, "wait", false, "wait for the run to end; the exit status is 1 unless it succeeds")
	return command
}

func declareRunOptions(command *cobra.Command, worker *models.WorkerName, options *models.RunOptions) {
	command.Flags().StringVar((*string)(worker), "worker", "", "run all its tasks on the worker with this `NAME`, even a drained one")
	declareLocalRunOptions(command, options)
	command.Flags().IntVar(&options.Priority, "priority", 0, "put it before the runs whose priority is below `N`")
	command.Flags().StringVar((*string)(&options.Concurrency), "concurrency", "", "a `RULE` for while other runs are open: skip, behind_task, behind_children or behind_run")
}

// declareLocalRunOptions declares the run options that also apply to `tideway run`, which has no other runs to compete
// with and no workers to choose from.
func declareLocalRunOptions(command *cobra.Command, options *models.RunOptions) {
	command.Flags().StringVar((*string)(&options.OnFailure), "on-failure", "", "in place of the DAG's `POLICY`: finish_possible, finish_running or cancel")
	command.Flags().IntVar(&options.MaxActiveTasks, "max-active-tasks", 0, "let at most `N` of its tasks be active at once, if the DAG allows more")
}
