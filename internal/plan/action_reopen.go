package plan

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Reopen retries the failed tasks in the run of a sub-DAG, on behalf of a new attempt of its dag task. fresh is the run
// that this attempt would have created if there were none.
func Reopen(facts RunFacts, fresh *Launch) RunPlan {
	facts.Run.Parent = fresh.Run.Parent
	plan, err := rerunChild(facts, fresh)
	if err != nil {
		// No user is waiting for this error, so the run fails with the error as its cause.
		plan = newRunEdit(facts).plan(nil)
		plan.Run.Ending, plan.Run.Cause = models.RunFailed, models.CauseOf(err)
	}
	return plan
}

func rerunChild(facts RunFacts, fresh *Launch) (RunPlan, error) {
	run := &facts.Run
	latest := &DagFacts{Dag: models.Dag{Version: fresh.Run.Version, Tree: fresh.Run.Tree}, Graph: fresh.Graph}
	how := Rerun{Cause: models.Causef("the task that started the run was retried"), Now: fresh.Run.CreatedAt}
	if fresh.Retry == models.RetryOnLatest {
		how.Latest = latest
	}
	sameWork := hasParams(facts, fresh)
	if sameWork && dag.IsSealed(run.Params) {
		// The parameters are replaced, because a secret in them may have been corrected since the last try.
		run.Params = fresh.Run.Params
	}
	switch {
	case run.Ending != "":
	case !sameWork:
		// The tasks that succeeded ran with other parameters, so all tasks run again.
		run.Params, facts.Graph, how.Latest = fresh.Run.Params, fresh.Graph, latest
		return redo(facts, how)
	case run.State == models.RunSuccess || !run.State.Finished():
		// A person has already retried the sub-DAG's run directly, so nothing needs to be cleared.
	case fresh.Retry == models.RetryAutomatically && failedByEndTask(facts):
		// All tasks run again, because the end task would fail again if its upstream results were kept.
		return redo(facts, how)
	case facts.Graph.SharesFiles && !KeepsDirectory(run, how.Now):
		// All tasks run again, because the run's directory is gone with the files of the tasks that succeeded.
		return redo(facts, how)
	default:
		return retry(facts, how, fresh.Retry)
	}
	return RunPlan{Run: *run, RunChanged: true}, nil
}

// hasParams reports whether an existing run would have the same parameters as the fresh run, once moved to its version.
func hasParams(facts RunFacts, fresh *Launch) bool {
	params, err := paramsFor(fresh.Graph, facts.Graph, facts.Run.Params)
	// Secrets are masked before comparing, since a rotated key or a corrected secret changes their encrypted text.
	return err == nil && dag.Masked(params) == dag.Masked(fresh.Run.Params)
}

func failedByEndTask(facts RunFacts) bool {
	return slices.ContainsFunc(facts.Instances, func(row models.TaskInstance) bool {
		task := facts.Graph.Task(row.TaskID)
		return row.State == models.TaskFailed && task != nil && task.Kind() == dag.EndTask
	})
}
