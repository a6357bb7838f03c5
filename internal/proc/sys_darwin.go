package proc

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// leaseClock is a clock that keeps running while the machine sleeps.
const leaseClock = unix.CLOCK_MONOTONIC_RAW

// zombieState is SZOMB in <sys/proc.h>.
const zombieState = 5

// Executable returns the path of the binary that is running.
func Executable() (string, error) { return os.Executable() }

func taskAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func watcherAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// awaitExit returns once a child has exited, without reaping it. On macOS, waitid also returns for a stopped child.
func awaitExit(pid int) {
	for !awaitExitEvent(pid) && !isDead(pid) {
		time.Sleep(time.Millisecond)
	}
}

// awaitExitEvent returns false if the wait failed or was interrupted.
func awaitExitEvent(pid int) bool {
	queue, err := unix.Kqueue()
	if err != nil {
		return false
	}
	defer unix.Close(queue)
	change := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}
	if _, err := unix.Kevent(queue, []unix.Kevent_t{change}, nil, nil); err != nil {
		return errors.Is(err, unix.ESRCH)
	}
	n, err := unix.Kevent(queue, nil, make([]unix.Kevent_t, 1), nil)
	return err == nil && n == 1
}

func processIDs() ([]int, error) {
	processes, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, 0, len(processes))
	for i := range processes {
		// Skip the kernel's process 0, since getsid(0) returns the caller's session.
		if pid := int(processes[i].Proc.P_pid); pid != 0 {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// newestProcessID returns 0, since macOS does not say.
func newestProcessID() int { return 0 }

// isDead reports whether a process is a zombie or gone.
func isDead(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return !exists(pid)
	}
	return info.Proc.P_stat == zombieState
}

// commandLine returns only the name of a process, or nothing if it has gone.
func commandLine(pid int) []string {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return nil
	}
	return []string{unix.ByteSliceToString(info.Proc.P_comm[:])}
}

// pipeAt finds nothing: without cgo, macOS does not show the descriptors of other processes.
func pipeAt(int, int) pipeID { return 0 }
