package proc

import (
	"errors"
	"slices"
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

// group is the id of a process group.
type group int

// exists reports whether the group has members, zombies included.
func (g group) exists() bool { return exists(-int(g)) }

// signal ignores errors: a group that is gone needs no signal, and nothing can be done about another user's group.
func (g group) signal(sig syscall.Signal) { _ = unix.Kill(-int(g), sig) }

func exists(pid int) bool { return !errors.Is(unix.Kill(pid, 0), unix.ESRCH) }

// members returns the processes of the sessions, leaving out zombies.
func members(sessions ...session) (found []int) {
	pids, err := processIDs()
	if err != nil {
		// If processes cannot be listed, the leader's id is reported for each session whose main group still exists.
		for _, s := range sessions {
			if s.mainGroup().exists() {
				found = append(found, int(s))
			}
		}
		return found
	}
	for _, pid := range pids {
		if sid, err := unix.Getsid(pid); err == nil && slices.Contains(sessions, session(sid)) && !isDead(pid) {
			found = append(found, pid)
		}
	}
	return found
}

// liveGroups returns the groups in the sessions that have a live process. Main groups come first, since a shell that
// saw its child die before it was signalled itself would go on to its next command.
func liveGroups(sessions ...session) []group {
	var main, others []group
	for _, pid := range members(sessions...) {
		pgid, err := unix.Getpgid(pid)
		if slices.Contains(sessions, session(pid)) {
			pgid, err = pid, nil
		}
		switch g := group(pgid); {
		case err != nil || slices.Contains(main, g) || slices.Contains(others, g):
		case slices.Contains(sessions, session(pgid)):
			main = append(main, g)
		default:
			others = append(others, g)
		}
	}
	return append(main, others...)
}

// terminate asks groups to end. A stopped process acts on SIGTERM only once it is continued.
func terminate(groups []group) {
	for _, g := range groups {
		g.signal(syscall.SIGTERM)
		g.signal(syscall.SIGCONT)
	}
}

// killSessions kills the main groups first, since they hold nearly all processes and listing the others takes time.
func killSessions(sessions ...session) {
	for _, s := range sessions {
		s.mainGroup().signal(syscall.SIGKILL)
	}
	for _, g := range liveGroups(sessions...) {
		g.signal(syscall.SIGKILL)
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
