package step

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// Launch is where and how a tool runs.
type Launch struct {
	// Dir is the working directory; none means the step's. Env is added to the step's environment.
	Dir string
	Env map[string]string
	// Log gets all that the tool prints, and Stdout, if any, a copy of its standard output.
	Log, Stdout io.Writer
	// Quiet keeps the command line out of the log, for one that may hold secrets of which the worker does not know.
	Quiet bool
}

func (l Launch) environment(more map[string]string) []string {
	env := os.Environ()
	if l.Dir != "" {
		env = append(env, "PWD="+l.Dir)
	}
	return append(append(env, tool.Properties(l.Env).Pairs()...), tool.Properties(more).Pairs()...)
}

// ask runs a program for its answer, which is what it prints on standard output whether or not it fails.
func (l Launch) ask(ctx context.Context, program tool.Program, args ...string) (string, error) {
	path, err := filesys.FindProgram(program)
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = l.Dir, l.environment(nil), &stdout, &stderr, cleanUpTimeout
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Run(); err != nil {
		// Its exit status is not the task's.
		return stdout.String(), fmt.Errorf("%s %s: %s (%s)", program, strings.Join(args, " "), causeIn(stdout.String()+"\n"+stderr.String()), err.Error())
	}
	return stdout.String(), nil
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

func (l Launch) logf(format string, args ...any) { (&job{log: l.Log}).logf(format, args...) }
