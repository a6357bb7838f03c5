//go:build linux

package e2e

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// tracerFD is the descriptor of a pipe that a process and all its descendants inherit. EOF shows that all have exited.
const tracerFD = 9

// process is a tideway command that runs in the background.
type process struct {
	site   *site
	args   []string
	cmd    *exec.Cmd
	ended  chan struct{}
	tracer *os.File
	// logPath receives both stdout and stderr.
	logPath string
}

// spawn starts a command in a process group of its own, as a shell would.
func (s *site) spawn(args ...string) *process {
	s.t.Helper()
	return s.spawnCommand(s.command(args...), args)
}

func (s *site) spawnCommand(cmd *exec.Cmd, args []string) *process {
	s.t.Helper()
	log, err := os.CreateTemp(s.path("logs"), "")
	require.NoError(s.t, err)
	defer log.Close()
	tracer, traced, err := os.Pipe()
	require.NoError(s.t, err)
	defer traced.Close()

	p := &process{site: s, args: args, cmd: cmd, ended: make(chan struct{}), tracer: tracer, logPath: log.Name()}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.ExtraFiles = append(make([]*os.File, tracerFD-3), traced)
	require.NoError(s.t, p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait()
	}()
	s.processes = append(s.processes, p)
	return p
}

func (p *process) String() string { return "tideway " + strings.Join(p.args, " ") }

// again starts a new process with the same command.
func (p *process) again() *process { return p.site.spawn(p.args...) }

func (p *process) signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// ctrlC interrupts the whole group, as a terminal does.
func (p *process) ctrlC() {
	require.NoError(p.site.t, syscall.Kill(-p.cmd.Process.Pid, syscall.SIGINT))
}

// freeze sends SIGSTOP, and waits until the process has stopped.
func (p *process) freeze() {
	p.signal(syscall.SIGSTOP)
	p.site.await(p.String()+" to freeze", func() bool { return p.exited() || processState(p.cmd.Process.Pid) == "T" })
}

func (p *process) thaw() { p.signal(syscall.SIGCONT) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}

// stop asks the process to end, and requires that it does so cleanly.
func (p *process) stop() {
	p.site.t.Helper()
	p.signal(syscall.SIGTERM)
	require.Zero(p.site.t, p.wait(), "exit status of %s", p)
}

func (p *process) exited() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// wait returns the exit status.
func (p *process) wait() int {
	p.site.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(waitTimeout):
		p.site.t.Fatalf("gave up waiting for the end of %s", p)
	}
	return p.cmd.ProcessState.ExitCode()
}

// leavesNothing waits for the process and all its descendants to exit, and reports whether they did.
func (p *process) leavesNothing() bool {
	_ = p.tracer.SetReadDeadline(time.Now().Add(waitTimeout))
	_, err := p.tracer.Read(make([]byte, 1))
	return errors.Is(err, io.EOF)
}

func (p *process) log() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

func (p *process) awaitLog(text string) {
	p.site.t.Helper()
	p.site.await(p.String()+" to log "+text, func() bool { return strings.Contains(p.log(), text) })
}

// processState is the letter that ps shows, or "" for a process that is gone.
func processState(pid int) string {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if _, rest, found := strings.Cut(string(stat), ") "); found {
		return rest[:1]
	}
	return ""
}

// renameLog gives the log a name that tells it from the logs of the site's other processes.
func (p *process) renameLog(name string) {
	path := p.site.path("logs", name)
	require.NoError(p.site.t, os.Rename(p.logPath, path))
	p.logPath = path
}
