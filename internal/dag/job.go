package dag

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/models"
)

// JobState is the state of an external job, as its poll command reports it.
type JobState string

// Only the poll of a built-in step can give JobUnknown and JobLost.
const (
	JobRunning   JobState = "running"
	JobSucceeded JobState = "success"
	JobFailed    JobState = "failed"
	// JobUnknown fails the task with no retry, since the job may have done its work.
	JobUnknown JobState = "unknown"
	// JobLost says that the submit command was interrupted while it did the work itself. The attempt counts as lost.
	JobLost JobState = "lost"
)

// JobAnswer is the result of polling an external job. A script prints it as a line, and a built-in step returns it.
type JobAnswer struct {
	State  JobState
	Reason string
	// Diagnostics is the job's own error text, which may hold private data.
	Diagnostics string
}

func (a JobAnswer) String() string { return models.Causef("%s", a.State).Because(a.Cause()).String() }

// Cause returns why the job did not succeed, or nil if the answer does not say.
func (a JobAnswer) Cause() *models.Cause {
	if a.Reason == "" {
		return nil
	}
	return models.Quote(a.Reason).Because(models.Data(a.Diagnostics).Cause())
}

// FindJobAnswer returns the last line of a poll's output that is an answer, since warnings may be mixed in. If no line
// is an answer, the State is empty.
func FindJobAnswer(output string) JobAnswer {
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		word, reason, explained := strings.Cut(strings.TrimSpace(line), ": ")
		// A line with a reason must be in lower case, since clients begin their own error messages with "FAILED: ".
		if !explained {
			word = strings.ToLower(word)
		}
		state := JobState(word)
		if state == JobFailed || !explained && (state == JobRunning || state == JobSucceeded) {
			return JobAnswer{State: state, Reason: reason}
		}
	}
	return JobAnswer{}
}
