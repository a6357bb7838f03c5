package confine

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// OnSpareThread calls f on an OS thread that is discarded afterwards, so f may restrict it. It waits for f to return.
func OnSpareThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		// Go ends a thread when its goroutine exits without having unlocked it.
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			f()
			return
		}
		// The main thread must not be used, since it never ends and represents the whole process in /proc. While this
		// goroutine holds it, the recursive call gets another thread.
		defer runtime.UnlockOSThread()
		OnSpareThread(f)
	}()
	<-done
}

// The strings in os.Args lie in the memory that HideProcess overwrites, so they are copied before any flag is parsed.
func init() {
	for i, arg := range os.Args {
		os.Args[i] = strings.Clone(arg)
	}
}

// HideProcess keeps other processes of our user from reading our memory and environment, and cuts the command line
// that anyone can read down to a title.
func HideProcess(title string) error {
	// The arguments are replaced first, since a process that is not dumpable cannot open its own /proc/self/mem.
	return errors.Join(replaceArguments(title), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

func replaceArguments(title string) error {
	stat, err := os.ReadFile("/proc/self/stat")
	if err != nil {
		return err
	}
	// These are arg_start and arg_end in proc_pid_stat(5), counted from the end of the process's name.
	const startField, endField = 45, 46
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= endField {
		return errors.New("/proc/self/stat does not say where the command line is")
	}
	start, _ := strconv.ParseInt(string(fields[startField]), 10, 64)
	end, _ := strconv.ParseInt(string(fields[endField]), 10, 64)
	// The program's name is kept. So is the final NUL, without which the kernel would show the memory after it too.
	line, err := os.ReadFile("/proc/self/cmdline")
	if err != nil {
		return err
	}
	start += int64(bytes.IndexByte(line, 0)) + 1
	if start >= end {
		return nil
	}
	arguments := make([]byte, end-start)
	copy(arguments[:len(arguments)-1], title)

	memory, err := os.OpenFile("/proc/self/mem", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer memory.Close()
	_, err = memory.WriteAt(arguments, start)
	return err
}
