package proc

import (
	"encoding/binary"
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
	// watcherName is the watcher's whole command line, by which RunIfWatcher recognizes a watcher process.
	watcherName = "tideway-watcher"
	// watcherTick is the longest that a watcher with tasks sleeps. It must wake often because a sleep does not count
	// time in suspend, and because it must forget an empty session before the kernel reuses the session's id.
	watcherTick = 250 * time.Millisecond
)

// canBeWatcher is set once RunIfWatcher has returned. Without that call, the process that was meant to be the
// watcher would run the whole program again, and start another.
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
	p := watcherProcess{tasks: map[pipeID]session{}, deadline: never}
	p.run()
	// In a build with the race detector, os.Exit would keep the lock for another second.
	syscall.Exit(0)
}

type messageKind byte

const (
	// taskChanged gives a task's session, or 0 if the task is about to start.
	taskChanged messageKind = iota + 1
	taskEnded
	leaseExtended
)

// message is what the worker tells its watcher. Both are the same binary, so the format is free to change.
type message struct {
	Kind     messageKind
	Task     pipeID
	Session  session
	Deadline instant
}

// messageSize is far below PIPE_BUF, so the pipe only ever holds whole messages.
const messageSize = 1 + 8 + 4 + 8

// watcherProcess is the state of the watcher, within its own process.
type watcherProcess struct {
	// tasks holds 0 for a task that is about to start.
	tasks    map[pipeID]session
	deadline instant
	prunedAt instant
	buffer   [256 * messageSize]byte
}

// run kills the tasks whenever the deadline has passed. When the worker is gone, it kills them and returns.
func (p *watcherProcess) run() {
	for {
		p.sleep()
		// The clock is read before the messages, so that an extension sent before the deadline is never missed.
		at := now()
		workerAlive := p.receive()
		if at-p.prunedAt >= instant(watcherTick) {
			p.prune()
			p.prunedAt = at
		}
		if len(p.tasks) > 0 && (at >= p.deadline || !workerAlive) {
			sessions := p.sessions()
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
func (p *watcherProcess) sleep() {
	timeout := -1
	if len(p.tasks) > 0 {
		pause := watcherTick
		if at := now(); at < p.deadline {
			pause = min(pause, time.Duration(p.deadline-at))
		}
		timeout = int(pause.Milliseconds()) + 1
	}
	// The error is ignored, since an interrupted poll only makes the loop run early.
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, timeout)
}

// receive applies the messages that are waiting, and reports whether more can come.
func (p *watcherProcess) receive() bool {
	for {
		n, err := unix.Read(unix.Stdin, p.buffer[:])
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case errors.Is(err, unix.EAGAIN):
			return true
		case n <= 0 || n%messageSize != 0:
			return false
		}
		for data := range slices.Chunk(p.buffer[:n], messageSize) {
			var m message
			_, _ = binary.Decode(data, binary.NativeEndian, &m) // It fails only on a short buffer.
			switch m.Kind {
			case taskChanged:
				p.tasks[m.Task] = m.Session
			case taskEnded:
				delete(p.tasks, m.Task)
			case leaseExtended:
				p.deadline = m.Deadline
			}
		}
	}
}

// prune forgets the sessions whose processes have all ended. A frozen worker cannot report that itself.
func (p *watcherProcess) prune() {
	for id, s := range p.tasks {
		if s != 0 && !s.mainGroup().exists() && len(liveGroups(s)) == 0 {
			delete(p.tasks, id)
		}
	}
}

func (p *watcherProcess) sessions() []session {
	var sessions []session
	for id, s := range p.tasks {
		if s == 0 {
			sessions = append(sessions, sessionsWritingTo(id)...)
		} else {
			sessions = append(sessions, s)
		}
	}
	return sessions
}
