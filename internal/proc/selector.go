package proc

import (
	"cmp"
	"iter"
	"slices"

	"golang.org/x/sys/unix"
)

// mark is a random number that every process of one task inherits. Zero is the mark of no process.
type mark uint64

// signs are what the processes of a task are recognized by. Any one sign is enough, and a sign that is 0 is not used.
type signs struct {
	Session session
	// Mark finds the processes that have left the session.
	Mark mark
	// Output finds the processes that print to the task's log, which helps after su(1): it starts a new session and
	// also resets the mark.
	Output pipeID
}

// selector finds the processes of several tasks in one search.
type selector struct {
	sessions []session
	marks    []mark
	outputs  []pipeID
	// worker is the worker's session, which is never selected. The worker has a task's mark while it starts that task, and
	// any other child that the worker forks in that moment keeps the mark.
	worker session
}

func selectorOf(worker session, tasks ...signs) selector {
	s := selector{worker: worker}
	for _, task := range tasks {
		s.sessions = appendIfSet(s.sessions, task.Session)
		s.marks = appendIfSet(s.marks, task.Mark)
		s.outputs = appendIfSet(s.outputs, task.Output)
	}
	return s
}

func appendIfSet[T session | mark | pipeID](list []T, sign T) []T {
	if sign == 0 {
		return list
	}
	return append(list, sign)
}

// process is a live process that a selector has found.
type process struct {
	pid     int
	session session
	group   group
}

// findAll looks at every process of the host.
func (s selector) findAll() []process {
	newest := newestProcessID()
	pids, err := processIDs()
	if err == nil {
		return s.find(slices.Values(pids), newest)
	}
	// If processes cannot be listed, each main group that still exists stands for its session.
	var found []process
	for _, id := range s.sessions {
		if id.mainGroup().exists() {
			found = append(found, process{pid: int(id), session: id, group: id.mainGroup()})
		}
	}
	return found
}

// find looks at pids, and then at the ids that have been given out since newest. A process that forks and exits during
// the search, as a daemon does, would otherwise be missed together with its child.
func (s selector) find(pids iter.Seq[int], newest int) (found []process) {
	// The rounds are bounded, since a busy host may never stop forking.
	const mostRounds = 10
	for range mostRounds {
		for pid := range pids {
			if p, selected := s.inspect(pid); selected {
				found = append(found, p)
			}
		}
		previous := newest
		if newest = newestProcessID(); previous == 0 || newest == previous {
			break
		}
		if newest < previous {
			previous = 0 // The ids have wrapped around.
		}
		pids = idsBetween(previous, newest)
	}
	return found
}

// idsBetween yields the ids above after, up to and including last.
func idsBetween(after, last int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for pid := after + 1; pid <= last; pid++ {
			if !yield(pid) {
				return
			}
		}
	}
}

func (s selector) inspect(pid int) (_ process, selected bool) {
	sid, err := unix.Getsid(pid)
	// Kernel threads, and sessions from outside our PID namespace, show as 0. Session 1 is that of init.
	if err != nil || sid <= 1 || session(sid) == s.worker {
		return process{}, false
	}
	if !slices.Contains(s.sessions, session(sid)) && !hasMark(pid, s.marks) && !s.printsToOutput(pid) {
		return process{}, false
	}
	pgid, err := unix.Getpgid(pid)
	return process{pid: pid, session: session(sid), group: group(pgid)}, err == nil && !isDead(pid)
}

// printsToOutput reports whether the stdout or stderr of a process leads to the log of one of the tasks.
func (s selector) printsToOutput(pid int) bool {
	return len(s.outputs) > 0 &&
		(slices.Contains(s.outputs, pipeAt(pid, unix.Stdout)) || slices.Contains(s.outputs, pipeAt(pid, unix.Stderr)))
}

// groups returns the groups of the processes, in the order in which to signal them. The groups of tasks' leaders come
// first, and then those of other sessions' leaders, since a shell that saw its child die before it was signalled itself
// would go on to its next command.
func (s selector) groups(processes []process) []group {
	rank := func(p process) int {
		switch {
		case p.group != p.session.mainGroup():
			return 2
		case !slices.Contains(s.sessions, p.session):
			return 1
		default:
			return 0
		}
	}
	var groups []group
	for _, p := range slices.SortedStableFunc(slices.Values(processes), func(a, b process) int { return cmp.Compare(rank(a), rank(b)) }) {
		if !slices.Contains(groups, p.group) {
			groups = append(groups, p.group)
		}
	}
	return groups
}

func (s selector) liveGroups() []group { return s.groups(s.findAll()) }

// kill kills the main groups first, since they hold nearly all processes and finding the others takes time.
func (s selector) kill() {
	for _, id := range s.sessions {
		id.mainGroup().signal(unix.SIGKILL)
	}
	for _, g := range s.liveGroups() {
		g.signal(unix.SIGKILL)
	}
}
