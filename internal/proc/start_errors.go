package proc

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// maxFirstLine is the longest #! line that Linux or macOS reads.
const maxFirstLine = 512

// firstLine returns the start of the file up to its first line feed, or "" if it cannot be read.
func (p program) firstLine() string {
	// unix.Open is used because this runs for every task, and os.Open would add five system calls.
	fd, err := unix.Open(p.file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var head [maxFirstLine]byte
	n, _ := unix.Read(fd, head[:])
	line, _, _ := strings.Cut(string(head[:max(n, 0)]), "\n")
	return line
}

// explain says why an executable file did not start. The kernel's own error tends to mislead: for a missing
// interpreter, it says that the script does not exist.
func (p program) explain(cmd Command, err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.E2BIG:
		return tooLargeError(cmd)
	case syscall.ETXTBSY:
		return fmt.Errorf("%q is still being written: let whatever writes it finish first", p.name)
	case syscall.ENOENT, syscall.ENOTDIR, syscall.EACCES, syscall.ENOEXEC:
		return p.formatError(cmd.Dir, errno)
	default:
		return fmt.Errorf("start %q: %w", p.name, err)
	}
}

func (p program) formatError(dir string, errno syscall.Errno) error {
	const example = "such as #!/bin/sh"
	line := p.firstLine()
	rest, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(rest)
	switch {
	case isScript && len(words) == 0:
		return fmt.Errorf("the #! line of %q is empty: name an interpreter, %s", p.name, example)
	case isScript:
		if err := programIn(dir, words[0]).check(); err != nil {
			return fmt.Errorf("the #! line of %q names an interpreter that cannot run: %w", p.name, err)
		}
		return fmt.Errorf("the #! line of %q names %q, which did not start: %w", p.name, words[0], errno)
	case strings.HasPrefix(line, "\ufeff#!"):
		return fmt.Errorf("%q has a byte order mark before its #! line: save it as UTF-8 without one", p.name)
	case errno == syscall.EACCES:
		return fmt.Errorf("start %q: %w", p.name, errno)
	case strings.Contains(line, "\x00"):
		return fmt.Errorf("%q is not a program for this machine: use a build for the worker's system, processor and C library", p.name)
	default:
		return fmt.Errorf("%q has no #! line: make its very first line name an interpreter, %s", p.name, example)
	}
}

// tooLargeError names the largest value without showing it, since it may be a secret.
func tooLargeError(cmd Command) error {
	values := slices.Concat(cmd.Args, cmd.Env)
	largest := slices.MaxFunc(values, func(a, b string) int { return len(a) - len(b) })
	culprit := describeVariable(largest)
	if i := slices.Index(cmd.Args, largest); i >= 0 {
		culprit = fmt.Sprintf("argument %d", i)
	}
	return fmt.Errorf("the arguments and environment are too large to start %q (%s in all, of which %s has %s): pass large values in a file",
		cmd.Args[0], humanize.IBytes(uint64(len(strings.Join(values, "")))), culprit, humanize.IBytes(uint64(len(largest))))
}

func describeVariable(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return fmt.Sprintf("the variable %.100q", name)
}

// dirErrorOr returns what is wrong with the working directory, or else fallback. The kernel reports a bad
// directory as if the program were at fault.
func dirErrorOr(dir string, fallback error) error {
	if dir == "" {
		return fallback
	}
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("the working directory %q does not exist: create it, or correct the path", dir)
	case err != nil:
		return fmt.Errorf("the working directory %q cannot be reached: %w", dir, errors.Unwrap(err))
	case !info.IsDir():
		return fmt.Errorf("the working directory %q is a file: name a directory", dir)
	case unix.Access(dir, unix.X_OK) != nil:
		return fmt.Errorf("the worker's user may not enter the working directory %q: run chmod a+x on it", dir)
	}
	return fallback
}
