package worker

import (
	"context"
	"errors"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// shortestCheck is the least time that a sensor's check is given, however near its timeout is.
const shortestCheck = 5 * time.Second

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return "timed out after " + timetable.FormatDuration(time.Duration(e))
}

// runOnce runs an ordinary task.
func (a *attempt) runOnce() store.Result {
	ctx := a.hold.wanted
	if timeout := a.task.Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, timeoutError(timeout))
		defer cancel()
	}
	return a.resultOf(a.executeAll(ctx))
}

// check runs a sensor's commands once. The attempt stays open unless they succeed.
func (a *attempt) check() store.Result {
	ctx := a.hold.wanted
	if timeout := a.task.Timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, max(time.Until(a.StartedAt.Add(timeout)), shortestCheck), timeoutError(timeout))
		defer cancel()
	}
	end, err := a.executeAll(ctx)
	if err == nil && end.code == brokenPipe {
		// In `list | grep -q name`, grep closes the pipe because it has found the name. That must not count as "not yet".
		a.allowClosedPipes = true
		end, err = a.executeAll(ctx)
	}
	// The outputs so far are notes from the previous check, which this one has used.
	a.Outputs = ""
	_, timedOut := errors.AsType[timeoutError](err)
	switch {
	case timedOut:
		return store.Result{State: models.AttemptWaiting, Phase: a.Phase, Reason: "its check did not end in time"}
	case err != nil || end.code == 0 || end.code == dag.SkipExitCode || end.builtIn && end.step.State != step.NotYet:
		return a.resultOf(end, err)
	case !end.builtIn && end.neverPasses():
		return a.resultOf(end, nil)
	case end.builtIn:
		return a.notYet(end)
	default:
		return store.Result{State: models.AttemptWaiting, Phase: a.Phase, Reason: "its check ended with " + end.String()}
	}
}

// notYet is the result of a built-in check that has not passed. It keeps what the check has left for the next one, and
// brings that forward if the check expects to pass sooner, as for a file that is settling.
func (a *attempt) notYet(end exit) store.Result {
	// If the outputs cannot be read, the next check starts anew after the usual pause.
	_ = a.collectOutputs()
	result := store.Result{State: models.AttemptWaiting, Phase: a.Phase, Reason: end.String(), Outputs: a.Outputs}
	recheck := end.step.RecheckIn
	// A check that is due is always made, so asking for one past the timeout would keep the wait from ending.
	inTime := a.task.Timeout == 0 || recheck < time.Until(a.StartedAt.Add(a.task.Timeout))
	if recheck > 0 && recheck < a.task.Wait.Every && inTime {
		result.Due, result.DueIn = true, recheck
	}
	return result
}

// executeAll runs the task's commands until one does not succeed.
func (a *attempt) executeAll(ctx context.Context) (end exit, err error) {
	for i := range a.task.Commands {
		command, execute := &a.task.Commands[i], a.execute
		if a.composesMail(command) {
			execute = a.executeAndSendMail
		}
		if end, err = execute(ctx, command); err != nil || end.code != 0 || end.cutWorkOff() {
			break
		}
	}
	return end, err
}

// resultOf ends an attempt by how its last command ended. Outputs are kept whatever that was.
func (a *attempt) resultOf(end exit, err error) store.Result {
	malformed := a.collectOutputs()
	if err != nil {
		return a.resultOfError(err)
	}
	result := store.Result{State: models.AttemptFailed, Phase: a.Phase, Reason: end.String(), Outputs: a.Outputs}
	if end.signal == 0 {
		result.ExitCode = &end.code
	}
	switch {
	case end.cutWorkOff():
	case !end.builtIn && end.code == dag.SkipExitCode:
		result.State = models.AttemptSkipped
	case end.step.Fatal:
		result.Fatal, result.ExitCode = true, nil
	case end.code == 0 && malformed != nil:
		result.Reason = malformed.Error()
	case end.code == 0:
		result.State, result.Reason = models.AttemptSuccess, ""
	}
	return result
}
