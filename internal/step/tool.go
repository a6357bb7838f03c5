package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// searchTimeout bounds what a submit asks of YARN after its client has ended.
const searchTimeout = 2 * time.Minute

// RunTool runs a tool to its end. A step returns the outputs among its own, with an error too.
//
// In a task with FollowYARN the job is tagged, and no error means only that the result is now YARN's if the outputs
// name an application. An error is the task's result, and wraps the client's exec.ExitError if that is why.
func RunTool(ctx context.Context, in tool.Invocation, l Launch) (dag.Values, error) {
	in = in.Tagged(submitKey())
	path, err := filesys.FindProgram(in.Program)
	if err == nil {
		err = l.prepare(ctx, &in)
	}
	if err != nil {
		return dag.Values{}, err
	}
	// The program gets a file of its own, since the step's is rewritten while it runs.
	own, err := os.CreateTemp("", "tideway-outputs-")
	if err != nil {
		return dag.Values{}, err
	}
	defer os.Remove(own.Name())
	defer own.Close()
	if !l.Quiet {
		l.logf("tideway: running %s", tool.Quote(in.Shown()...))
	}
	w := newWatch(in.Relation, l)
	err = l.runClient(path, in, w, own.Name())
	if ctx.Err() != nil {
		return w.outputs(true), context.Cause(ctx)
	}
	if _, ran := errors.AsType[*exec.ExitError](err); (ran || err == nil) && submitKey() != "" {
		ctx, cancel := context.WithTimeout(ctx, searchTimeout)
		defer cancel()
		err = l.settle(ctx, in, w, err)
	}
	// A client may have failed because the step is being stopped, and the step be yet to learn of that.
	outputs := w.outputs(err != nil)
	w.save(outputs)
	written, malformed := readOwnOutputs(own.Name())
	if malformed != nil && err == nil && len(w.Applications) == 0 {
		return outputs, malformed
	} else if malformed != nil {
		l.logf("tideway: %v", malformed)
	}
	return WithToolOutputs(written, outputs), err
}

func readOwnOutputs(path string) (dag.Values, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("$%s cannot be read: %w", outputVariable, err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxOutputBytes+1))
	if err == nil && len(content) > maxOutputBytes {
		err = fmt.Errorf("holds more than %d MiB: keep large data in a file or table, and pass on its name", maxOutputBytes/mebibyte)
	}
	encoded, malformed := dag.ParseOutputs(string(content))
	if err := cmp.Or(err, malformed); err != nil {
		return nil, fmt.Errorf("$%s %w", outputVariable, err)
	}
	return dag.DecodeValues(encoded)
}

// WithToolOutputs joins the outputs that a job gave itself to those of RunTool. The job's cannot pass for those by
// which it is followed.
func WithToolOutputs(own, ofTool dag.Values) dag.Values {
	joined := dag.Values{}
	maps.Copy(joined, own)
	if submitKey() != "" {
		for _, reserved := range []string{ApplicationOutput, ApplicationsOutput, driverOutput} {
			delete(joined, reserved)
		}
	}
	maps.Copy(joined, ofTool)
	return joined
}

func submitKey() string { return os.Getenv("TIDEWAY_SUBMIT_KEY") }

func (l Launch) prepare(ctx context.Context, in *tool.Invocation) error {
	if in.Hadoop != tool.WithoutHadoop {
		output, err := l.ask(ctx, tool.HadoopProgram, "classpath")
		if _, missing := errors.AsType[filesys.MissingProgramError](err); err != nil && (!missing || in.Hadoop == tool.WithHadoop) {
			return err
		}
		// Warnings may come first.
		if output = strings.TrimSpace(output); output != "" {
			in.Args = slices.Clone(in.Args)
			in.Args[in.ClasspathAt] += ":" + output[strings.LastIndexByte(output, '\n')+1:]
		}
	}
	if in.JobConf == nil {
		return nil
	}
	return os.WriteFile(filepath.Join(l.Dir, tool.JobFile), in.JobConf.XML(), 0o600)
}

// runClient takes no context, since the worker signals the step's whole process group.
func (l Launch) runClient(path string, in tool.Invocation, w *watch, outputFile string) error {
	var passwords secret.Masker
	passwords.AddVerbatim(in.Passwords...)
	stdout := passwords.Writer(w.stream())
	stderr := stdout
	cmd := exec.Command(path, in.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = l.Dir, l.environment(in.Env), stdout, stderr, cleanUpTimeout
	cmd.Env = append(cmd.Env, outputVariable+"="+outputFile)
	if l.Stdout != nil {
		stderr = passwords.Writer(w.stream())
		cmd.Stdout, cmd.Stderr = io.MultiWriter(stdout, l.Stdout), stderr
	}
	err := cmd.Run()
	_, _ = stdout.Flush(), stderr.Flush() // A stream does not fail.
	w.finish()
	switch _, ran := errors.AsType[*exec.ExitError](err); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ran:
		return fmt.Errorf("%s ended with %w", filepath.Base(string(in.Program)), err)
	default:
		return fmt.Errorf("run %s: %w", in.Program, err)
	}
}

// settle says what the end of a client, with that failure or none, means for its task.
func (l Launch) settle(ctx context.Context, in tool.Invocation, w *watch, failure error) error {
	switch {
	case w.Relation == tool.Driven && failure != nil:
		if err := l.killApplications(ctx, w.Applications); err != nil && len(w.Applications) > 0 {
			l.logf("tideway: an application may still be running: %v", err)
		}
		return failure
	case w.Relation != tool.Submitted:
		return failure
	case len(w.Applications) == 0:
		// A client that logs only warnings does not name its application.
		found, err := l.tagged(ctx, everyState)
		_, missing := errors.AsType[filesys.MissingProgramError](err)
		if err != nil && !missing && (failure == nil && in.Detaches || wasKilled(failure)) {
			return unsettledError{fmt.Errorf("%s named no application, and YARN cannot be asked for one: %w", in.Program, err)}
		}
		if w.Applications = found; len(found) == 0 {
			return failure
		}
	}
	if failure != nil {
		l.logf("tideway: %v, but the result is YARN's", failure)
	}
	return nil
}

// wasKilled includes the status by which a shell script says that its JVM was.
func wasKilled(err error) bool {
	exit, ran := errors.AsType[*exec.ExitError](err)
	return ran && (exit.ExitCode() < 0 || exit.ExitCode() > 128 && exit.ExitCode() <= 128+int(syscall.SIGTERM))
}

// unsettledError ends a submit that cannot tell whether it has started a job.
type unsettledError struct{ error }

// IsUnsettled reports whether an error of RunTool leaves the result to a poll. The step must return it.
func IsUnsettled(err error) bool {
	_, unsettled := errors.AsType[unsettledError](err)
	return unsettled
}
