package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// A killed test binary runs no clean-up of its own, but the kernel closes its pipes. So shell scripts do the cleaning,
// each when its standard input ends.
const (
	// cleanUpScript removes the folder $0.
	cleanUpScript = `read -r _; rm -rf "$0"`
	// superviseScript execs "$@", and leaves a subshell that sends signal $0 to the process group when stdin closes.
	superviseScript = `exec 4<&0 </dev/null; (read -r _ <&4; kill -s "$0" 0) & exec "$@" 4<&-`
)

// A sandbox is a temporary folder in which programs run that cannot outlive the test binary.
type sandbox struct {
	dir     string
	owner   *syscall.Credential // nil for the current user
	cleaner *exec.Cmd
	// inUse is the cleaner's input. Programs inherit it, so that the folder stays until the last of them has ended.
	inUse *os.File
}

func newSandbox(owner *syscall.Credential) (*sandbox, error) {
	dir, err := os.MkdirTemp("", "tideway-testenv-")
	if err != nil {
		return nil, err
	}
	box := &sandbox{dir: dir, owner: owner, cleaner: exec.Command("/bin/sh", "-c", cleanUpScript, dir)}
	// In a process group of its own, the cleaner does not get the Ctrl-C that ends the tests.
	box.cleaner.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if box.inUse, err = startOnPipe(box.cleaner); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	if owner != nil {
		if err := os.Chown(dir, int(owner.Uid), int(owner.Gid)); err != nil {
			box.remove()
			return nil, err
		}
	}
	return box, nil
}

// remove deletes the folder. Every program must have been stopped.
func (s *sandbox) remove() {
	_ = s.inUse.Close()
	_ = s.cleaner.Wait()
}

// start runs a program, which gets stopSignal (a name such as "KILL") when it is stopped or the test binary ends.
func (s *sandbox) start(stopSignal string, argv ...string) (*process, error) {
	log, err := os.Create(filepath.Join(s.dir, "output.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command("/bin/sh", append([]string{"-c", superviseScript, stopSignal}, argv...)...)
	cmd.Dir = s.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{s.inUse}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: s.owner}
	stdin, err := startOnPipe(cmd)
	if err != nil {
		return nil, fmt.Errorf("start %s in %s: %w", argv[0], s.dir, err)
	}
	return &process{cmd: cmd, stdin: stdin, logPath: log.Name()}, nil
}

// run runs a program to its end.
func (s *sandbox) run(argv ...string) error {
	p, err := s.start("KILL", argv...)
	if err != nil {
		return err
	}
	defer p.stdin.Close()
	if err := p.cmd.Wait(); err != nil {
		return fmt.Errorf("%s: %w\n%s", argv[0], err, p.output())
	}
	return nil
}

// startOnPipe starts cmd and returns the writing end of its standard input.
func startOnPipe(cmd *exec.Cmd) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	cmd.Stdin = r
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// A process is a program running in a sandbox.
type process struct {
	cmd     *exec.Cmd
	stdin   *os.File // closing it signals the program
	logPath string
}

func (p *process) stop() {
	_ = p.stdin.Close()
	_ = p.cmd.Wait()
}

// exited asks the kernel directly, because waiting in a goroutine would show up in the callers' leak checks.
func (p *process) exited() bool {
	pid, _ := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WNOHANG, nil)
	return pid > 0
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.logPath) // start has created the file.
	return string(text)
}
