package proc

import (
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// task is one running command.
//
// Until its leader is reaped, the kernel cannot give the session's id to another process, and any goroutine
// may signal it. After that only Run sends signals, and only to groups in which it has just seen a process of the task.
type task struct {
	Command
	output    *output
	mark      mark
	leader    *os.Process
	startedAt time.Time
	// priorExpiries is how often the lease had run out before the task started.
	priorExpiries int

	mu        sync.Mutex
	reaped    bool
	stoppedAt time.Time
	killTimer *time.Timer
	// killedWork is set if expire has killed a process that is no helper.
	killedWork bool
}

func (t *task) session() session { return session(t.leader.Pid) }

// signs returns what the task's processes can be recognized by.
func (t *task) signs() signs {
	if t.KeepDetached {
		return signs{Session: t.session()}
	}
	return signs{Session: t.session(), Mark: t.mark, Output: t.output.id}
}

func (t *task) selector() selector { return selectorOf(ownSession(), t.signs()) }

func (t *task) stopped() bool { return !t.stoppedAt.IsZero() }

// stop sends SIGTERM to a task that is still running, and schedules SIGKILL for the end of the grace period.
func (t *task) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reaped || isDead(t.leader.Pid) {
		return
	}
	t.stoppedAt = time.Now()
	terminate(t.selector().liveGroups())
	t.killTimer = time.AfterFunc(t.Grace, t.kill)
}

func (t *task) kill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.reaped {
		t.selector().kill()
	}
}

// expire kills a task that may run no longer, and records whether any of its work was still under way.
func (t *task) expire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.reaped {
		t.killedWork = t.killedWork || slices.ContainsFunc(t.selector().findAll(), process.isWork)
		t.selector().kill()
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
