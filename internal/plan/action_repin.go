package plan

import (
	"cmp"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// Repin moves a run that was triggered while no scheduler was reading the DAG folder to the version that the next
// scheduler finds there. If that version cannot be used and the run has not started, the run is cancelled, since it
// would do outdated work.
func Repin(facts RunFacts, latest *DagFacts, request models.ScanRequest, now time.Time) (RunPlan, error) {
	if facts.Run.State.Finished() {
		return RunPlan{}, needsRun(&facts.Run, "moved to another version", "queued, running or paused")
	}
	if request.Obstacle != "" {
		return cancelIfQueued(facts, models.Causef("it was asked for while no scheduler ran, and a file of the DAG %s: see `tideway dags errors`", request.Obstacle.Phrase()), now)
	}
	given := facts
	given.Run.Params = cmp.Or(request.Params, facts.Run.Params)
	r, err := prepareRerun(given, Rerun{Latest: latest})
	if err != nil {
		return cancelIfQueued(facts, models.CauseOf(err), now)
	}
	return r.plan(models.Causef("the DAG was edited")), nil
}

func cancelIfQueued(facts RunFacts, cause *models.Cause, now time.Time) (RunPlan, error) {
	if facts.Run.State != models.RunQueued {
		return RunPlan{}, needsRun(&facts.Run, "called off", "queued")
	}
	return Cancel(facts, cause, now)
}
