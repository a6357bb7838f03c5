package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const leaseClock = unix.CLOCK_BOOTTIME

// Executable returns a path to the binary that is running, even if the one on disk has been replaced.
func Executable() (string, error) { return "/proc/self/exe", nil }

func taskAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// watcherAttributes sends the watcher SIGCONT when its worker dies. A stopped watcher would otherwise let the tasks live
// on, and the next worker would wait for the watcher's lock for ever.
func watcherAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGCONT}
}

// awaitExit returns once a child has exited, without reaping it.
func awaitExit(pid int) {
	var info unix.Siginfo
	for {
		if err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

func processIDs() ([]int, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	pids := make([]int, 0, len(names))
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// newestProcessID returns the id that was given out last, or 0 if the kernel does not say.
func newestProcessID() int {
	text, _ := os.ReadFile("/proc/sys/kernel/ns_last_pid")
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
	return pid
}

// isDead reports whether a process is a zombie or gone.
func isDead(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return !exists(pid)
	}
	// The fields are counted from the end of the process's name, which may hold any character.
	const state, threads = 0, 17
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= threads {
		return !exists(pid)
	}
	// A process whose first thread has ended shows as a zombie while its other threads run.
	return bytes.ContainsAny(fields[state], "ZX") && string(fields[threads]) == "1"
}

// commandLine returns the program and the arguments of a process, or nothing if it has gone.
func commandLine(pid int) []string {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.Split(string(line), "\x00")
}

// pipeAt returns the pipe that a descriptor of a process leads to. It returns 0 if the descriptor is not a pipe, or if
// we may not look into the process.
func pipeAt(pid, fd int) pipeID {
	target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
	id, _ := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(target, "pipe:["), "]"), 10, 64)
	return pipeID(id)
}
