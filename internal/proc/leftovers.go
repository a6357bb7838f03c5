package proc

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/sleep"
)

const (
	// lingerTime is how long leftover processes get to finish by themselves, such as the tee in `> >(tee log)`.
	lingerTime = time.Second
	// maxLingerTime bounds the whole wait for leftovers, including the time in which a slow Output blocks them.
	maxLingerTime = 30 * time.Second
)

// leftoverSelector is the task's selector once its leader is reaped.
func (t *task) leftoverSelector() selector {
	s := t.selector()
	// If a process has the leader's id, the kernel has reused the id, which it does only once the session is empty.
	if exists(t.leader.Pid) {
		s.sessions = nil
	}
	// Reading the descriptors of every process is slow, and needless if the pipe is closed.
	if !t.output.hasWriters() {
		s.outputs = nil
	}
	return s
}

// leftovers returns the processes of the task that still run. The leader must have been reaped.
func (t *task) leftovers() []process {
	s := t.leftoverSelector()
	// Process ids are given out in order, so only the ids between the leader's and the newest can be the task's. That
	// holds only for a task shorter than a second, in which time the ids cannot have wrapped around.
	const mostIDs, longest = 1000, time.Second
	newest := newestProcessID()
	if newest >= t.leader.Pid && newest <= t.leader.Pid+mostIDs && time.Since(t.startedAt) <= longest {
		return s.find(idsBetween(t.leader.Pid, newest), newest)
	}
	found := s.findAll()
	// Where the newest id is not known, one search can miss a process whose parent forked it and exited meanwhile.
	if len(found) == 0 && t.session().mainGroup().exists() {
		found = s.findAll()
	}
	return found
}

func (t *task) hasLeftovers() bool { return len(t.leftovers()) > 0 }

// awaitLeftovers waits until the leftovers have ended by themselves, and returns false if ctx ended first. It does not
// wait for helpers, which may never end.
func (t *task) awaitLeftovers(ctx context.Context) bool {
	for slices.ContainsFunc(t.leftovers(), process.isWork) {
		if ctx.Err() != nil {
			return false
		}
		sleep.For(ctx, 2*maxPollPause)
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
func (t *task) endLeftovers() (work, helpers []string) {
	left := t.leftovers()
	if len(left) == 0 {
		return nil, nil
	}
	for _, p := range left {
		list := &helpers
		if p.isWork() {
			list = &work
		}
		if name := describe(commandLine(p.pid)); !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
	terminatedAt := t.stoppedAt
	if !t.stopped() {
		terminate(t.selector().groups(left))
		terminatedAt = time.Now()
	}
	pollUntil(terminatedAt.Add(t.Grace), func() bool { return !t.hasLeftovers() })
	killUntilGone(func() []group { return t.selector().groups(t.leftovers()) })
	return work, helpers
}

var scriptPath = regexp.MustCompile(`^\./\S+$|^\S+\.(sh|bash|py|pl|rb|js|R)$`)

// describe names a process by its program, and by the script of an interpreter. Other arguments may be private.
func describe(args []string) string {
	if len(args) == 0 || args[0] == "" {
		return "a process"
	}
	// A process that has changed its title has the whole title here, as in "ssh: /path [mux]".
	program, _, _ := strings.Cut(args[0], ": ")
	name := filepath.Base(program)
	if len(args) > 1 && scriptPath.MatchString(args[1]) {
		name += " " + args[1]
	}
	return name
}
