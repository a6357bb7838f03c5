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

// searchTimeout bounds what a submit asks of YARN after its client has ended.
const searchTimeout = 2 * time.Minute

// ownOutputsFile is the $TIDEWAY_OUTPUT of a tool. It is not the step's, which is rewritten while the tool runs.
const ownOutputsFile = "outputs"

// RunTool runs a tool to its end. A step returns the outputs among its own, with an error too.
//
// In a task with FollowYARN the job is tagged, and no error means only that the result is now YARN's if the outputs
// name an application. An error is the task's result, and wraps the client's exec.ExitError if that is why.
func RunTool(ctx context.Context, in tool.Invocation, l Launch) (dag.Values, error) {
	path, err := filesys.FindProgram(in.Program)
	if err == nil {
		err = l.prepare(ctx, path, &in)
	}
	if err != nil {
		return dag.Values{}, err
	}
	// Only this attempt can read the folder of its outputs, and the worker removes it even after a kill.
	parent, _ := filepath.Split(os.Getenv(outputVariable))
	private, err := os.MkdirTemp(parent, "tideway-tool-")
	if err != nil {
		return dag.Values{}, err
	}
	defer os.RemoveAll(private)

	w := &watch{launch: l}
	err = l.runClient(ctx, path, in, w, private)
	for err != nil && ctx.Err() == nil {
		amended, reason := w.Amend(in)
		if reason == "" {
			break
		}
		l.logf("tideway: %s", reason)
		in = amended
		err = l.runClient(ctx, path, in, w, private)
	}
	if ctx.Err() != nil {
		return w.outputs(true), context.Cause(ctx)
	}
	if _, ran := errors.AsType[*exec.ExitError](err); ran || err == nil {
		err = l.settle(ctx, in, w, err)
	}
	// A client may have failed because the step is being stopped, and the step be yet to learn of that.
	outputs := w.outputs(err != nil && !w.Driver.State.Ended())
	w.save(outputs)
	written, malformed := readOwnOutputs(filepath.Join(private, ownOutputsFile))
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
		err = fmt.Errorf("holds more than %d MiB: keep large data in a file or table, and pass on its name", maxOutputBytes/stepio.Mebibyte)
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
		for _, reserved := range []string{ApplicationOutput, ApplicationsOutput, driverOutput, masterOutput, accessOutput} {
			delete(joined, reserved)
		}
	}
	maps.Copy(joined, ofTool)
	return joined
}

func submitKey() string { return os.Getenv("TIDEWAY_SUBMIT_KEY") }

// settle says what the end of a client, with that failure or none, means for its task.
func (l Launch) settle(ctx context.Context, in tool.Invocation, w *watch, failure error) error {
	if w.Relation == tool.Deployed {
		return l.settleDriver(ctx, w, failure)
	}
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	// A program in a jar need not wait for its job.
	mayHaveSubmitted := w.Relation == tool.Submitted || w.Relation == tool.Undecided || w.Relation == tool.Driven && in.Program == tool.HadoopProgram
	switch {
	case submitKey() == "":
		return failure
	case (w.Relation == tool.Driven || w.Relation == tool.Undecided) && failure != nil:
		if err := l.killApplications(ctx, w.Applications); err != nil && len(w.Applications) > 0 {
			l.logf("tideway: an application may still be running: %v", err)
		}
		return failure
	case !mayHaveSubmitted:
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
