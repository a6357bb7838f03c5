package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// launch runs the program of an action in a directory of its own.
func (a *action) launch(ctx context.Context, log io.Writer) (dag.Values, error) {
	if err := a.makeScratch(); err != nil {
		return nil, err
	}
	defer a.removeScratch(ctx)
	in, err := a.setUp(ctx, log)
	if err != nil {
		return nil, err
	}
	captured, err := a.newCapture()
	if err != nil {
		return nil, err
	}
	thrown := &exceptionScanner{log: log}
	how := step.Launch{Dir: a.dir, Env: a.env, Log: thrown}
	if captured != nil && a.Body.Name != "java" {
		how.Stdout = captured
	}
	outputs, err := step.RunTool(ctx, in, how)
	if errors.Is(err, syscall.ENOEXEC) && a.Body.Name == "shell" {
		// Java runs a script without #! in the shell, and many applications rely on that.
		in.Program, in.Args = "/bin/sh", slices.Concat([]string{string(in.Program)}, in.Args)
		outputs, err = step.RunTool(ctx, in, how)
	}
	switch {
	case err != nil:
		return outputs, a.describeFailure(err, thrown.exception)
	case a.Body.Name == "git":
		return outputs, withCode(codeMainThrew, "destination-uri", a.copyClone(ctx, log))
	case captured != nil:
		return a.readCapture(captured)
	default:
		return outputs, nil
	}
}

// setUp does everything that precedes the program. <prepare> runs last, so that an invalid action deletes nothing.
func (a *action) setUp(ctx context.Context, log io.Writer) (in tool.Invocation, err error) {
	if a.Body.Name != "ssh" {
		jobXML, err := a.readJobXML(ctx)
		if err != nil {
			return in, err
		}
		a.configure(jobXML)
		if err := a.listShipped(); err != nil {
			return in, err
		}
		if err := a.listLibraries(ctx, log); err != nil {
			return in, err
		}
	}
	if in, err = a.invocation(); err != nil {
		return in, err
	}
	if err := a.ship(ctx); err != nil {
		return in, err
	}
	if err := a.fetchKey(ctx); err != nil {
		return in, err
	}
	for path, content := range a.generated {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return in, withCode(codeIO, a.Body.Name, err)
		}
	}
	return in, a.prepare(ctx, log)
}

// makeScratch creates the scratch folder. It prefers the folder of the task's output file, which the worker removes
// even if the task is killed.
func (a *action) makeScratch() (err error) {
	const pattern = "tideway-action-"
	if outputs := os.Getenv("TIDEWAY_OUTPUT"); filepath.IsAbs(outputs) {
		a.scratch, _ = os.MkdirTemp(filepath.Dir(outputs), pattern)
	}
	if a.scratch == "" {
		a.scratch, err = os.MkdirTemp("", pattern)
	}
	if a.dir = filepath.Join(a.scratch, "work"); err == nil {
		err = os.Mkdir(a.dir, 0o700)
	}
	return withCode(codeIO, a.Body.Name, err)
}

func (a *action) removeScratch(ctx context.Context) {
	if os.RemoveAll(a.scratch) != nil {
		// The program left a read-only folder. If the second try fails too, that is no reason to fail the action.
		_ = filesys.Local{}.Chmod(context.WithoutCancel(ctx), 0o700, true, filesys.Location{Path: a.scratch})
		_ = os.RemoveAll(a.scratch)
	}
}

// addGeneratedFile schedules a file for setUp to write into the scratch folder, and returns its path.
func (a *action) addGeneratedFile(name string, content []byte) string {
	path := filepath.Join(a.scratch, name)
	a.generated[path] = content
	return path
}

// describeFailure adds Oozie's error code to a program's failure. exception is what the main class threw, or "".
func (a *action) describeFailure(err error, exception string) error {
	code := a.failureCode()
	switch exit, ran := errors.AsType[*exec.ExitError](err); {
	case !ran || a.Body.Name == "ssh" || a.Body.Name == "git":
	case a.Body.Name == "shell":
		code = "1"
	case exit.ExitCode() == 1 && exception != "":
		err = fmt.Errorf("%w: %s", err, exception)
	case exit.ExitCode() == 255:
		code = "JA019"
	case exit.ExitCode() < 0:
		code = "JA017"
	default:
		code = job.ErrorCode(strconv.Itoa(exit.ExitCode()))
	}
	return withCode(code, a.Body.Name, err)
}
