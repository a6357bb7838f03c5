package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/internal/server"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
	"github.com/tideway-scheduler/tideway/scheduler"
)

// localRun holds the state of `tideway run`, which starts a scheduler and a worker on a temporary database for one run.
type localRun struct {
	*app
	triggerFlags
	options     models.RunOptions
	vars, only  []string
	secretsFile string
	inPlace     bool
	asProject   bool
	logs        bool
	// isSet reports whether a flag was given.
	isSet func(flag string) bool

	report *dagbag.Report
	chosen dagbag.Entry
}

func (a *app) runCommand() *cobra.Command {
	r := &localRun{app: a}
	command := spec{
		use: "run PATH [DAG_ID]", short: "Run a DAG once, here and now",
		long: "PATH is a DAG file, or a project or folder with DAG_ID in it. The name of a flow will do for DAG_ID.\n" +
			"Nothing is kept afterwards, and no other Tideway is touched. No notification is sent, and no other DAG is started\n" +
			"but sub-DAGs, so --skip a wait for one. Approvals are asked for on standard input, and rejected once that has ended.\n" +
			"Ctrl-C cancels the run, and a second Ctrl-C skips its teardowns.",
		example: "tideway run dags/sales.yaml --date 2026-01-05 --param region=us",
	}.command(r.run)
	r.declareTrigger(command)
	declareLocalRunOptions(command, &r.options)
	declareAsProject(command, &r.asProject)
	r.isSet = command.Flags().Changed
	command.Flags().StringArrayVar(&r.vars, "var", nil, "a variable, as `NAME=VALUE`")
	command.Flags().Var(newPath(&r.secretsFile, ""), "secrets-file", "a `FILE` of secrets: NAME=VALUE lines with optional quotes and no escapes, or a mapping if it is called *.yaml or *.json")
	command.Flags().StringSliceVar(&r.only, "only", nil, "run only this `TASK`, and pass over the others")
	command.Flags().BoolVar(&r.inPlace, "in-place", false, "run in the DAG's own folder, and not in copies of it; not for a zip file")
	command.Flags().BoolVar(&r.logs, "logs", isTerminal(a.stderr), fmt.Sprintf("print the tasks' output to stderr as it comes (default: on a terminal, for up to %d tasks)", maxTasksWithLogs))
	command.Flags().Lookup("logs").DefValue = "false"
	a.declare(command.Flags(), slices.Concat(taskSettings, formatSettings)...)
	return command
}

func (r *localRun) run(ctx context.Context, args []string) error {
	if err := r.load(args[0], models.DagID(optionalArg(args, 1))); err != nil {
		return err
	}
	ctx, cancelRun, release := onSignals(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer release()
	home, err := os.MkdirTemp("", "tideway-run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	db, err := r.open(ctx, store.Options{URL: filepath.Join(home, "tideway.db"), Throwaway: true})
	if err != nil {
		return err
	}
	defer db.Close()
	log := r.newLogger(zap.WarnLevel)
	if err := migrate(ctx, db, log); err != nil {
		return err
	}
	c := client.InProcess(api.New(r.apiConfig(db)))
	ref, err := r.prepare(ctx, db, c)
	if err != nil {
		return err
	}

	// If the scheduler or the worker fails, stop waiting for the run and return that error.
	watching, stopWatching := context.WithCancelCause(ctx)
	running, stopRunning := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		stopWatching(r.runServices(running, db, home, log))
	}()
	defer func() {
		stopRunning()
		<-ended
	}()
	approvals := slices.ContainsFunc(r.tasks(), func(task dag.Task) bool { return task.Kind() == dag.ApprovalWait })
	console := &console{app: r.app, client: c, interrupted: cancelRun, approvals: approvals}
	if r.logs {
		console.logs = newRunLogs(c, r.stderr, r.isSet("logs"))
	}
	return r.awaitRun(watching, c, ref, func(progress *ops.Progress, view *screen) error { return console.update(watching, progress, view) })
}

// tasks returns the tasks of all loaded DAGs, since any of them may run as a sub-DAG.
func (r *localRun) tasks() (all []dag.Task) {
	for _, entry := range slices.Concat(r.report.Dags, r.report.Others) {
		all = append(all, entry.DAG.Tasks...)
	}
	return all
}

// runServices runs a scheduler and a worker that serves every queue. If the DAGs have external jobs, it also serves
// their callbacks.
func (r *localRun) runServices(ctx context.Context, db *store.Store, home string, log *zap.Logger) error {
	hasJobs := false
	for _, task := range r.tasks() {
		r.queues, hasJobs = append(r.queues, string(cmp.Or(task.Queue, models.DefaultQueue))), hasJobs || task.External != nil
	}
	if hasJobs {
		l, err := server.Listen(anyLocalPort, nil, log)
		if err != nil {
			return err
		}
		defer l.Close()
		// The database has no users, so nobody can sign in, and only the callbacks of external jobs get through.
		if err := r.startServing(ctx, &endpoints{main: l}, db, nil, log); err != nil {
			return err
		}
	}
	q := queue.NewMemory()
	config := r.workerConfig(db, q, nil, log, home)
	config.Runner = &runner.Local{Env: r.taskEnvironment(), Log: log}
	if r.inPlace {
		config.InPlace = r.report.Dirs()
	}
	return cmp.Or(runTogether(ctx, config, scheduler.Config{Store: db, Queue: q, Languages: r.languages(), Keys: r.keys(), Log: log}), context.Cause(ctx))
}
