package proc

import (
	"encoding/binary"
	"errors"
	"maps"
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
	if err := errors.Join(unix.SetNonblock(unix.Stdin, true), unix.SetNonblock(unix.Stdout, true)); err != nil {
		syscall.Exit(1)
	}
	p := watcherProcess{parent: os.Getppid(), tasks: map[pipeID]signs{}, unstarted: map[pipeID]instant{}, deadline: never}
	p.run()
	// In a build with the race detector, os.Exit would keep the lock for another second.
	syscall.Exit(0)
}

type messageKind byte

const (
	// workerIntroduced is the first message, and gives the worker's own session.
	workerIntroduced messageKind = iota + 1
	// taskAnnounced and taskStarted give a task's signs. Those of a task that is about to start lack the session.
	taskAnnounced
	taskStarted
	taskEnded
	leaseExtended
)

// message is what the worker tells its watcher. Both are the same binary, so the format is free to change.
type message struct {
	Kind     messageKind
	Task     pipeID
	Signs    signs
	Deadline instant
}

// messageSize is far below PIPE_BUF, so the pipe only ever holds whole messages.
const messageSize = 1 + 8 + (4 + 8 + 8) + 8

// watcherProcess is the state of the watcher, within its own process.
type watcherProcess struct {
	// parent is the worker's process id, and worker its session.
	parent int
	worker session
	tasks  map[pipeID]signs
	// unstarted holds when each task was announced, until a process of that task is known to exist.
	unstarted map[pipeID]instant
	deadline  instant
	prunedAt  instant
	buffer    [256 * messageSize]byte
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
			tasks := selectorOf(p.worker, slices.Collect(maps.Values(p.tasks))...)
			if workerAlive {
				p.reportWork(tasks.findAll())
			}
			tasks.kill()
			if workerAlive {
				p.preventLateStart(at)
			} else {
				killUntilGone(tasks.liveGroups)
			}
		}
		if !workerAlive {
			return
		}
	}
}

// preventLateStart kills a worker that has stood still, past its lease, between its last look at the lease and the start
// of a task. On waking it would start the task at once, though the task's next attempt may have begun by then.
func (p *watcherProcess) preventLateStart(at instant) {
	for _, announcedAt := range p.unstarted {
		// The parent is checked since the id of a worker that has just died may be given to another process.
		if at-max(announcedAt, p.deadline) >= instant(watcherTick) && os.Getppid() == p.parent {
			_ = unix.Kill(p.parent, unix.SIGKILL) // It fails only if the worker is gone.
		}
	}
}

// reportWork tells the worker which tasks have work among the processes that are about to be killed. The report comes
// before the kill, so that a worker which finds the processes gone also finds the report.
func (p *watcherProcess) reportWork(processes []process) {
	work := slices.DeleteFunc(processes, func(found process) bool { return !found.isWork() })
	for id, task := range p.tasks {
		belongs := func(found process) bool {
			_, selected := selectorOf(p.worker, task).inspect(found.pid)
			return found.session == task.Session || selected
		}
		if slices.ContainsFunc(work, belongs) {
			delete(p.unstarted, id)
			// The write fails only if the worker is gone, or has left thousands of reports unread.
			_, _ = unix.Write(unix.Stdout, binary.NativeEndian.AppendUint64(nil, uint64(id)))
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
			case workerIntroduced:
				p.worker = m.Signs.Session
			case taskAnnounced:
				p.tasks[m.Task], p.unstarted[m.Task] = m.Signs, now()
			case taskStarted:
				p.tasks[m.Task] = m.Signs
				delete(p.unstarted, m.Task)
			case taskEnded:
				delete(p.tasks, m.Task)
				delete(p.unstarted, m.Task)
			case leaseExtended:
				p.deadline = m.Deadline
			}
		}
	}
}

// prune forgets the sessions whose processes have all ended. A frozen worker cannot report that itself. The other signs
// are kept, since the task's detached processes may live on.
func (p *watcherProcess) prune() {
	for id, task := range p.tasks {
		if s := task.Session; s != 0 && !s.mainGroup().exists() && len(selectorOf(p.worker, signs{Session: s}).findAll()) == 0 {
			task.Session = 0
			p.tasks[id] = task
		}
	}
}
