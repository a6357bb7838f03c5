package step

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/models"
)

// State says how a step ended.
type State string

const (
	Succeeded State = "succeeded"
	Failed    State = "failed"
	// NotYet is the state of a sensor's check that has not found what it waits for.
	NotYet State = "not_yet"
	// Unsettled means that a step which submits an external job cannot tell whether the job has started.
	Unsettled State = "unsettled"
)

// Result is what a step tells the worker, as JSON in a file that it writes last of all. The worker does not read the
// step's log. The step's outputs go to $TIDEWAY_OUTPUT, as those of any task do, since the worker must be able to
// store a job's id while the step still runs.
//
// The step's exit status is 0 if it has succeeded and otherwise 1, and the worker believes only a result that agrees
// with the status. So a step that is killed or crashes has failed, whatever a tool has left in the file.
type Result struct {
	State State `json:"state"`
	// Reason says why the step did not succeed, and Excerpt is Reason without its data. They are not a models.Cause,
	// since a task can write the file and must not be able to forge a cause's other fields.
	Reason  string `json:"reason,omitempty"`
	Excerpt string `json:"excerpt,omitempty"`
	// Fatal is set on a failure that is not retried, and fails the run at once.
	Fatal bool `json:"fatal,omitempty"`
	// ExitCode is shown to people. It is the status of the program that made the step fail, or 1 if there was none.
	ExitCode int `json:"exit_code,omitempty"`
	// RecheckIn is how soon a check that is NotYet could pass, or 0 if the check cannot tell.
	RecheckIn time.Duration `json:"recheck_in,omitempty"`
	// Job is the state of the external job, if the step was a poll.
	Job dag.JobAnswer `json:"job,omitzero"`
}

// ExitStatus returns the status with which the step's process ends.
func (r Result) ExitStatus() int {
	if r.State == Succeeded {
		return 0
	}
	return 1
}

func (r Result) because(err error) Result {
	cause := models.CauseOf(err).Masked(oneLine)
	r.Reason, r.Excerpt = cause.String(), cause.Redacted()
	return r
}

// failure returns the result of a step that has ended with err.
func failure(err error) Result {
	result := Result{State: Failed, Fatal: dag.IsFatal(err), ExitCode: 1}.because(err)
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() > 0 {
		result.ExitCode = exit.ExitCode()
	}
	if IsUnsettled(err) {
		result.State = Unsettled
	}
	return result
}

const maxOutputBytes = 16 * stepio.Mebibyte

// writeOutputs leaves out the largest outputs until the rest fit. The step's work is done by then, and must not count
// as failed because its outputs are large.
func (j *job) writeOutputs(path string) error {
	if len(j.outputs) == 0 || path == "" {
		return nil
	}
	sizes, total := map[string]int{}, 0
	for key, value := range j.outputs {
		sizes[key] = stepio.EncodedSize(dag.Values{key: value})
		total += sizes[key]
	}
	for _, key := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) }) {
		if total <= maxOutputBytes {
			break
		}
		j.logf("the output %q is left out: outputs hold at most %d MiB", key, maxOutputBytes/stepio.Mebibyte)
		total -= sizes[key]
		delete(j.outputs, key)
	}
	text, err := dag.EncodeOutputs(j.outputs)
	if err == nil {
		err = os.WriteFile(path, []byte(text), 0o600)
	}
	if err != nil {
		return fmt.Errorf("write the outputs: %w", err)
	}
	return nil
}
