package plan

import (
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Fail fails an open run that the scheduler cannot carry on. If it can, it stops the run as Cancel does, so that the
// planner still ends its jobs and sub-DAGs and runs its teardowns. If the planner cannot do that, because the run's
// version is unreadable or the run was being stopped already, Fail ends the run at once, and notifies by rules.
func Fail(facts RunFacts, rules []dag.Notify, cause *models.Cause, now time.Time) (RunPlan, error) {
	if facts.Run.Ending == "" {
		facts.Run.Ending, facts.Run.Cause = models.RunFailed, cause
		if facts.Graph.Unreadable == nil {
			return Cancel(facts, cause, now)
		}
	}
	open := slices.DeleteFunc(slices.Clone(facts.Attempts), func(a models.Attempt) bool { return !a.State.Open() })
	// Cancel ends a run at once if it has no attempts and no teardowns. Only the DAG's notifications still matter.
	facts.Attempts = nil
	facts.Graph = dag.NewGraph(&dag.DAG{ID: facts.Graph.ID, Notify: rules, Unreadable: cause})
	plan, err := Cancel(facts, cause, now)
	for _, attempt := range open {
		if attempt.State == models.AttemptRunning {
			plan.Stops = append(plan.Stops, Stop{Attempt: attempt.AttemptKey, Cause: cause})
		} else {
			attempt.State, attempt.Cause, attempt.EndedAt = models.AttemptCancelled, cause, new(stored(now))
			plan.Update = append(plan.Update, attempt)
		}
	}
	return plan, err
}

// FailureAlerts returns the notifications for a run that is failed without a plan. For a DAG that is stopped as a whole,
// run has no key and no id.
func FailureAlerts(run *models.DagRun, graph *dag.Graph, cause *models.Cause, now time.Time) Alerts {
	return Alerts{Notifications: copyPerRule(newNotification(run, models.EventFailure, cause, stored(now)), graph.NotifyOf(run))}
}
