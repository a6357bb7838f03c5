package worker

import (
	"context"
	"os"
	"time"

	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/models"
)

// Runner starts, watches and stops the commands of attempts. The worker decides what to run and what an exit means
// for the attempt. The runner decides how a command is kept from the worker and from other tasks, becomes the task's
// user, and reads exit statuses. Its errors are shown to the author of the DAG. It is safe for concurrent use.
type Runner interface {
	// Start is called until it succeeds, before the other methods. The runner keeps the lock file open until all its commands are
	// dead, even if the worker is killed, since the next worker in this home folder waits for that lock.
	Start(worker models.WorkerName, lock *os.File) error
	// Prepare makes the workspace for one claim, or refuses a task that the runner cannot run as asked, or safely.
	Prepare(task runner.Task) (*runner.Workspace, error)
	// Run returns when the command and everything that it started are gone, and its output has been written. If ctx
	// ends first, Run asks the command to end, kills it after its grace, and returns the cause of ctx. Any other error
	// but runner.ErrLeaseExpired means that the command could not start. The Exit is valid even with an error.
	Run(ctx context.Context, space *runner.Workspace, command runner.Command) (runner.Exit, error)
	// Extend sets when the lease runs out. At that time the runner kills all commands, even if the worker is frozen or
	// dead, since their attempts may be given to another worker. It starts no more until the next call.
	Extend(deadline time.Time)
	// Close kills the commands that still run.
	Close() error
}

// startRunner starts the runner unless it has started. It is called only while the host lacks nothing, since a runner
// that met a shortage could conclude for good that this system cannot confine tasks.
func (w *worker) startRunner() *outage.Error {
	w.runnerMu.Lock()
	defer w.runnerMu.Unlock()
	if w.runnerStarted {
		return nil
	}
	if err := w.Runner.Start(w.home.identity.Name, w.home.tasksLock); err != nil {
		return &outage.Error{Cause: "the worker cannot start the process that watches its tasks: see its log", Err: err}
	}
	w.runnerStarted = true
	if end := w.leaseEnd.Load(); end != nil {
		w.Runner.Extend(*end)
	}
	return nil
}

// setLeaseEnd tells the worker and its runner when the lease runs out.
func (w *worker) setLeaseEnd(end time.Time) {
	w.runnerMu.Lock()
	defer w.runnerMu.Unlock()
	if w.runnerStarted {
		w.Runner.Extend(end)
	}
	w.leaseEnd.Store(&end)
}

func (w *worker) closeRunner() {
	if w.runnerStarted {
		_ = w.Runner.Close()
	}
}
