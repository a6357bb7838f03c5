package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/host"
	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/models"
)

// attempt does the work of one claim: a whole run of a task, the submit of an external job, or one check or poll.
type attempt struct {
	*worker
	*claim.Assignment
	*activeClaim
	task *dag.Task
	// log buffers the output. Its folder, log.dir, belongs to this claim alone, and also holds the claim's other files.
	log *spool
	// mask hides the worker's own secrets, and those that the claim's templates have read.
	mask  *secret.Masker
	space *runner.Workspace
	// dir holds the DAG's files, and is the working directory unless the task names another.
	dir string
	// extraEnv holds the callback URL of a submit.
	extraEnv []string
	// ran is set once any process of the claim may have run.
	ran              bool
	allowClosedPipes bool
	// refusalsBefore holds the host's counts from before the claim.
	refusalsBefore host.Refusals
}

// handle claims the attempt that a message names, carries it out and reports it. A stale message is dropped.
func (w *worker) handle(key models.AttemptKey) {
	if !w.awaitLease() {
		return
	}
	w.claims.awaitEarlier(key)
	// The lease may have run out during that wait.
	if !w.awaitLease() {
		return
	}
	active := w.claims.add(w.stopping, key)
	defer w.claims.remove(active)
	w.Metrics.Occupy(1)
	defer w.Metrics.Occupy(-1)

	row := w.row
	if w.draining() {
		// A draining worker claims only attempts that are bound to it. A late message may name one that no longer is.
		row.Queues = nil
	}
	// Claim is retried even after the lease has run out. A failed call may have succeeded in the database, and the
	// attempt would then belong to this worker and never run.
	assignment, err := fetch(w.reporting, w, func(ctx context.Context) (*claim.Assignment, error) {
		return w.DB.Attempts.Claim(ctx, key, &row, active.token)
	})
	if isRefused(err) {
		_ = w.failRefused(w.reporting, claim.Result{Attempt: key, Token: active.token}, "claim", err) // It logs its error.
	}
	if assignment == nil {
		return
	}
	active.granted.Store(true)
	if assignment.StopCause != nil {
		active.stop(stopRequestError{assignment.StopCause})
	}

	a := &attempt{worker: w, Assignment: assignment, activeClaim: active, mask: w.private.Clone(), refusalsBefore: *w.refusals.Load()}
	w.usedThreads.Store(true)
	a.log = newSpool(w, w.home.path("attempts", string(active.token)), key, assignment.LogEnd)
	claimedAt := time.Now()
	result := a.perform()
	if result.State == models.AttemptFailed && a.ran && !result.Final && !result.Fatal && !a.Phase.FollowsJob() {
		result.Cause = a.blame(result.Cause)
	}
	result.Attempt, result.Token, result.EndedAt, result.Cause = key, active.token, time.Now(), result.Cause.Masked(a.mask.Message)
	// Nothing that could block comes between the end of the work and this write.
	a.log.keep(&result)
	active.ended.Store(true)
	w.Metrics.Handled(&a.Attempt, claimedAt, result.State)
	a.logResult(&result)
	if a.space != nil && dag.IsSealed(result.Outputs) {
		// Remove the output file now: it holds a secret in plain text, and a database outage could delay the clean-up.
		_ = os.Remove(a.space.OutputFile)
	}
	w.report(w.reporting, a.log, &result)
}

func (a *attempt) perform() claim.Result {
	if shortage := a.presentShortage(routine); shortage != nil {
		a.stepAside(shortage)
		return a.handBack()
	}
	if err := a.prepare(); err != nil {
		return a.resultOfError(err)
	}
	switch a.Phase {
	case models.PhaseCheck:
		return a.check()
	case models.PhaseSubmit:
		return a.submit()
	case models.PhasePoll, models.PhaseFind:
		return a.poll()
	default:
		return a.runOnce()
	}
}

func (a *attempt) prepare() error {
	// The folder comes first, since it also keeps the result of an attempt that fails here.
	if err := os.Mkdir(a.log.dir, 0o700); err != nil {
		return a.directoryError(err)
	}
	if a.GraphError != nil {
		return a.GraphError
	}
	if a.task = a.Graph.Task(a.TaskID); a.task == nil {
		return fmt.Errorf("this version of the DAG has no task %s", a.TaskID)
	}
	if len(a.Projects) > 0 && !slices.Contains(a.Projects, a.Project) {
		return fmt.Errorf("worker %s runs no task of project %s: send the task to another queue", a.row.Name, a.Project)
	}
	// a.allowed outlasts a request to stop, so that an external job still gets a workspace for its cancel command.
	if a.Phase.FollowsJob() {
		return a.openWorkspace(a.allowed)
	}
	return a.openWorkspace(a.wanted)
}

// result returns a result that keeps the attempt's phase and its outputs so far.
func (a *attempt) result(state models.AttemptState, cause *models.Cause) claim.Result {
	return claim.Result{State: state, Phase: a.Phase, Cause: cause, Outputs: a.Outputs}
}

// resultOfError is the result of an attempt whose command could not start, or was not allowed to finish.
func (a *attempt) resultOfError(err error) claim.Result {
	result := a.result(models.AttemptFailed, models.CauseOf(err))
	result.Fatal = dag.IsFatal(err)
	request, asked := errors.AsType[stopRequestError](err)
	_, unrendered := errors.AsType[renderError](err)
	switch {
	case asked:
		result.State, result.Cause = models.AttemptCancelled, request.Cause
	case cutOff(err) && !a.ran && (a.Phase == models.PhaseRun || a.Phase == models.PhaseSubmit):
		// No process has run yet, so the attempt is queued again for any worker to take.
		return a.handBack()
	case cutOff(err):
		result.State, result.Phase = a.Phase.AfterLoss(a.Outputs)
		result.Due, result.Cause = true, models.Causef("worker %s %s", a.row.Name, err)
	case errors.Is(err, errDirectoryGone):
		result.Final = true
	case a.stepsAsideFor(err) && !a.ran:
		return a.handBack()
	case !a.ran && !a.Phase.FollowsJob() && mayBeRefusal(err):
		a.stepAside(homeFolder.shortage(err))
		result.Cause = models.Cause{Kind: models.CauseHostRefusal}.Because(result.Cause)
	case a.Phase == models.PhasePoll && !unrendered && !isRefused(err) && a.StopCause == nil:
		// The job is still running, so it is polled again later. The fault may be temporary, or only on this worker.
		result.State, result.Cause = models.AttemptWaiting, models.Causef("its poll could not start").Because(result.Cause)
	case a.Phase.FollowsJob():
		result.Final, result.Cause = true, models.Causef("outcome unknown: the job cannot be polled").Because(result.Cause)
	}
	return result
}

// cutOff reports whether err says that the worker stopped or lost its right to the attempt, which is no fault of the task.
func cutOff(err error) bool {
	return errors.Is(err, errShutdown) || errors.Is(err, runner.ErrLeaseExpired) || errors.Is(err, errTaken) || errors.Is(err, claim.ErrReplaced)
}

func (a *attempt) logResult(result *claim.Result) {
	level := zap.DebugLevel
	if result.State == models.AttemptFailed || result.State == models.AttemptLost {
		level = zap.InfoLevel
	}
	a.Log.Log(level, "attempt "+string(result.State), zap.String("dag", string(a.Run.DagID)), zap.String("run", string(a.Run.RunID)),
		zap.String("task", string(a.TaskID)), zap.Int("try", a.Number), zap.String("reason", result.Cause.String()))
}
