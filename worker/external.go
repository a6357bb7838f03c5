package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// jobCommandTimeout bounds one poll or cancel.
	jobCommandTimeout = 5 * time.Minute
	// outputPoll is how often the output file is checked for the job's id while the submit command runs.
	outputPoll = 100 * time.Millisecond
)

// submitKey names an attempt's external job. It derives from the attempt's key, so any worker can find the job later.
func (a *attempt) submitKey() string { return "tideway-" + a.jobKey(a.AttemptKey) }

// jobKey returns a name for a task or an attempt to use in other systems. A copy or a restored backup of the database
// has the same cluster id and gives out the same run keys again, so the name also depends on when the run was created.
func (a *attempt) jobKey(key fmt.Stringer) string {
	text := fmt.Appendf(nil, "%s %s", a.home.cluster, key)
	if !a.Run.UntimedJobKeys {
		text = fmt.Appendf(text, " %d", a.Run.CreatedAt.UnixMicro())
	}
	return string(models.HashOf(text)[:32])
}

// submit starts an external job. No other phase starts one, and an attempt never returns to this phase.
func (a *attempt) submit() claim.Result {
	callback := newToken()
	url, err := fetch(a.wanted, a.worker, func(ctx context.Context) (string, error) {
		return a.DB.Attempts.ExpectCallback(ctx, a.AttemptKey, a.token, models.HashOf([]byte(callback)))
	})
	if err != nil {
		return a.resultOfError(err)
	}
	if url != "" {
		a.extraEnv = []string{"TIDEWAY_CALLBACK_URL=" + url + string(callback)}
	}
	stopSaving := a.saveOutputsAsTheyAppear()
	end, err := a.executeAll(a.wanted)
	stopSaving()
	malformed := a.collectOutputs()

	if request, asked := errors.AsType[stopRequestError](err); asked && end.Started() {
		return a.cancelJob(request)
	}
	if err != nil {
		// The submit could not start, or the worker was cut off. After a cut-off, a later claim searches for the job.
		return a.resultOfError(err)
	}
	return a.resultOfSubmit(end, malformed)
}

// resultOfSubmit turns the outcome of a submit command into a result. The order of the cases matters. A retry would
// submit again, so a failure may be retried only if nothing suggests that a job was started.
func (a *attempt) resultOfSubmit(end outcome, malformed error) claim.Result {
	next := claim.Result{State: models.AttemptWaiting, Phase: models.PhasePoll, Due: true, Outputs: a.Outputs}
	switch {
	case end.State == models.AttemptSkipped || end.step.Fatal:
		// The submit itself says that there is no job.
		return a.resultOf(end, nil)
	case end.LeftWork:
		// A process that was killed may have been the job, or about to start one.
		return a.finalFailure(end.cause(""))
	case errors.Is(malformed, errOutputsInDoubt):
		// There may be a job, and what was written of its id cannot be trusted.
		next.Phase = models.PhaseFind
		return next
	case end.Succeeded() && malformed != nil:
		// There is a job, but its id cannot be read.
		return a.finalFailure(models.Causef("outcome unknown").Because(models.CauseOf(malformed)))
	case a.endsWithSubmit(end):
		return a.resultOf(end, nil)
	case end.Succeeded() || a.Outputs != "":
		// There is a job to poll, even if the submit failed after it wrote the job's id.
		return next
	case end.Killed || end.step.State == step.Unsettled || malformed != nil:
		// There may be a job, which only its submit key can find.
		next.Phase = models.PhaseFind
		return next
	default:
		return a.resultOf(end, nil)
	}
}

// finalFailure is a failure that is not retried, since a retry could run the job a second time.
func (a *attempt) finalFailure(cause *models.Cause) claim.Result {
	result := a.result(models.AttemptFailed, cause)
	result.Final = true
	return result
}

// endsWithSubmit reports whether a submit that may do the work itself (see JobKey) has left no job to poll.
func (a *attempt) endsWithSubmit(end outcome) bool {
	jobKey := a.task.External.JobKey
	outputs, _ := dag.OpenValues(a.sealer(), a.Outputs) // This worker has just sealed the outputs, so they open.
	return jobKey != "" && end.Code != nil && end.step.State != step.Unsettled && (!end.Succeeded() || outputs[jobKey] == nil)
}

// saveOutputsAsTheyAppear stores the job's id while submit still runs, so that the id outlasts a crash of the worker.
func (a *attempt) saveOutputsAsTheyAppear() (stop func()) {
	ctx, cancel := context.WithCancel(a.allowed)
	var saver sync.WaitGroup
	saver.Go(func() {
		for saved := models.JSON(""); sleep.For(ctx, outputPoll); {
			outputs, err := a.readOutputs()
			if err != nil || outputs == saved {
				continue
			}
			// Outputs that are refused are sent once more with the result, which then fails the attempt.
			if err := a.DB.Attempts.SaveOutputs(ctx, a.AttemptKey, a.token, outputs); err == nil || a.DB.Permanent(err) {
				saved = outputs
			}
		}
	})
	return func() {
		cancel()
		saver.Wait()
	}
}

// poll asks once what has become of the job.
func (a *attempt) poll() claim.Result {
	a.recallSecrets()
	ctx, cancel := context.WithTimeoutCause(a.wanted, jobCommandTimeout, timeoutError(jobCommandTimeout))
	defer cancel()
	end, err := a.execute(ctx, &a.task.External.Poll)
	// Malformed outputs of a poll are only logged here, since they are no reason to give up a job that still runs.
	malformed := a.collectOutputs()
	if malformed != nil {
		a.log.note(malformed.Error())
	}
	if request, asked := errors.AsType[stopRequestError](err); asked {
		return a.cancelJob(request)
	}
	if _, timedOut := errors.AsType[timeoutError](err); err != nil && !timedOut {
		return a.resultOfError(err)
	}

	answer := end.step.Job
	if !end.builtIn {
		answer = dag.FindJobAnswer(end.lastOutput)
	}
	switch {
	case err != nil:
		return a.unanswered(models.Causef("its poll %v", err))
	case !end.Succeeded():
		return a.unanswered(end.cause("its poll ended with "))
	case answer.State == "":
		return a.unanswered(models.Quotef("its poll printed %.100q, and not running, success or failed", lastLine(end.lastOutput)))
	}
	// The poll has answered, so the job exists, and an attempt in PhaseFind can go on with ordinary polls.
	a.Phase = models.PhasePoll
	switch {
	case answer.State == dag.JobSucceeded && errors.Is(malformed, errOutputsInDoubt):
		// The next poll writes the outputs again.
		return a.result(models.AttemptWaiting, models.CauseOf(malformed))
	case answer.State == dag.JobSucceeded && malformed != nil:
		return a.finalFailure(models.CauseOf(fmt.Errorf("the job succeeded, but %w", malformed)))
	case answer.State == dag.JobSucceeded:
		return a.result(models.AttemptSuccess, nil)
	case answer.State == dag.JobFailed:
		return a.result(models.AttemptFailed, cmp.Or(answer.Cause(), models.Causef("the job failed")))
	case answer.State == dag.JobUnknown:
		return a.finalFailure(models.Causef("outcome unknown").Because(answer.Cause()))
	case answer.State == dag.JobLost:
		return a.result(models.AttemptLost, answer.Cause())
	default:
		return a.result(models.AttemptWaiting, nil)
	}
}

// unanswered is the result of a poll that gave no answer. A job that is known to exist is polled again.
func (a *attempt) unanswered(cause *models.Cause) claim.Result {
	if a.Phase == models.PhaseFind && !a.hostIsAtFault() {
		a.Phase = models.PhasePoll
		return a.finalFailure(models.Causef("outcome unknown: submit was cut off, and the job with key %s was not found", a.submitKey()).Because(cause))
	}
	// Mask the cause, since it may quote a step's result file, which unlike the step's output has not been masked.
	a.log.note(a.mask.Message(cause.String()))
	return a.result(models.AttemptWaiting, cause)
}

// recallSecrets evaluates the submit commands again so that their secrets are masked, since a poll or a cancel may
// print what the job was given.
func (a *attempt) recallSecrets() {
	scope, err := a.scope(a.allowed)
	for i := 0; i < len(a.task.Commands) && err == nil; i++ {
		_, err = a.Languages.Command(&a.task.Commands[i], scope)
	}
}

// cancelJob ends an attempt whose job may be running. There is no retry unless the job is known to be cancelled.
func (a *attempt) cancelJob(request stopRequestError) claim.Result {
	result := claim.Result{State: models.AttemptCancelled, Phase: a.Phase, Cause: request.Cause, Outputs: a.Outputs, Final: true}
	command := a.task.External.Cancel
	if command == nil {
		result.Cause = result.Cause.And(models.Causef("the task has no cancel command, so its job may still be running"))
		return result
	}
	ctx, cancel := context.WithTimeoutCause(a.allowed, jobCommandTimeout, timeoutError(jobCommandTimeout))
	defer cancel()
	switch end, err := a.execute(ctx, command); {
	case cutOff(err):
		return a.resultOfError(err)
	case !end.Succeeded() && a.hostIsAtFault() && a.aside.Load() != nil:
		// The request to stop stands, so the next claim runs the cancel command again.
		result = a.result(models.AttemptWaiting, nil)
		_, result.Phase = a.Phase.AfterLoss(a.Outputs)
	case err != nil:
		result.Cause = result.Cause.And(models.Causef("its job may still be running, as cancel failed").Because(models.CauseOf(err)))
	case !end.Succeeded():
		result.Cause = result.Cause.And(end.cause("its job may still be running, as cancel ended with "))
	default:
		result.Final = false
	}
	return result
}
