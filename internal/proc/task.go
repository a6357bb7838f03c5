package proc

import (
	"os"
	"sync"
	"syscall"
	"time"
)

// task is one running command.
//
// Until its leader is reaped, the kernel cannot give the session's id to another process, and any goroutine
// may signal it. After that only Run sends signals, and only to groups that it has just seen alive in the session.
type task struct {
	Command
	output    *output
	leader    *os.Process
	startedAt time.Time
	// priorExpiries is how often the lease had run out before the task started.
	priorExpiries int

	mu        sync.Mutex
	reaped    bool
	stoppedAt time.Time
	killTimer *time.Timer
}

func (t *task) session() session { return session(t.leader.Pid) }

func (t *task) stopped() bool { return !t.stoppedAt.IsZero() }

// stop sends SIGTERM to a task that is still running, and schedules SIGKILL for the end of the grace period.
func (t *task) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reaped || isDead(t.leader.Pid) {
		return
	}
	t.stoppedAt = time.Now()
	terminate(liveGroups(t.session()))
	t.killTimer = time.AfterFunc(t.Grace, t.kill)
}

func (t *task) kill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.reaped {
		killSessions(t.session())
	}
}

// reap collects the status of the leader, which has exited.
func (t *task) reap() Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reaped = true
	if t.killTimer != nil {
		t.killTimer.Stop()
	}
	result := Result{ExitCode: unknownExitCode, Stopped: t.stopped()}
	if state, err := t.leader.Wait(); err == nil {
		result.ExitCode = state.ExitCode()
		if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			result.Signal = status.Signal()
		}
	}
	return result
}
