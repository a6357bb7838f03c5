// Package host measures what the worker's machine or container has left of the resources that every task needs: disk
// space, inodes, file descriptors, processes and memory. It only measures. The worker decides how little is too little.
package host

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Supply says how much of a resource there is, and how much of that is free. The zero Supply has no known limit.
type Supply struct{ Free, Size uint64 }

func supplyOf(used, size uint64) Supply { return Supply{Free: size - min(used, size), Size: size} }

// Below reports whether the supply is limited, and less than amount is free.
func (s Supply) Below(amount uint64) bool { return s.Size > 0 && s.Free < amount }

// Tighter returns the supply of which less is free.
func (s Supply) Tighter(other Supply) Supply {
	if s.Size == 0 || other.Below(s.Free) {
		return other
	}
	return s
}

// Disk holds the supplies of one file system.
type Disk struct{ Bytes, Inodes Supply }

// Local measures the host of this process. It is safe for concurrent use.
type Local struct {
	// root is the file system that holds proc and sys.
	root    fs.FS
	cgroups cgroups
}

func NewLocal() *Local { return &Local{root: os.DirFS("/")} }

// Disk measures the file system of a folder. It fails if the folder is missing, or cannot be written.
func (*Local) Disk(dir string) (Disk, error) {
	var stat unix.Statfs_t
	err := unix.Access(dir, unix.W_OK)
	if err == nil {
		err = unix.Statfs(dir, &stat)
	}
	if err != nil {
		return Disk{}, &fs.PathError{Op: "use", Path: dir, Err: err}
	}
	block := uint64(stat.Bsize)
	return Disk{Bytes: Supply{Free: stat.Bavail * block, Size: stat.Blocks * block}, Inodes: Supply{Free: stat.Ffree, Size: stat.Files}}, nil
}

// TryWrite writes a file of this size in a folder, and removes it. Only a write shows a user's quota or a failing disk.
func (*Local) TryWrite(dir string, size uint64) error {
	file, err := os.CreateTemp(dir, ".tideway-probe-")
	if err != nil {
		return err
	}
	// The file is unlinked before the write, so that nothing is left if the worker is killed.
	removed := os.Remove(file.Name())
	_, err = file.Write(make([]byte, size))
	return errors.Join(err, file.Close(), removed)
}

// Descriptors measures the file descriptors of this process.
func (*Local) Descriptors() Supply {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return Supply{}
	}
	dir, err := os.Open("/dev/fd")
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return Supply{Size: limit.Cur}
	} else if err != nil {
		return Supply{}
	}
	defer dir.Close()
	// A new descriptor gets the lowest free number. While that is far from the limit, a count is not worth its cost.
	const far = 1024
	if lowest := uint64(dir.Fd()); lowest+far < limit.Cur {
		return supplyOf(lowest, limit.Cur)
	}
	names, _ := dir.Readdirnames(0)
	return supplyOf(uint64(len(names)), limit.Cur)
}

// Processes measures how many more processes or threads the cgroups and RLIMIT_NPROC allow.
func (l *Local) Processes() Supply {
	var limit unix.Rlimit
	// RLIMIT_NPROC does not bind root.
	if os.Getuid() == 0 || unix.Getrlimit(unix.RLIMIT_NPROC, &limit) != nil || limit.Cur >= math.MaxInt32 {
		return l.cgroupProcesses()
	}
	return l.cgroupProcesses().Tighter(l.userProcesses(os.Getuid(), limit.Cur))
}

// userProcesses counts the threads of a user against a limit. It needs Linux's /proc.
func (l *Local) userProcesses(uid int, limit uint64) Supply {
	// The fourth field holds the running threads and all threads of the machine, as in 2/345.
	load := strings.Fields(l.read("proc/loadavg"))
	if len(load) < 4 {
		return Supply{}
	}
	_, all, _ := strings.Cut(load[3], "/")
	if threads := number(all); threads < limit/2 {
		return supplyOf(threads, limit)
	}
	var threads uint64
	entries, _ := fs.ReadDir(l.root, "proc")
	for _, entry := range entries {
		if number(entry.Name()) == 0 {
			continue
		}
		// A folder has two links more than it has subfolders, and this folder has one for each thread.
		if info, err := fs.Stat(l.root, "proc/"+entry.Name()+"/task"); err == nil {
			if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) == uid {
				threads += max(uint64(stat.Nlink), 3) - 2 //nolint:unconvert // The type differs between systems.
			}
		}
	}
	return supplyOf(threads, limit)
}

// read returns the text of a file, or "" if it cannot be read.
func (l *Local) read(path string) string {
	content, _ := fs.ReadFile(l.root, path)
	return string(content)
}

// number returns 0 for a text that is no number.
func number(text string) uint64 {
	n, _ := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	return n
}

// KeepThreads leaves the Go runtime with at least n idle threads. The runtime ends the whole program if it needs a new
// thread while tasks have used up the limit on processes, but it takes an idle thread first.
func KeepThreads(n int) {
	var locked, done sync.WaitGroup
	locked.Add(n)
	for range n {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}
