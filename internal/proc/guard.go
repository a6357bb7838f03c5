package proc

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// watcherName is the whole command line of the watcher process, which is how it knows what it is.
	watcherName = "tideway-watcher"
	// guardTick is the longest that a watcher with tasks sleeps. Timeouts do not count a suspend, and the id of
	// an empty session must be dropped before the kernel's ids come round to it again.
	guardTick = 250 * time.Millisecond
)

// canBeWatcher is set once RunIfWatcher has returned. Without that call, a copy of the binary would do all
// that its parent does, such as start a watcher.
var canBeWatcher atomic.Bool

// RunIfWatcher never returns in a watcher process, and does nothing in any other. Call it first in main, and
// in the TestMain of any package whose tests start a Watcher.
func RunIfWatcher() {
	if len(os.Args) != 1 || os.Args[0] != watcherName {
		canBeWatcher.Store(true)
		return
	}
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	if err := unix.SetNonblock(unix.Stdin, true); err != nil {
		syscall.Exit(1)
	}
	g := guard{input: unix.Stdin, tasks: map[pipeID]session{}, deadline: never}
	g.run()
	// In a build with the race detector, os.Exit would keep the lock for another second.
	syscall.Exit(0)
}

// guard is the state of the watcher process.
type guard struct {
	input int
	// tasks holds 0 for a task that is about to start.
	tasks    map[pipeID]session
	deadline instant
	prunedAt instant
	buffer   [256 * messageSize]byte
}

// run kills the tasks whenever the deadline is past, and for the last time when the worker has gone.
func (g *guard) run() {
	for {
		g.sleep()
		// Reading the clock first means that no extension sent in time is missed.
		at := now()
		workerAlive := g.receive()
		if at-g.prunedAt >= instant(guardTick) {
			g.prune()
			g.prunedAt = at
		}
		if len(g.tasks) > 0 && (at >= g.deadline || !workerAlive) {
			sessions := g.sessions()
			killSessions(sessions...)
			if !workerAlive {
				killUntilGone(func() []group { return liveGroups(sessions...) })
			}
		}
		if !workerAlive {
			return
		}
	}
}

// sleep returns when there is a message or it is time to look at the clock.
func (g *guard) sleep() {
	timeout := -1
	if len(g.tasks) > 0 {
		pause := guardTick
		if at := now(); at < g.deadline {
			pause = min(pause, time.Duration(g.deadline-at))
		}
		timeout = int(pause.Milliseconds()) + 1
	}
	// An interruption only makes the next round come early.
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(g.input), Events: unix.POLLIN}}, timeout)
}

// receive applies the messages that are waiting, and reports whether more can come.
func (g *guard) receive() bool {
	for {
		n, err := unix.Read(g.input, g.buffer[:])
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case errors.Is(err, unix.EAGAIN):
			return true
		case n <= 0 || n%messageSize != 0:
			return false
		}
		for data := range slices.Chunk(g.buffer[:n], messageSize) {
			switch m := decodeMessage(data); m.kind {
			case taskChanged:
				g.tasks[m.task] = m.session
			case taskEnded:
				delete(g.tasks, m.task)
			case leaseExtended:
				g.deadline = m.deadline
			}
		}
	}
}

// prune drops the sessions that have emptied without the worker saying so, as a frozen one cannot.
func (g *guard) prune() {
	for id, s := range g.tasks {
		if s != 0 && !s.mainGroup().exists() && len(liveGroups(s)) == 0 {
			delete(g.tasks, id)
		}
	}
}

func (g *guard) sessions() []session {
	var sessions []session
	for id, s := range g.tasks {
		if s == 0 {
			sessions = append(sessions, sessionsWritingTo(id)...)
		} else {
			sessions = append(sessions, s)
		}
	}
	return sessions
}
