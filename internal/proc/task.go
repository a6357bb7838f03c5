package proc

import (
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	// lingerTime is how long leftovers have to finish by themselves, as the tee in `> >(tee log)` is about to.
	lingerTime = time.Second
	// maxLingerTime bounds that wait when it is a slow Output that holds them up.
	maxLingerTime = 30 * time.Second
)

// task is one running command.
//
// Until its leader is reaped, the kernel cannot give the session's id to another process, and any goroutine
// may signal it. From then on only Run does, and only groups that it has just seen alive in the session.
type task struct {
	output *output
	grace  time.Duration
	leader *os.Process
	// priorLapses is how often the lease had run out before the task started.
	priorLapses int

	mu        sync.Mutex
	reaped    bool
	stoppedAt time.Time
	killTimer *time.Timer
}

func (t *task) session() session { return session(t.leader.Pid) }

func (t *task) stopped() bool { return !t.stoppedAt.IsZero() }

// stop asks a task that is still running to end, and has it killed after the grace.
func (t *task) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reaped || isDead(t.leader.Pid) {
		return
	}
	t.stoppedAt = time.Now()
	terminate(liveGroups(t.session()))
	t.killTimer = time.AfterFunc(t.grace, t.kill)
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

// endLeftovers ends what remains in the session once the leader is reaped.
func (t *task) endLeftovers() {
	// Listing all processes is too slow to do for every task, so it takes a sign that some may be left.
	if !t.stopped() && !t.session().mainGroup().exists() && !t.output.hasWriters() {
		return
	}
	terminatedAt := t.stoppedAt
	if !t.stopped() {
		t.linger()
		terminate(t.leftovers())
		terminatedAt = time.Now()
	}
	pollUntil(terminatedAt.Add(t.grace), func() bool { return len(t.leftovers()) == 0 })
	killUntilGone(t.leftovers)
}

// linger waits for leftovers to end by themselves. Time in which Output keeps them waiting does not count.
func (t *task) linger() {
	var waited time.Duration
	last := time.Now()
	pollUntil(last.Add(maxLingerTime), func() bool {
		if !t.output.delivering.Load() {
			waited += time.Since(last)
		}
		last = time.Now()
		return waited >= lingerTime || len(t.leftovers()) == 0
	})
}

func (t *task) leftovers() []group {
	// The leader is reaped, so a process with its id is a stranger, given the id after the session emptied.
	if exists(t.leader.Pid) {
		return nil
	}
	return liveGroups(t.session())
}
