package proc

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tideway-scheduler/tideway/internal/sleep"
)

const (
	// lingerTime is how long leftover processes get to finish by themselves, such as the tee in `> >(tee log)`.
	lingerTime = time.Second
	// maxLingerTime bounds the whole wait for leftovers, including the time in which a slow Output blocks them.
	maxLingerTime = 30 * time.Second
)

// remainingSessions returns the sessions in which processes of the task may remain once the leader is reaped.
func (t *task) remainingSessions() (sessions []session) {
	// If a process has the leader's id, the kernel has reused the id, which it does only once the session is empty.
	if !exists(t.leader.Pid) {
		sessions = append(sessions, t.session())
	}
	if t.FollowOutput && t.output.hasWriters() {
		sessions = append(sessions, sessionsWritingTo(t.output.id)...)
	}
	return sessions
}

// leftNothing reports whether a short task surely has no process left, without listing all processes. Process ids are
// given out in order, so only the ids between the leader's and the newest can be the task's.
func (t *task) leftNothing() bool {
	// Only a task shorter than a second qualifies, since in that time process ids cannot have wrapped around.
	const mostIDs, longest = 200, time.Second
	newest := newestProcessID()
	if newest < t.leader.Pid || newest > t.leader.Pid+mostIDs || time.Since(t.startedAt) > longest ||
		t.session().mainGroup().exists() || t.output.hasWriters() {
		return false
	}
	for pid := t.leader.Pid + 1; pid <= newest; pid++ {
		if sid, err := unix.Getsid(pid); err == nil && session(sid) == t.session() {
			return false
		}
	}
	return true
}

func (t *task) leftovers() []group {
	if t.leftNothing() {
		return nil
	}
	sessions := t.remainingSessions()
	// A single list can miss a process that was forked while it was being made, by a parent that then exited.
	groups := liveGroups(sessions...)
	if len(groups) == 0 && t.session().mainGroup().exists() {
		groups = liveGroups(sessions...)
	}
	return groups
}

func (t *task) hasLeftovers() bool { return len(t.leftovers()) > 0 }

// awaitLeftovers waits until the leftovers have ended by themselves, and returns false if ctx ended first.
func (t *task) awaitLeftovers(ctx context.Context) bool {
	for t.hasLeftovers() {
		if !sleep.For(ctx, 2*maxPollPause) {
			return false
		}
	}
	return true
}

// linger gives leftovers a moment to end by themselves. Time in which Output keeps them waiting does not count.
func (t *task) linger() {
	var waited time.Duration
	last := time.Now()
	pollUntil(last.Add(maxLingerTime), func() bool {
		if !t.output.delivering.Load() {
			waited += time.Since(last)
		}
		last = time.Now()
		return waited >= lingerTime || !t.hasLeftovers()
	})
}

// endLeftovers sends SIGTERM to the leftover processes and SIGKILL after the grace period. It returns their names.
func (t *task) endLeftovers() (names []string) {
	groups := t.leftovers()
	if len(groups) == 0 {
		return nil
	}
	for _, pid := range members(t.remainingSessions()...) {
		if name := describe(commandLine(pid)); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	terminatedAt := t.stoppedAt
	if !t.stopped() {
		terminate(groups)
		terminatedAt = time.Now()
	}
	pollUntil(terminatedAt.Add(t.Grace), func() bool { return !t.hasLeftovers() })
	killUntilGone(t.leftovers)
	return names
}

var scriptPath = regexp.MustCompile(`^\./\S+$|^\S+\.(sh|bash|py|pl|rb|js|R)$`)

// describe names a process by its program, and by the script of an interpreter. Other arguments may be private.
func describe(args []string) string {
	if len(args) == 0 || args[0] == "" {
		return "a process"
	}
	name := filepath.Base(args[0])
	if len(args) > 1 && scriptPath.MatchString(args[1]) {
		name += " " + args[1]
	}
	return name
}
