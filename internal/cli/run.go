package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
	"github.com/tideway-scheduler/tideway/scheduler"
)

// oneRun is the run command: a whole Tideway on a throwaway database, for as long as one run takes.
type oneRun struct {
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
	r := &oneRun{app: a}
	command := spec{
		use: "run PATH [DAG_ID]", short: "Run a DAG once, here and now",
		long: "PATH is a DAG file, or a project or folder with DAG_ID in it. The name of a flow will do for DAG_ID.\n" +
			"Nothing is kept afterwards, and no other Tideway is touched.\n" +
			"Approvals are asked for on the terminal. Ctrl-C cancels the run, and a second Ctrl-C skips its teardowns.",
		example: "tideway run dags/sales.yaml --date 2026-01-05 --param region=us",
	}.command(r.run)
	r.declareTrigger(command)
	declareOwnOptions(command, &r.options)
	declareAsProject(command, &r.asProject)
	r.isSet = command.Flags().Changed
	command.Flags().StringArrayVar(&r.vars, "var", nil, "a variable, as `NAME=VALUE`")
	command.Flags().Var(newPath(&r.secretsFile, ""), "secrets-file", "a `FILE` of secrets: NAME=VALUE lines, or a mapping if it is called *.yaml or *.json")
	command.Flags().StringSliceVar(&r.only, "only", nil, "run only this `TASK`, and pass over the others")
	command.Flags().BoolVar(&r.inPlace, "in-place", false, "run in the DAG's own folder, and not in copies of it")
	command.Flags().BoolVar(&r.logs, "logs", isTerminal(a.stderr), "print the tasks' output as it comes (default: on a terminal, for a small run)")
	command.Flags().Lookup("logs").DefValue = "false"
	a.declare(command.Flags(), slices.Concat(taskSettings, formatSettings)...)
	return command
}

func (r *oneRun) run(ctx context.Context, args []string) error {
	if err := r.load(args[0], models.DagID(optional(args, 1))); err != nil {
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

	// If the parts fail, there is nothing left to wait for.
	watching, stopWatching := context.WithCancelCause(ctx)
	running, stopRunning := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		stopWatching(r.runParts(running, db, home, log))
	}()
	defer func() {
		stopRunning()
		<-ended
	}()
	attendant := newAttendant(r.app, c, cancelRun, r.asksForApprovals())
	if r.logs {
		attendant.echo = newEcho(c, r.stderr, r.isSet("logs"))
	}
	return r.awaitRun(watching, c, ref, func(progress *ops.Progress, view *screen) error { return attendant.attend(watching, progress, view) })
}

// load reads the files, and picks the DAG.
func (r *oneRun) load(path string, id models.DagID) (err error) {
	if r.report, err = r.loadPath(path, r.asProject, r.params); err != nil {
		return err
	}
	r.oozie.DagFolder = r.report.Root
	r.report.ForOneRun()
	printProblems(r.stderr, r.report.Errors, r.report.Warnings)
	errs, meant := r.report.Errors, dagsMeant(r.report.Dags, path, id)
	// Of a folder, another file's errors do not stand in the way of a DAG that is named.
	if id != "" && len(meant) == 1 {
		errs = r.report.ErrorsOf(&meant[0])
	}
	switch {
	case len(errs) > 0:
		return errFailed
	case len(meant) == 1:
		r.chosen = meant[0]
		return r.checkInPlace()
	case len(r.report.Dags) == 0:
		return fmt.Errorf("there is no DAG in %s", path)
	case id == "":
		return usagef("%s holds %d DAGs, so name one: %s", path, len(meant), dag.Suggest("", idsOf(meant)))
	case len(meant) > 1:
		return usagef("%d DAGs in %s are called %q, so name one: %s", len(meant), path, id, dag.Suggest("", idsOf(meant)))
	default:
		return fmt.Errorf("there is no DAG %q in %s: %s", id, path, dag.Suggest(id, idsOf(r.report.Dags)))
	}
}

// dagsMeant returns the DAG with the id, or else those that their projects call so. With no id it returns those that
// begin in the file at path, or else those that the only project is there to run, or else all.
func dagsMeant(all []dagbag.Entry, path string, id models.DagID) []dagbag.Entry {
	tests := []func(*dagbag.Entry) bool{
		func(e *dagbag.Entry) bool { return e.DAG.ID == id || id == "" && e.File == path },
		func(e *dagbag.Entry) bool {
			return e.Main && id == "" && e.Project == all[0].Project && e.Project == all[len(all)-1].Project
		},
		func(e *dagbag.Entry) bool { return e.DAG.Name == string(id) || id == "" },
	}
	for _, isMeant := range tests {
		if meant := slices.DeleteFunc(slices.Clone(all), func(e dagbag.Entry) bool { return !isMeant(&e) }); len(meant) > 0 {
			return meant
		}
	}
	return nil
}

func idsOf(entries []dagbag.Entry) (ids []models.DagID) {
	for i := range entries {
		ids = append(ids, entries[i].DAG.ID)
	}
	return ids
}

func (r *oneRun) checkInPlace() error {
	if r.inPlace && r.chosen.Zipped() {
		return usagef("--in-place: DAG %s is in a zip file, so it has no folder to run in: unpack that, or leave out --in-place", r.chosen.DAG.ID)
	}
	return nil
}

// prepare fills the database: the DAGs, the variables, the secrets and the run.
func (r *oneRun) prepare(ctx context.Context, db *store.Store, c *client.Client) (ops.RunRef, error) {
	request, err := r.request()
	if err != nil {
		return ops.RunRef{}, err
	}
	request.Options = r.options
	if request.Skip, err = r.tasksToSkip(request.Skip); err != nil {
		return ops.RunRef{}, err
	}
	variables, err := parsePairs("var", r.vars)
	if err != nil {
		return ops.RunRef{}, err
	}
	for name, value := range variables {
		if _, err := client.Call(ctx, c, api.SetVariable, api.ForNamed[ops.VariableValue]{Name: name, Body: ops.VariableValue{Value: value}}); err != nil {
			return ops.RunRef{}, fmt.Errorf("--var: %w", err)
		}
	}
	if err := cmp.Or(r.setSecrets(ctx, c), r.publish(ctx, db)); err != nil {
		return ops.RunRef{}, err
	}
	run, err := client.Call(ctx, c, api.TriggerDag, api.ForDag[ops.Trigger]{DagID: r.chosen.DAG.ID, Body: request})
	if err == nil {
		r.warnOfDagWaits(request.Skip)
	}
	return run.Ref(), err
}

func (r *oneRun) setSecrets(ctx context.Context, c *client.Client) error {
	if r.secretsFile == "" {
		return nil
	}
	secrets, err := readSecretsFile(r.secretsFile)
	if err != nil {
		return fmt.Errorf("--secrets-file: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if _, err := client.Call(ctx, c, api.SetSecret, api.ForSecret{SecretRef: ops.SecretRef{Name: name}, Body: ops.SecretValue{Value: secrets[name]}}); err != nil {
			return fmt.Errorf("--secrets-file: %s: %w", name, err)
		}
	}
	return nil
}

// warnOfDagWaits names the tasks that would wait in vain, since the database holds no other runs.
func (r *oneRun) warnOfDagWaits(skip []models.TaskID) {
	for i := range r.chosen.DAG.Tasks {
		if task := &r.chosen.DAG.Tasks[i]; task.Kind() == dag.DagWait && !slices.Contains(skip, task.ID) {
			r.remark("warning: task %s waits for DAG %s, which is not scheduled here: pass over it with --skip %[1]s", task.ID, task.Wait.Dag.ID)
		}
	}
}

func (r *oneRun) tasksToSkip(skip []models.TaskID) ([]models.TaskID, error) {
	if len(r.only) == 0 {
		return skip, nil
	}
	var all []string
	for i := range r.chosen.DAG.Tasks {
		id := string(r.chosen.DAG.Tasks[i].ID)
		// A block goes with its members, either way.
		if all = append(all, id); !slices.ContainsFunc(r.only, func(name string) bool {
			return name == id || strings.HasPrefix(name, id+dag.MemberSeparator) || strings.HasPrefix(id, name+dag.MemberSeparator)
		}) {
			skip = append(skip, models.TaskID(id))
		}
	}
	for _, name := range r.only {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("--only: DAG %s has no task %q: %s", r.chosen.DAG.ID, name, dag.Suggest(name, all))
		}
	}
	return skip, nil
}

func (r *oneRun) publish(ctx context.Context, db *store.Store) error {
	term, err := db.Lead(ctx, "run", "", time.Minute)
	if err != nil {
		return err
	}
	if err = r.report.Publish(ctx, term, r.inPlace); errors.Is(err, dagbag.ErrTooLarge) {
		r.remark("warning: running in place, without copies: %v", err)
		r.inPlace = true
		err = r.report.Publish(ctx, term, true)
	}
	return err
}

func (r *oneRun) tasks(yield func(*dag.Task) bool) {
	for _, entry := range slices.Concat(r.report.Dags, r.report.Others) {
		for i := range entry.DAG.Tasks {
			if !yield(&entry.DAG.Tasks[i]) {
				return
			}
		}
	}
}

func (r *oneRun) asksForApprovals() bool {
	for task := range r.tasks {
		if task.Kind() == dag.ApprovalWait {
			return true
		}
	}
	return false
}

// runParts runs a scheduler, a worker that serves every queue, and a listener for callbacks.
func (r *oneRun) runParts(ctx context.Context, db *store.Store, home string, log *zap.Logger) error {
	hasJobs := false
	for task := range r.tasks {
		r.queues, hasJobs = append(r.queues, string(cmp.Or(task.Queue, models.DefaultQueue))), hasJobs || task.External != nil
	}
	if hasJobs {
		l, err := listenOn(anyLocalPort, nil, log)
		if err != nil {
			return err
		}
		defer l.stop()
		// It has no users, so it lets in nothing but callbacks.
		if err := r.announce(ctx, &listeners{main: l}, db, nil, log); err != nil {
			return err
		}
	}
	q := queue.NewMemory()
	config := r.workerConfig(db, q, log, home)
	if r.inPlace {
		config.InPlace = r.report.Dirs()
	}
	return cmp.Or(runTogether(ctx, config, scheduler.Config{Store: db, Queue: q, Languages: r.languages(), Log: log}), context.Cause(ctx))
}
