package proc

import (
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// killWait bounds the wait for killed processes. A process that outlasts the wait is stuck in the kernel or
	// belongs to another user.
	killWait = 5 * time.Second
	// maxPollPause is the longest pause when polling for the end of processes. The kernel reports only the end of
	// our own children.
	maxPollPause = 50 * time.Millisecond
)

// session is the id of a task's session, which is also that of its leader and of its main process group.
type session int32

func (s session) mainGroup() group { return group(s) }

func ownSession() session {
	sid, _ := unix.Getsid(0) // It cannot fail for the caller.
	return session(sid)
}

// group is the id of a process group.
type group int

// exists reports whether the group has members, zombies included.
func (g group) exists() bool { return exists(-int(g)) }

// signal ignores errors: a group that is gone needs no signal, and nothing can be done about another user's group.
func (g group) signal(sig syscall.Signal) { _ = unix.Kill(-int(g), sig) }

func exists(pid int) bool { return !errors.Is(unix.Kill(pid, 0), unix.ESRCH) }

// terminate asks groups to end. A stopped process acts on SIGTERM only once it is continued.
func terminate(groups []group) {
	for _, g := range groups {
		g.signal(syscall.SIGTERM)
		g.signal(syscall.SIGCONT)
	}
}

// killUntilGone kills what list returns until it returns nothing twice in a row. A single list can miss a
// process that was forked while it was being made, by a parent that then exited.
func killUntilGone(list func() []group) {
	pollUntil(time.Now().Add(killWait), func() bool {
		groups := list()
		if len(groups) == 0 {
			groups = list()
		}
		for _, g := range groups {
			g.signal(syscall.SIGKILL)
		}
		return len(groups) == 0
	})
}

// pollUntil calls done, at first often, until it returns true or the deadline passes.
func pollUntil(deadline time.Time, done func() bool) {
	for pause := time.Millisecond; !done() && time.Now().Before(deadline); pause = min(2*pause, maxPollPause) {
		time.Sleep(min(pause, time.Until(deadline)))
	}
}
