package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/runner"
)

// openWorkspace asks the runner for the claim's workspace, and puts the DAG's files in it.
func (a *attempt) openWorkspace(ctx context.Context) error {
	user, err := a.userName(ctx)
	if err != nil {
		return fmt.Errorf("run_as: %w", err)
	}
	if user != nil && os.Geteuid() == 0 {
		// A folder that has never been writable is no shortage, or one task with run_as would keep the worker aside for good.
		if _, err := a.host.Disk(runner.ReachableParent()); err == nil {
			a.changedUser.Store(true)
		}
	}
	if a.space, err = a.Runner.Prepare(runner.Task{Dir: a.log.dir, User: user, Untrusted: a.Uploaded && len(a.RunAs) == 0}); err != nil {
		return err
	}
	if err = a.provideFiles(ctx); err != nil && !cutOff(err) && !errors.Is(err, errDirectoryGone) {
		return a.directoryError(err)
	}
	return err
}

func (w *worker) directoryError(err error) error {
	return fmt.Errorf("worker %s cannot prepare the task's directory: %w", w.row.Name, err)
}

// changesUser reports whether a task may run as another user than the worker's.
func (w *worker) changesUser(task dag.Task) bool { return len(w.RunAs) > 0 || !task.RunAs.IsZero() }

// userName evaluates the task's run_as, and checks it against the worker's list. It returns nil for the worker's own user.
func (a *attempt) userName(ctx context.Context) (*string, error) {
	if !a.changesUser(*a.task) {
		return nil, nil
	}
	scope, err := a.scope(ctx)
	if err != nil {
		return nil, err
	}
	scope.WriteFile = nil
	value, err := a.Languages.Value(a.task.RunAs, scope)
	switch unnamed := a.task.RunAs.IsZero() || value == nil; {
	case err != nil || unnamed && len(a.RunAs) == 0:
		return nil, err
	case unnamed:
		return &a.RunAs[0], nil
	}
	name, err := dag.FormatValue(value)
	if err == nil && len(a.RunAs) > 0 && !slices.Contains(a.RunAs, name) {
		err = fmt.Errorf("worker %s runs no task as %.100q: use one of %s, or send the task to another queue", a.row.Name, name, dag.Join(a.RunAs))
	}
	return &name, err
}

// provideFiles sets the attempt's dir, and copies the DAG's files there if the task needs a copy.
func (a *attempt) provideFiles(ctx context.Context) (err error) {
	root := filepath.Join(a.space.Scratch, "work")
	switch inPlace := a.InPlace[a.Run.DagID]; {
	case inPlace != "":
		a.dir = inPlace
		return nil
	case hasAbsoluteCwd(a.task):
		a.dir = a.task.Cwd.Source
		return nil
	case a.Graph.Sticky:
		root, err = a.enterSticky(ctx)
	default:
		a.dir, err = a.files.copyTree(ctx, a.Tree, root)
	}
	if err != nil {
		return err
	}
	return a.space.AddFolder(root)
}

// hasAbsoluteCwd reports whether a task works in a folder of the host, and so needs no copy of the DAG's files.
func hasAbsoluteCwd(task *dag.Task) bool {
	return task.Cwd.Language == "" && filepath.IsAbs(task.Cwd.Source)
}
