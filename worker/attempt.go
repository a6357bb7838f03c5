package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// attempt is one claim of an attempt: a whole run of a task, or one check or poll.
type attempt struct {
	*worker
	*store.Claimed
	hold *holding
	// dir is private to the claim. The journal and the log are kept there.
	dir string
	log *spool
	// mask knows the secrets that the claim's templates have read.
	mask *secret.Masker
	// ran is set once any process of the claim may have run.
	ran bool
	// allowClosedPipes has scripts run without pipefail.
	allowClosedPipes bool

	run   *models.DagRun
	graph *dag.Graph
	task  *dag.Task
	space *workspace
}

// handle claims the attempt that a message names, and sees it through. A message that is stale is dropped.
func (w *worker) handle(key models.AttemptKey) {
	if !w.awaitLease() {
		return
	}
	token := newToken()
	hold := w.held.add(w.stopping, token)
	defer w.held.remove(hold)

	row := w.row
	if w.intake.draining() {
		// Messages on its own queue may be for attempts that any worker could take.
		row.Queues = nil
	}
	// A claim of unknown outcome is repeated even after a lapse, or the attempt could stay ours and never run.
	claimed, _ := fetch(w.reporting, w, func(ctx context.Context) (*store.Claimed, error) {
		return w.Store.Attempts.Claim(ctx, key, &row, token)
	})
	if claimed == nil {
		return
	}
	hold.claimed.Store(true)
	if claimed.StopReason != "" {
		hold.stop(stopRequestError(claimed.StopReason))
	}

	a := &attempt{worker: w, Claimed: claimed, hold: hold, mask: w.private.Clone(), dir: w.home.path("attempts", string(token))}
	a.log = newSpool(w, a.dir, key)
	claimedAt := time.Now()
	result := a.perform()
	result.Reason = a.mask.Message(result.Reason)
	w.counts.Handled(&claimed.Attempt, claimedAt, result.State)
	result.Attempt, result.Token, result.EndedAt = key, token, time.Now()
	a.logResult(&result)
	if a.space != nil {
		defer a.space.close()
		if dag.IsSealed(result.Outputs) {
			// The attempt's files stay until its result is stored, and that takes as long as an outage lasts.
			_ = os.Remove(a.space.outputFile)
		}
	}
	w.report(w.reporting, a.log, &result)
}

func (a *attempt) perform() store.Result {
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

func (a *attempt) prepare() (err error) {
	ctx := a.hold.wanted
	// A job that is to stop still needs its cancel command.
	if a.Phase.FollowsJob() {
		ctx = a.hold.allowed
	}
	if a.Phase != models.PhaseRun {
		if a.log.start, err = fetch(ctx, a.worker, func(ctx context.Context) (int64, error) { return a.Store.Logs.End(ctx, a.AttemptKey) }); err != nil {
			return err
		}
	}
	if a.graph, err = fetch(ctx, a.worker, func(ctx context.Context) (*dag.Graph, error) { return a.Store.Versions.Graph(ctx, a.Attempt.Version) }); err != nil {
		return err
	}
	if a.task = a.graph.Task(a.TaskID); a.task == nil {
		return fmt.Errorf("this version of the DAG has no task %s", a.TaskID)
	}
	if a.run, err = a.runs.get(ctx, a.worker, a.RunKey, a.RunRevision); err != nil {
		return err
	}
	if err := a.checkProject(ctx); err != nil {
		return err
	}
	a.space, err = a.openWorkspace(ctx)
	return err
}

// resultOfError is the result of an attempt whose command could not start, or was not let finish.
func (a *attempt) resultOfError(err error) store.Result {
	result := store.Result{State: models.AttemptFailed, Phase: a.Phase, Reason: err.Error(), Outputs: a.Outputs, Fatal: dag.IsFatal(err)}
	request, asked := errors.AsType[stopRequestError](err)
	_, unrendered := errors.AsType[renderError](err)
	switch {
	case asked:
		result.State, result.Reason = models.AttemptCancelled, string(request)
	case cutOff(err) && !a.ran && (a.Phase == models.PhaseRun || a.Phase == models.PhaseSubmit):
		// Nothing was done, so nothing is lost: any worker may take it.
		result.State, result.Reason = models.AttemptQueued, ""
	case cutOff(err):
		result.State, result.Phase = a.Phase.AfterLoss(a.Outputs)
		result.Due, result.Reason = true, fmt.Sprintf("worker %s %s", a.row.Name, err)
	case a.Phase == models.PhasePoll && !unrendered && a.StopReason == "":
		// The job goes on, and the fault may pass or be this worker's alone.
		result.State, result.Reason = models.AttemptWaiting, "its poll could not start: "+result.Reason
	case a.Phase.FollowsJob():
		result.Final, result.Reason = true, "outcome unknown: the job cannot be polled: "+result.Reason
	}
	return result
}

// cutOff reports whether err is the worker's doing, and not the task's.
func cutOff(err error) bool {
	return errors.Is(err, errShutdown) || errors.Is(err, errLapsed) || errors.Is(err, errTaken) || errors.Is(err, store.ErrReplaced)
}

func (a *attempt) logResult(result *store.Result) {
	level := zap.DebugLevel
	if result.State == models.AttemptFailed || result.State == models.AttemptLost {
		level = zap.InfoLevel
	}
	if entry := a.Log.Check(level, "attempt "+string(result.State)); entry != nil && a.run != nil {
		entry.Write(zap.String("dag", string(a.run.DagID)), zap.String("run", string(a.run.RunID)), zap.String("task", string(a.TaskID)),
			zap.Int("try", a.Number), zap.String("reason", result.Reason))
	}
}

// checkProject refuses a task of a project that the worker is not for, or cannot run safely.
func (a *attempt) checkProject(ctx context.Context) error {
	if len(a.Projects) == 0 && !a.refusesUploads() {
		return nil
	}
	d, err := fetch(ctx, a.worker, func(ctx context.Context) (*plan.DagFacts, error) { return a.Store.Dags.Get(ctx, a.run.DagID) })
	switch {
	case err != nil:
		return err
	case len(a.Projects) > 0 && !slices.Contains(a.Projects, d.Dag.Project):
		return fmt.Errorf("worker %s runs no task of project %s: send the task to another queue", a.row.Name, d.Dag.Project)
	case d.Dag.Uploaded && a.refusesUploads():
		return fmt.Errorf("worker %s cannot confine tasks, since %w, so it runs none of an uploaded project: "+
			"give it --run-as, or --confine off if every author may read all secrets", a.row.Name, a.cannotConfine)
	default:
		return nil
	}
}
