// Package proc runs a task's subprocess and sees to it that nothing the task started outlives it.
//
// Each task leads a session of its own. That gives it its own process group and no controlling terminal, and
// lets us find children that moved to another group, as timeout(1) does. A process that leaves the session with
// setsid(2) is found by the mark that it has inherited: see mark_linux.go.
//
// A second process, the watcher, kills the tasks when the worker cannot: when it has died, or is frozen or
// cut off for longer than its lease.
//
// watcher.go and lease.go run in the worker, and watcher_process.go runs in the watcher. The other files start a task,
// and end its leftovers: the processes that are still running after its command has exited.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"syscall"
	"time"

	"github.com/tideway-scheduler/tideway/internal/confine"
)

type Command struct {
	// Args is the program and its arguments. The program is looked up on the PATH in Env, unless its name
	// holds a slash, which makes it relative to Dir.
	Args []string
	Dir  string
	// Env is the whole environment: nothing is inherited. Of two values for one name, the last counts.
	Env []string
	// Output receives stdout and stderr in the order they were written, and nothing once Run has returned.
	// While it blocks, so does the task. Its errors are ignored, and nil discards.
	Output io.Writer
	// User, when set, is the user to run the process as. The worker must then be root.
	User *syscall.Credential
	// Grace is the time between SIGTERM and SIGKILL.
	Grace time.Duration
	// AwaitLeftovers makes Run wait for processes that outlive a successful command. Otherwise Run ends them.
	AwaitLeftovers bool
	// KeepDetached lets the processes that have left the task's session live on, however the task ends.
	KeepDetached bool
	// KeepDetachedOnSuccess lets those processes live on only if the command exits with 0 before it is stopped.
	KeepDetachedOnSuccess bool
	// Confine, when set, restricts the thread that starts the process. The process inherits those restrictions.
	Confine func() error
}

type Result struct {
	// ExitCode is -1 if the process was ended by a signal or never started.
	ExitCode int
	// Signal is the signal that ended the process, or 0.
	Signal syscall.Signal
	// Stopped means that the context ended before the process did. It may still have exited with any code.
	Stopped bool
	// Expired means that the process or one of its leftovers was killed, or that it never started, because the lease had
	// run out. Helpers do not count.
	Expired bool
	// Leftovers names the processes that outlived the command and had to be ended, other than Helpers.
	Leftovers []string
	// Helpers names the well-known helpers of tools, such as gpg-agent, that outlived the command and were ended.
	Helpers []string
}

const (
	noExitCode = -1
	// unknownExitCode is reported for a process that ran, but whose exit status could not be read.
	unknownExitCode = 255
)

// Started reports whether there was a process at all.
func (r Result) Started() bool { return r.ExitCode != noExitCode || r.Signal != 0 }

// Run runs cmd until it ends or ctx does, then ends whatever it left behind. It starts nothing if ctx has
// ended or the lease has run out. An error means that the process could not start, and is worded for the
// author of the DAG.
func (w *Watcher) Run(ctx context.Context, cmd Command) (Result, error) {
	if ctx.Err() != nil {
		return Result{ExitCode: noExitCode, Stopped: true}, nil
	}
	out, err := newOutput()
	if err != nil {
		return Result{ExitCode: noExitCode}, fmt.Errorf("open a pipe for the task's output: %w", err)
	}
	defer out.close()

	t := &task{Command: cmd, output: out, startedAt: time.Now()}
	if !cmd.KeepDetached {
		t.mark = newMark()
	}
	defer w.forget(t)
	// The parent-death signal is sent when the thread that forked ends, so that thread is held until the process has
	// exited. That costs nothing, since waiting for a process occupies a thread anyway.
	if run := func() { err = w.runLeader(ctx, t) }; cmd.Confine != nil {
		confine.OnSpareThread(run)
	} else {
		runtime.LockOSThread()
		run()
		runtime.UnlockOSThread()
	}
	switch {
	case errors.Is(err, errLeaseExpired):
		return Result{ExitCode: noExitCode, Expired: true}, nil
	case err != nil:
		return Result{ExitCode: noExitCode}, err
	}

	result := t.reap()
	result.Expired = result.Signal == syscall.SIGKILL && w.expiredDuring(t)
	if cmd.KeepDetachedOnSuccess && result.ExitCode == 0 && !result.Stopped {
		t.KeepDetached = true
	}
	return w.settleLeftovers(ctx, t, result), nil
}

// settleLeftovers waits for or ends the processes that have outlived the command, and adds the outcome to its result.
func (w *Watcher) settleLeftovers(ctx context.Context, t *task, result Result) Result {
	if t.hasLeftovers() {
		switch {
		case result.Stopped:
		case t.AwaitLeftovers && result.ExitCode == 0:
			result.Stopped = !t.awaitLeftovers(ctx)
		default:
			t.linger()
		}
		result.Leftovers, result.Helpers = t.endLeftovers()
	}
	// The command's exit status does not show whether its leftovers ended by themselves or were killed.
	result.Expired = result.Expired || !result.Stopped && w.killedWorkOf(t)
	return result
}

// runLeader starts the task's main process and returns once it has exited, leaving it to be reaped.
func (w *Watcher) runLeader(ctx context.Context, t *task) error {
	if t.Confine != nil {
		if err := t.Confine(); err != nil {
			return err
		}
	}
	if err := w.announce(t); err != nil {
		return err
	}
	leader, err := start(t.Command, t.mark, t.output.writeEnd)
	if err != nil {
		return err
	}
	t.leader = leader
	w.register(t)
	t.output.copyTo(t.Output)

	defer context.AfterFunc(ctx, t.stop)()
	awaitExit(leader.Pid)
	return nil
}
