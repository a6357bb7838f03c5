package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// jobCommandTimeout bounds one poll or cancel.
	jobCommandTimeout = 5 * time.Minute
	// outputPoll is how soon a job's id is stored while submit still runs.
	outputPoll = 100 * time.Millisecond
)

// submitKey names an attempt's job. It follows from the attempt's row, and so is committed before submit starts.
func (a *attempt) submitKey() string { return "tideway-" + a.clusterKey(a.AttemptKey) }

// clusterKey names a task or an attempt to other systems, where it must differ from those of any other installation.
func (w *worker) clusterKey(key fmt.Stringer) string {
	return string(models.HashOf(fmt.Appendf(nil, "%s %s", w.home.cluster, key))[:32])
}

// submit starts an external job. It is the only phase that does, and an attempt never returns to it.
func (a *attempt) submit() store.Result {
	callback := newToken()
	url, err := fetch(a.hold.wanted, a.worker, func(ctx context.Context) (string, error) {
		return a.Store.Attempts.ExpectCallback(ctx, a.AttemptKey, a.Token, models.HashOf([]byte(callback)))
	})
	if err != nil {
		return a.resultOfError(err)
	}
	if url != "" {
		a.space.extraEnv = []string{"TIDEWAY_CALLBACK_URL=" + url + string(callback)}
	}
	stopSaving := a.saveOutputsAsTheyAppear()
	end, err := a.executeAll(a.hold.wanted)
	stopSaving()
	malformed := a.collectOutputs()

	if request, asked := errors.AsType[stopRequestError](err); asked && end.started {
		return a.cancelJob(request)
	}
	polling := store.Result{State: models.AttemptWaiting, Phase: models.PhasePoll, Due: true, Outputs: a.Outputs}
	switch {
	case err != nil && (!end.started || cutOff(err)) || !end.builtIn && end.code == dag.SkipExitCode || end.step.Fatal:
		return a.resultOf(end, err)
	case end.cutWorkOff():
		// What was killed may have been the job, or on its way to start one.
		return store.Result{State: models.AttemptFailed, Phase: a.Phase, Final: true, Reason: end.String(), Outputs: a.Outputs}
	case malformed != nil && end.code == 0:
		return store.Result{State: models.AttemptFailed, Phase: a.Phase, Final: true, Reason: "outcome unknown: " + malformed.Error()}
	case a.task.External.JobKey != "" && err == nil && a.endsWithSubmit(end):
		return a.resultOf(end, nil)
	case end.code == 0 || a.Outputs != "":
		// Once there is a job to ask about, how submit ended says nothing.
		return polling
	case end.killed() || end.unsettled() || malformed != nil:
		polling.Phase = models.PhaseFind
		return polling
	default:
		return a.resultOf(end, err)
	}
}

// endsWithSubmit reports whether a submit that may do the work itself has left nothing to poll for.
func (a *attempt) endsWithSubmit(end exit) bool {
	outputs, _ := dag.OpenValues(a.vault(), a.Outputs) // The worker has just sealed them.
	return end.signal == 0 && !end.unsettled() && (end.code != 0 || outputs[a.task.External.JobKey] == nil)
}

func (a *attempt) saveOutputsAsTheyAppear() (stop func()) {
	ctx, cancel := context.WithCancel(a.hold.allowed)
	var saver sync.WaitGroup
	saver.Go(func() {
		for saved := models.JSON(""); sleep.For(ctx, outputPoll); {
			if outputs, err := a.readOutputs(); err == nil && outputs != saved && a.Store.Attempts.SaveOutputs(ctx, a.AttemptKey, a.Token, outputs) == nil {
				saved = outputs
			}
		}
	})
	return func() {
		cancel()
		saver.Wait()
	}
}

// poll asks after the job once.
func (a *attempt) poll() store.Result {
	a.recallSecrets()
	ctx, cancel := context.WithTimeoutCause(a.hold.wanted, jobCommandTimeout, timeoutError(jobCommandTimeout))
	defer cancel()
	end, err := a.execute(ctx, &a.task.External.Poll)
	// A fault in what a poll writes is no reason to give up a job that still runs.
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

	result := store.Result{State: models.AttemptWaiting, Phase: models.PhasePoll, Outputs: a.Outputs}
	answer := end.step.Job
	if answer.State == "" {
		answer = dag.FindJobAnswer(end.lastOutput)
	}
	switch {
	case err != nil:
		result.Reason = "its poll " + err.Error()
	case end.code != 0:
		result.Reason = "its poll ended with " + end.String()
	case answer.State == "":
		result.Reason = fmt.Sprintf("its poll printed %.100q, and not running, success or failed", lastLine(end.lastOutput))
	case answer.State == dag.JobSucceeded && malformed != nil:
		// A retry would run the job again.
		result.State, result.Final, result.Reason = models.AttemptFailed, true, "the job succeeded, but "+malformed.Error()
		return result
	case answer.State == dag.JobSucceeded:
		result.State = models.AttemptSuccess
		return result
	case answer.State == dag.JobFailed:
		result.State, result.Reason = models.AttemptFailed, cmp.Or(answer.Reason, "the job failed")
		return result
	case answer.State == dag.JobUnknown:
		result.State, result.Final, result.Reason = models.AttemptFailed, true, "outcome unknown: "+answer.Reason
		return result
	case answer.State == dag.JobLost:
		result.State, result.Reason = models.AttemptLost, answer.Reason
		return result
	default:
		return result
	}
	if a.Phase == models.PhaseFind {
		result.State, result.Final = models.AttemptFailed, true
		result.Reason = fmt.Sprintf("outcome unknown: submit was cut off, and the job with key %s was not found: %s", a.submitKey(), result.Reason)
	} else {
		a.log.note(result.Reason)
	}
	return result
}

// recallSecrets has those masked that submit has read, since a poll or a cancel may print what the job was given.
func (a *attempt) recallSecrets() {
	scope, err := a.scope(a.hold.allowed)
	for i := 0; i < len(a.task.Commands) && err == nil; i++ {
		_, err = a.Languages.Command(&a.task.Commands[i], scope)
	}
}

// cancelJob ends an attempt whose job may be running. Unless that is known to be cancelled, there is no retry.
func (a *attempt) cancelJob(request stopRequestError) store.Result {
	result := store.Result{State: models.AttemptCancelled, Phase: a.Phase, Reason: string(request), Outputs: a.Outputs, Final: true}
	command := a.task.External.Cancel
	if command == nil {
		result.Reason += "; the task has no cancel command, so its job may still be running"
		return result
	}
	ctx, cancel := context.WithTimeoutCause(a.hold.allowed, jobCommandTimeout, timeoutError(jobCommandTimeout))
	defer cancel()
	switch end, err := a.execute(ctx, command); {
	case cutOff(err):
		return a.resultOfError(err)
	case err != nil:
		result.Reason += "; its job may still be running, as cancel failed: " + err.Error()
	case end.code != 0:
		result.Reason += "; its job may still be running, as cancel ended with " + end.String()
	default:
		result.Final = false
	}
	return result
}
