package worker

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/tideway-scheduler/tideway/internal/host"
	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/runner"
)

// hostMonitor measures the worker's host. [host.Local] implements it, and describes each call.
type hostMonitor interface {
	Disk(dir string) (host.Disk, error)
	TryWrite(dir string, size uint64) error
	Descriptors() host.Supply
	Processes() host.Supply
	Memory() host.Supply
	Refusals() host.Refusals
}

// A worker needs this much of each resource to be free, or a tenth of the whole supply if that is less.
const (
	reserveBytes       = 64 << 20
	reserveInodes      = 1024
	reserveDescriptors = 32
	reserveProcesses   = 32
	reserveMemory      = 64 << 20
	// trialWrite is the most that the worker writes in order to see whether a quota leaves room.
	trialWrite = 1 << 20
)

// checkLevel says how closely findShortage looks at the host.
type checkLevel int

const (
	// routine only reads, and is cheap enough for every claim.
	routine checkLevel = iota
	// thorough also tries a write in each folder.
	thorough
	// withMargin also asks for twice the reserves, so that a worker at the edge does not come and go with each task.
	withMargin
)

func (level checkLevel) lacks(supply host.Supply, reserve uint64) bool {
	reserve = min(reserve, supply.Size/10+1)
	if level == withMargin {
		reserve *= 2
	}
	return supply.Below(reserve)
}

// folderRole names a folder in a reason, which must not give the folder's path.
type folderRole string

const (
	homeFolder       folderRole = "the worker's home folder"
	tempFolder       folderRole = "the worker's temporary folder"
	otherUsersFolder folderRole = "the folder for tasks with run_as"
)

var (
	errNoDescriptors = &outage.Error{Cause: "the worker is out of file descriptors: raise ulimit -n, or lower --slots"}
	errNoProcesses   = &outage.Error{Cause: "the worker may start no more processes: raise ulimit -u or the container's limit, or lower --slots"}
	errNoMemory      = &outage.Error{Cause: "the worker's container is out of memory: raise its limit, or lower --slots"}
)

func (f folderRole) full() *outage.Error {
	return &outage.Error{Cause: "the disk of " + string(f) + " is full: free some space"}
}

func (f folderRole) noInodes() *outage.Error {
	return &outage.Error{Cause: "the disk of " + string(f) + " is out of inodes: delete some files"}
}

// shortage puts into words the error with which the folder could not be used. It returns nil for a nil error.
func (f folderRole) shortage(err error) *outage.Error {
	cause := string(f) + " cannot be written: check its disk and its permissions"
	switch errno, _ := errors.AsType[syscall.Errno](err); {
	case err == nil:
		return nil
	case isOutOfDescriptors(err):
		cause = errNoDescriptors.Cause
	case errno == syscall.EAGAIN:
		cause = errNoProcesses.Cause
	case errno == syscall.ENOMEM:
		cause = errNoMemory.Cause
	case errno == syscall.ENOSPC:
		cause = f.full().Cause
	case errno == syscall.EDQUOT:
		cause = "the disk quota for " + string(f) + " is used up: free some space, or raise the quota"
	case errno == syscall.EROFS:
		cause = string(f) + " is read-only: mount it for writing"
	case errors.Is(err, fs.ErrNotExist):
		cause = string(f) + " is gone: restore it"
	case errors.Is(err, errHomeTaken):
		cause = "another worker has taken " + string(f) + ": restart this one"
	}
	return &outage.Error{Cause: cause, Err: err}
}

// findShortage returns what keeps the host from running tasks, or nil.
func (w *worker) findShortage(level checkLevel) *outage.Error {
	switch {
	case level.lacks(w.host.Descriptors(), reserveDescriptors):
		return errNoDescriptors
	case level.lacks(w.host.Processes(), reserveProcesses):
		return errNoProcesses
	case level.lacks(w.host.Memory(), reserveMemory):
		return errNoMemory
	}
	if shortage := cmp.Or(homeFolder.shortage(w.home.check()), w.checkFolder(homeFolder, w.home.dir, level)); shortage != nil {
		return shortage
	}
	if w.changedUser.Load() {
		if shortage := w.checkFolder(otherUsersFolder, runner.ReachableParent(), level); shortage != nil {
			return shortage
		}
	}
	// A container may be meant to have no temporary folder, so the folder counts only once it has been writable.
	if !w.hasTempFolder.Load() {
		_, err := w.host.Disk(os.TempDir())
		w.hasTempFolder.CompareAndSwap(false, err == nil)
	}
	if !w.hasTempFolder.Load() {
		return nil
	}
	return w.checkFolder(tempFolder, os.TempDir(), level)
}

func (w *worker) checkFolder(role folderRole, dir string, level checkLevel) *outage.Error {
	disk, err := w.host.Disk(dir)
	switch {
	case err != nil:
		return role.shortage(err)
	case level.lacks(disk.Bytes, reserveBytes):
		return role.full()
	case level.lacks(disk.Inodes, reserveInodes):
		return role.noInodes()
	case level == routine:
		return nil
	default:
		return role.shortage(w.host.TryWrite(dir, min(trialWrite, cmp.Or(disk.Bytes.Size/20, trialWrite))))
	}
}

// isOneOf reports whether err comes from a system call that failed with one of these numbers.
func isOneOf(err error, numbers ...syscall.Errno) bool {
	errno, found := errors.AsType[syscall.Errno](err)
	return found && slices.Contains(numbers, errno)
}

func isOutOfSpace(err error) bool { return isOneOf(err, syscall.ENOSPC, syscall.EDQUOT) }

func isOutOfDescriptors(err error) bool { return isOneOf(err, syscall.EMFILE, syscall.ENFILE) }

// awaitDescriptors repeats a call for some seconds while it fails for lack of a file descriptor. It serves the calls
// that finish an attempt, which cannot be handed back any more.
func awaitDescriptors(call func() error) error {
	const pause, longest = 100 * time.Millisecond, 10 * time.Second
	err := call()
	for giveUpAt := time.Now().Add(longest); isOutOfDescriptors(err) && time.Now().Before(giveUpAt); err = call() {
		time.Sleep(pause)
	}
	return err
}
