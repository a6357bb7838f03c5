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
	"syscall"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// searchTimeout limits how long a step may spend finding or killing YARN applications after its client has exited.
const searchTimeout = 2 * time.Minute

// toolOutputsFile is a tool's $TIDEWAY_OUTPUT. It is not the step's own, which the step rewrites while the tool runs.
const toolOutputsFile = "outputs"

// RunTool runs a tool to its end. The caller must add the outputs to its own, even if there is an error.
//
// If the task follows its job (see tool.Relation.External), the job is tagged. When the outputs then name an
// application, a nil error only means that the poll will find the result. An error is the task's result, and wraps the
// client's exec.ExitError if the client failed.
func RunTool(ctx context.Context, in tool.Invocation, l Launch) (dag.Values, error) {
	path, err := filesys.FindProgram(in.Program)
	if err == nil {
		in, err = l.complete(ctx, path, in)
	}
	if err != nil {
		return dag.Values{}, err
	}
	// The tool's private files go beside the outputs' file: only this attempt can read that folder, and the worker
	// removes it even after a kill.
	parent, _ := filepath.Split(os.Getenv(outputVariable))
	private, err := os.MkdirTemp(parent, "tideway-tool-")
	if err != nil {
		return dag.Values{}, err
	}
	defer os.RemoveAll(private)

	w := &clientWatcher{launch: l}
	for {
		err = l.runClient(ctx, path, in, w, private)
		amended, reason := w.Amend(in)
		if err == nil || ctx.Err() != nil || reason == "" {
			break
		}
		l.logf("tideway: %s", reason)
		in = amended
	}
	if ctx.Err() != nil {
		return w.outputs(true), context.Cause(ctx)
	}
	if _, ran := errors.AsType[*exec.ExitError](err); ran || err == nil {
		err = l.resultAfterClient(ctx, in, w, err)
	}
	// The client may have failed because the step is being stopped, before the step has noticed. Its job then counts as
	// unfinished, so that a cancel can find it.
	outputs := w.outputs(err != nil && !w.Driver.State.Ended())
	w.save(outputs)
	written, malformed := readToolOutputs(filepath.Join(private, toolOutputsFile))
	if malformed != nil && err == nil && len(w.Applications) == 0 {
		return outputs, malformed
	} else if malformed != nil {
		l.logf("tideway: %v", malformed)
	}
	return WithToolOutputs(written, outputs), err
}

func readToolOutputs(path string) (dag.Values, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("$%s cannot be read: %w", outputVariable, err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxOutputBytes+1))
	if err == nil && len(content) > maxOutputBytes {
		err = fmt.Errorf("holds more than %d MiB: keep large data in a file or table, and pass on its name", maxOutputBytes/stepio.Mebibyte)
	}
	encoded, malformed := dag.ParseOutputs(string(content))
	if err := cmp.Or(err, malformed); err != nil {
		return nil, fmt.Errorf("$%s %w", outputVariable, err)
	}
	return dag.DecodeValues(encoded)
}

// WithToolOutputs merges the outputs that a job wrote itself (own) with those of RunTool (ofTool). If the task polls
// its job, the keys that the poll relies on, such as the application's id, are removed from own.
func WithToolOutputs(own, ofTool dag.Values) dag.Values {
	joined := dag.Values{}
	maps.Copy(joined, own)
	if submitKey() != "" {
		for _, reserved := range []string{tool.ApplicationOutput, ApplicationsOutput, driverOutput, masterOutput, accessOutput} {
			delete(joined, reserved)
		}
	}
	maps.Copy(joined, ofTool)
	return joined
}

func submitKey() string { return os.Getenv("TIDEWAY_SUBMIT_KEY") }

// resultAfterClient returns the error of RunTool once the client has ended. failure is the client's error, or nil.
// tool.Relation says whose result counts.
func (l Launch) resultAfterClient(ctx context.Context, in tool.Invocation, w *clientWatcher, failure error) error {
	switch {
	case w.Relation == tool.Deployed:
		return l.driverResult(ctx, w, failure)
	case submitKey() == "":
		// The task does not follow its job, so no poll will come.
		return failure
	case failure != nil && (w.Relation == tool.Driven || w.Relation == tool.Undecided):
		ctx, cancel := context.WithTimeout(ctx, searchTimeout)
		defer cancel()
		if err := l.killApplications(ctx, w.Applications); err != nil && len(w.Applications) > 0 {
			l.logf("tideway: an application may still be running: %v", err)
		}
		return failure
	case w.Relation == tool.Submitted || w.Relation == tool.Undecided:
		return l.leaveToPoll(ctx, in, w, failure)
	case w.Relation == tool.Driven && in.Program == tool.HadoopProgram:
		// Unlike other Driven clients, a program in a jar may end without waiting for its job.
		return l.leaveToPoll(ctx, in, w, failure)
	default:
		return failure
	}
}

// leaveToPoll returns nil if the client has started an application, whose result the poll will then get from YARN. If
// the client has started none, its own result counts.
func (l Launch) leaveToPoll(ctx context.Context, in tool.Invocation, w *clientWatcher, failure error) error {
	if len(w.Applications) == 0 {
		// A client that logs only warnings does not name its application, so YARN is asked for the attempt's tag.
		ctx, cancel := context.WithTimeout(ctx, searchTimeout)
		defer cancel()
		found, err := l.taggedApplications(ctx, everyState)
		_, hasNoYARN := errors.AsType[filesys.MissingProgramError](err)
		jobMayRun := failure == nil && in.Detaches || wasKilled(failure)
		if err != nil && !hasNoYARN && jobMayRun {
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

// wasKilled reports whether a signal ended a program, or the JVM that it started as a shell script.
func wasKilled(err error) bool {
	exit, ran := errors.AsType[*exec.ExitError](err)
	return ran && (exit.ExitCode() < 0 || exit.ExitCode() > 128 && exit.ExitCode() <= 128+int(syscall.SIGTERM))
}

// unsettledError is the error of a submit that cannot tell whether it has started a job.
type unsettledError struct{ error }

// IsUnsettled reports whether an error of RunTool leaves the result to a poll. The step must return such an error.
func IsUnsettled(err error) bool {
	_, unsettled := errors.AsType[unsettledError](err)
	return unsettled
}
