package worker

import (
	"context"
	"errors"
	"time"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// shortestCheck is the least time that a sensor's check is given, however near its timeout is.
const shortestCheck = 5 * time.Second

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return "timed out after " + timetable.FormatDuration(time.Duration(e))
}

// withTimeout returns a context for the task's commands that ends after the time left, if the task has a timeout.
func (a *attempt) withTimeout(left time.Duration) (context.Context, context.CancelFunc) {
	if a.task.Timeout == 0 {
		return context.WithCancel(a.wanted)
	}
	return context.WithTimeoutCause(a.wanted, left, timeoutError(a.task.Timeout))
}

// runOnce runs an ordinary task.
func (a *attempt) runOnce() claim.Result {
	ctx, cancel := a.withTimeout(a.task.Timeout)
	defer cancel()
	return a.resultOf(a.executeAll(ctx))
}

// check runs a sensor's commands once. The attempt keeps waiting unless they succeed, or fail in a permanent way.
func (a *attempt) check() claim.Result {
	deadline := a.StartedAt.Add(a.task.Timeout)
	ctx, cancel := a.withTimeout(max(time.Until(deadline), shortestCheck))
	defer cancel()
	end, err := a.executeAll(ctx)
	if err == nil && end.ClosedPipe {
		// In `list | grep -q name`, grep closes the pipe because it has found the name. That must not count as "not yet".
		a.allowClosedPipes = true
		end, err = a.executeAll(ctx)
	}
	// The outputs so far are state that the previous check left for this one. They are not results, so they are
	// dropped.
	a.Outputs = ""
	_, timedOut := errors.AsType[timeoutError](err)
	switch {
	case timedOut:
		return a.result(models.AttemptWaiting, models.Causef("its check did not end in time"))
	case err == nil && end.step.State == step.NotYet:
		// The outputs are state for the next check. If they cannot be read, that check starts without them.
		_ = a.collectOutputs()
		result, recheck := a.result(models.AttemptWaiting, end.cause("")), end.step.RecheckIn
		// An early recheck must fall before the timeout. A due check always runs, so the wait would otherwise never
		// end.
		if recheck > 0 && recheck < a.task.Wait.Every && (a.task.Timeout == 0 || recheck < time.Until(deadline)) {
			result.Due, result.DueIn = true, recheck
		}
		return result
	case err != nil || end.State != models.AttemptFailed || end.builtIn || end.Broken:
		return a.resultOf(end, err)
	default:
		return a.result(models.AttemptWaiting, end.cause("its check ended with "))
	}
}

// executeAll runs the task's commands until one does not succeed.
func (a *attempt) executeAll(ctx context.Context) (end outcome, err error) {
	for i := range a.task.Commands {
		if end, err = a.execute(ctx, &a.task.Commands[i]); err != nil || !end.Succeeded() || end.LeftWork {
			break
		}
	}
	return end, err
}

// resultOf ends an attempt by the outcome of its last command. The outputs are kept whatever that outcome is.
func (a *attempt) resultOf(end outcome, err error) claim.Result {
	malformed := a.collectOutputs()
	if err != nil {
		return a.resultOfError(err)
	}
	result := a.result(end.State, end.cause(""))
	result.ExitCode = end.Code
	switch {
	case end.LeftWork:
		result.State = models.AttemptFailed
	case end.step.Fatal:
		result.Fatal, result.ExitCode = true, nil
	case end.Succeeded() && malformed != nil:
		result.State, result.Cause = models.AttemptFailed, models.CauseOf(malformed)
	case end.Succeeded():
		result.Cause = nil
	}
	return result
}
