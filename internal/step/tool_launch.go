package step

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// Launch is where and how a tool runs.
type Launch struct {
	// Dir is the working directory, or "" for that of the step. Env is added to the step's environment.
	Dir string
	Env map[string]string
	// Log gets all that the tool prints, and Stdout, if any, a copy of its standard output.
	Log, Stdout io.Writer
	// Quiet keeps the command line out of the log. It is for commands that may hold secrets which the worker cannot
	// mask.
	Quiet bool
}

func (l Launch) getenv(name string) string {
	if value, set := l.Env[name]; set {
		return value
	}
	return os.Getenv(name)
}

func (l Launch) environment(in tool.Invocation) []string {
	env := os.Environ()
	if l.Dir != "" {
		env = append(env, "PWD="+l.Dir)
	}
	env = slices.Concat(env, tool.Properties(l.Env).Pairs(), tool.Properties(in.Env).Pairs())
	// In the C locale, which a service or a container has by default, Java reads each byte of é in an argument as ?.
	locale := cmp.Or(l.getenv("LC_ALL"), l.getenv("LC_CTYPE"), l.getenv("LANG"), "C")
	switch {
	case !in.Program.IsJava() || locale != "C" && locale != "POSIX":
		return env
	case l.getenv("LC_ALL") != "":
		return append(env, "LC_ALL=C.UTF-8")
	default:
		return append(env, "LC_CTYPE=C.UTF-8")
	}
}

// ask runs a program and returns its standard output, even if the program fails.
func (l Launch) ask(ctx context.Context, program tool.Program, args ...string) (string, error) {
	stdout, _, err := l.capture(ctx, tool.Invocation{Program: program, Args: args})
	return stdout, err
}

// capture runs a program, and returns what it prints whether or not it fails.
func (l Launch) capture(ctx context.Context, in tool.Invocation) (stdout, stderr string, err error) {
	path, err := filesys.FindProgram(in.Program)
	if err != nil {
		return "", "", err
	}
	var out, log strings.Builder
	cmd := exec.CommandContext(ctx, path, in.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = l.Dir, l.environment(in), &out, &log, stepio.CleanUpTimeout
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err = cmd.Run(); err != nil {
		// The error is not wrapped, since this program's exit status must not become the task's.
		err = fmt.Errorf("%s %s: %s (%s)", in.Program, strings.Join(in.Args, " "), causeIn(out.String()+"\n"+log.String()), err.Error())
	}
	return out.String(), log.String(), err
}

// causeIn returns the last line that is not part of a Java stack trace.
func causeIn(output string) (cause string) {
	for line := range strings.Lines(output) {
		if text := strings.TrimSpace(line); text != "" && !strings.HasPrefix(text, "at ") && !strings.HasPrefix(text, "... ") {
			cause = text
		}
	}
	return cause
}

func (l Launch) logf(format string, args ...any) { logLine(l.Log, format, args...) }
