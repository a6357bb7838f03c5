package runner

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/confine"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/proc"
	"github.com/tideway-scheduler/tideway/models"
)

// Local runs commands as processes on the worker's host. The contract of its methods is that of worker.Runner.
type Local struct {
	// Env is what tasks inherit.
	Env []string
	// Confine stops tasks from reaching the worker's process, each other, and the paths in Hidden.
	Confine bool
	Hidden  []string
	Log     *zap.Logger

	worker models.WorkerName
	*proc.Watcher
	// confiner is nil if tasks are not confined. If they were meant to be, cannotConfine says why they are not.
	confiner      *confine.Confiner
	cannotConfine error
}

func (l *Local) Start(worker models.WorkerName, lock *os.File) (err error) {
	l.worker = worker
	if l.Watcher, err = proc.StartWatcher(lock, l.Log); err != nil || !l.Confine {
		return err
	}
	// The folder for other users' tasks is created now, so that it is hidden even from tasks that start before its use.
	if dir, err := reachableRoot(); err == nil {
		l.Hidden = append(l.Hidden, dir)
	}
	if l.confiner, l.cannotConfine = confine.New(l.Hidden); l.cannotConfine != nil {
		l.Log.Warn("cannot confine tasks, so they can read this worker's settings and files; "+
			"those of uploaded projects are refused without --run-as or --confine off", zap.Error(l.cannotConfine))
	} else if closed := l.confiner.ClosedFolders(); len(closed) > 0 {
		l.Log.Warn("this system allows no mount namespace, so confined tasks cannot make files directly in the folders above Tideway's own; "+
			"move --home and the settings elsewhere if they must", zap.String("folders", dag.Join(closed)))
	}
	return nil
}

func (l *Local) Close() error {
	if l.confiner != nil {
		l.confiner.Close()
	}
	return l.Watcher.Close()
}

func (l *Local) Prepare(task Task) (_ *Workspace, err error) {
	if task.Untrusted && l.cannotConfine != nil {
		return nil, fmt.Errorf("worker %s cannot confine tasks, since %w, so it runs none of an uploaded project: "+
			"give it --run-as, or --confine off if every author may read all secrets", l.worker, l.cannotConfine)
	}
	space := &Workspace{Scratch: filepath.Join(task.Dir, scratchDir), Env: slices.Clone(l.Env)}
	if task.User != nil {
		if err := l.setUser(space, *task.User); err != nil {
			return nil, fmt.Errorf("run_as: %w", err)
		}
	}
	if space.user == nil {
		err = os.Mkdir(space.Scratch, 0o700)
	} else {
		space.Scratch, err = ReachableDir(task.Dir)
	}
	if err == nil {
		err = space.makeOutputFile()
	}
	if err != nil {
		return nil, fmt.Errorf("worker %s cannot prepare the task's directory: %w", l.worker, err)
	}
	space.folders = []string{space.Scratch}
	if l.confiner != nil && l.confiner.Closes(os.TempDir()) {
		space.Env = append(space.Env, "TMPDIR="+space.Scratch)
	}
	return space, nil
}

func (l *Local) Run(ctx context.Context, space *Workspace, command Command) (Exit, error) {
	args, err := arguments(space, command)
	if err != nil {
		return Exit{}, err
	}
	process := proc.Command{
		Args: args, Dir: command.Dir, Env: command.Env, Output: command.Output, Grace: command.Grace, User: space.user,
		AwaitLeftovers: command.Leftovers == dag.AwaitLeftovers && !command.BuiltIn, KeepDetached: command.SubmitsJob && !command.BuiltIn,
		// Leftovers do not fail a built-in step, so work that an Azkaban job has detached would be cut off unnoticed.
		KeepDetachedOnSuccess: command.BuiltIn,
	}
	if l.confiner != nil {
		process.Confine = func() error {
			if err := l.confiner.Restrict(space.folders); err != nil {
				return fmt.Errorf("worker %s cannot confine the task: %w; see --confine off", l.worker, err)
			}
			return nil
		}
	}
	result, err := l.Watcher.Run(ctx, process)
	leftBehind := slices.Concat(result.Leftovers, result.Helpers)
	if command.BuiltIn || command.Leftovers != dag.FailOnLeftovers {
		result.Leftovers = nil
	}
	var exit Exit
	if result.Started() {
		output := command.LastOutput()
		if exit = diagnose(result, output); !exit.Succeeded() {
			exit.Hint = l.confinementHint(space, output)
		}
	}
	switch {
	case result.Expired && result.ExitCode == 0 && !result.Stopped && command.Leftovers == dag.KillLeftovers:
		// The command has succeeded, and the lease has cost it only processes that were to be killed anyway.
		return exit, nil
	case result.Expired:
		return exit, ErrLeaseExpired
	case result.Stopped:
		return exit, context.Cause(ctx)
	default:
		exit.LeftBehind = leftBehind
		return exit, err
	}
}

// arguments returns the program and the arguments that carry out a command. It writes a script to a file.
func arguments(space *Workspace, command Command) ([]string, error) {
	switch {
	case command.BuiltIn:
		self, err := proc.Executable()
		return append([]string{self}, command.Args...), err
	case len(command.Args) > 0:
		return command.Args, nil
	case len(command.Shell) == 0:
		command.Shell, command.Script = defaultShell(!command.AllowClosedPipes), assignSubstitutionsFirst(command.Script)
	}
	path, err := space.WriteFile("script", []byte(command.Script))
	return append(slices.Clone(command.Shell), path), err
}

var findBash = sync.OnceValues(func() (string, error) { return exec.LookPath("bash") })

func defaultShell(pipefail bool) []string {
	switch bash, err := findBash(); {
	case err != nil:
		return []string{"/bin/sh", "-e"}
	case pipefail:
		return []string{bash, "-eo", "pipefail"}
	default:
		return []string{bash, "-e"}
	}
}
