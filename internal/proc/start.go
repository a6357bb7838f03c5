package proc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tideway-scheduler/tideway/internal/confine"
)

const (
	// defaultPath is searched when the environment has no PATH.
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
	// busyWait bounds the retries after ETXTBSY, which means that the program is open for writing. A script that was
	// just copied stays open for as long as a concurrent fork holds the descriptor that it inherited.
	busyWait = time.Second
)

// start starts cmd as the leader of a new session.
func start(cmd Command, m mark, output *os.File) (*os.Process, error) {
	if err := checkStrings(cmd); err != nil {
		return nil, err
	}
	p, err := findProgram(cmd)
	if err != nil {
		return nil, dirErrorOr(cmd.Dir, err)
	}
	// Check for CRLF first: with `#!/usr/bin/env bash\r` the start would succeed, and env would then fail obscurely.
	if line := p.firstLine(); strings.HasPrefix(line, "#!") && strings.HasSuffix(line, "\r") {
		return nil, fmt.Errorf("%q has Windows (CRLF) line endings, which break its #! line: save it with LF line endings", p.name)
	}

	dir := cmd.Dir
	if cmd.Confine != nil {
		folder, err := confine.OpenFolder(dir)
		if err != nil {
			return nil, dirErrorOr(dir, err)
		}
		defer folder.Close()
		// Our own user enters the folder by its descriptor, so that no link can be swapped in. Another user must reach
		// the folder by its path, with their own permissions.
		if dir = fmt.Sprintf("/proc/self/fd/%d", folder.Fd()); cmd.User != nil {
			if dir, err = os.Readlink(dir); err != nil {
				return nil, err
			}
		}
	}

	var child *exec.Cmd
	pollUntil(time.Now().Add(busyWait), func() bool {
		child = &exec.Cmd{
			Path:        p.name,
			Args:        cmd.Args,
			Dir:         dir,
			Env:         append([]string{}, cmd.Env...), // With nil, the task would inherit the worker's environment.
			Stdout:      output,
			Stderr:      output,
			SysProcAttr: taskAttributes(),
		}
		child.SysProcAttr.Credential = cmd.User
		err = startMarked(m, child.Start)
		return !errors.Is(err, syscall.ETXTBSY)
	})
	if err != nil {
		return nil, dirErrorOr(cmd.Dir, p.explain(cmd, err))
	}
	return child.Process, nil
}

func checkStrings(cmd Command) error {
	if len(cmd.Args) == 0 || cmd.Args[0] == "" {
		return errors.New("the command is empty: name a program to run")
	}
	const problem = "holds a NUL byte, which a program cannot be given: pass binary data in a file"
	hasNUL := func(s string) bool { return strings.IndexByte(s, 0) >= 0 }
	if i := slices.IndexFunc(cmd.Args, hasNUL); i >= 0 {
		return fmt.Errorf("argument %d %s", i, problem)
	}
	if i := slices.IndexFunc(cmd.Env, hasNUL); i >= 0 {
		return fmt.Errorf("%s %s", describeVariable(cmd.Env[i]), problem)
	}
	return nil
}

// program is the file that a command runs.
type program struct {
	// name is the path from the task's working directory, and file the path from the worker's.
	name, file string
}

func programIn(dir, name string) program {
	if dir == "" || filepath.IsAbs(name) {
		return program{name: name, file: name}
	}
	// filepath.Join is not used, since it resolves ".." wrongly after a symbolic link.
	return program{name: name, file: dir + "/" + name}
}

func findProgram(cmd Command) (program, error) {
	name := cmd.Args[0]
	if strings.Contains(name, "/") {
		p := programIn(cmd.Dir, name)
		return p, p.check()
	}
	path := defaultPath
	for _, entry := range cmd.Env {
		if value, isPath := strings.CutPrefix(entry, "PATH="); isPath {
			path = value
		}
	}
	var unusable error
	for dir := range strings.SplitSeq(path, ":") {
		p := programIn(cmd.Dir, filepath.Join(dir, name))
		if !p.isFile() {
			continue
		}
		err := p.check()
		if err == nil {
			return p, nil
		}
		unusable = cmp.Or(unusable, err)
	}
	switch {
	case unusable != nil:
		return program{}, unusable
	case programIn(cmd.Dir, name).isFile():
		return program{}, fmt.Errorf("program %q was not found on the PATH: write ./%s for the file in the working directory", name, name)
	default:
		return program{}, fmt.Errorf("program %q was not found on the PATH (%s): install it on the worker, or give its full path", name, path)
	}
}

func (p program) isFile() bool {
	info, err := os.Stat(p.file)
	return err == nil && info.Mode().IsRegular()
}

// check returns why the file cannot be executed, or nil.
func (p program) check() error {
	info, err := os.Stat(p.file)
	switch {
	case errors.Is(err, os.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		if filepath.IsAbs(p.name) {
			return fmt.Errorf("program %q was not found: install it on the worker, or correct the path", p.name)
		}
		return fmt.Errorf("program %q was not found: the path is relative to the task's working directory", p.name)
	case err != nil:
		return fmt.Errorf("program %q cannot be reached: %w", p.name, errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return fmt.Errorf("%q is a directory or a special file: name a program to run", p.name)
	case info.Mode()&0o111 == 0:
		return fmt.Errorf("%q is not executable: run chmod +x on it", p.name)
	case unix.Access(p.file, unix.X_OK) != nil:
		return fmt.Errorf("%q is not executable for the worker's user: run chmod a+x on it, and see that its file system is not mounted noexec", p.name)
	}
	return nil
}
