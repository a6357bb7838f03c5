package proc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// markResource is the limit whose soft value holds a process's mark. Linux has not enforced the limit on file locks
// since 2.4. Like every limit it survives fork, exec, setsid and a change of user, and needs no privilege to set or read.
const markResource = unix.RLIMIT_LOCKS

// newMark returns a number so large that no limit set by a person equals it, and that no two tasks share.
func newMark() mark { return mark(1<<62 | rand.Uint64N(1<<62)) }

// marking is held while this process has a task's mark.
var marking sync.Mutex

// startMarked calls start, whose child inherits the mark. Go cannot set a limit between fork and exec, so this whole
// process has the mark for that moment. A child that gets a session of its own must therefore be started through this
// function, or it could inherit a task's mark. Other children stay in the worker's session, which is never selected.
//
// If m is 0, the child inherits this process's own limit, which is the outer task's mark if this process is part of a
// task. Under a hard limit on file locks the mark cannot be set, and the child starts without it.
func startMarked(m mark, start func() error) error {
	marking.Lock()
	defer marking.Unlock()
	var own unix.Rlimit
	if m != 0 && unix.Getrlimit(markResource, &own) == nil && unix.Setrlimit(markResource, &unix.Rlimit{Cur: uint64(m), Max: own.Max}) == nil {
		defer func() { _ = unix.Setrlimit(markResource, &own) }() // A soft limit can always be set back.
	}
	return start()
}

func hasMark(pid int, marks []mark) bool {
	if len(marks) == 0 {
		return false
	}
	var limit unix.Rlimit
	err := unix.Prlimit(pid, markResource, nil, &limit)
	// The system call refuses to read a process of another user or group, even to root in a container. The file is
	// open to everybody, but is many times slower, so it is read only for a process that we could signal.
	if errors.Is(err, unix.EPERM) && unix.Kill(pid, 0) == nil {
		return slices.Contains(marks, markInLimitsFile(pid))
	}
	return err == nil && slices.Contains(marks, mark(limit.Cur))
}

// markInLimitsFile returns 0 if the process has gone or has no limit.
func markInLimitsFile(pid int) mark {
	limits, _ := os.ReadFile(fmt.Sprintf("/proc/%d/limits", pid))
	_, rest, _ := strings.Cut(string(limits), "Max file locks")
	soft, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	value, _ := strconv.ParseUint(soft, 10, 64)
	return mark(value)
}
