package plan

import (
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// ErrTooLate says that a run has acted on the loss of an attempt in a way that cannot be undone.
var ErrTooLate = wrongState("the run has gone on without the attempt")

// UndoLoss handles a worker's report of success for an attempt that was already marked as lost. It makes that attempt
// the task instance's current one again, so that the next pass applies the result as usual. The caller must make sure
// that no later attempt has been claimed.
func UndoLoss(facts RunFacts, lost *models.Attempt) (RunPlan, error) {
	r := newRunEdit(facts)
	i, row, err := r.find(lost.InstanceKey)
	if err != nil || row == nil || r.run.Ending != "" {
		return RunPlan{}, ErrTooLate
	}
	switch failedOfIt := row.State == models.TaskFailed && row.Cause.Equal(lost.Cause); {
	case row.Tries == lost.Number && (row.State == models.TaskQueued || row.State == models.TaskRunning):
		// The planner has yet to see the loss.
		return RunPlan{Run: r.run}, nil
	case row.Losses == 0, row.State.Finished() && !failedOfIt:
		// The task instance was cleared, marked or cancelled after the loss.
		return RunPlan{}, ErrTooLate
	case failedOfIt && !r.undoFailure(i, row):
		return RunPlan{}, ErrTooLate
	}
	r.reopen(row)
	row.Tries, row.Losses, row.WakeAt = lost.Number, row.Losses-1, nil
	return r.plan(nil), nil
}

// undoFailure clears the tasks that could not run because an instance of task i failed. It returns false if the run has
// acted on the failure, as by running a rollback or by cancelling other tasks.
func (r *runEdit) undoFailure(i int, row *models.TaskInstance) bool {
	if slices.ContainsFunc(r.live(), func(other *models.TaskInstance) bool { return other.State == models.TaskCancelled }) {
		return false
	}
	for _, j := range r.graph.Descendants(i).Sorted() {
		switch r.whole(j).State {
		case models.TaskPending:
		case models.TaskUpstreamFailed:
			r.clearTask(j)
		default:
			return false
		}
	}
	if whole := r.whole(i); whole != row {
		r.reopen(whole)
	}
	r.reopenBlocks(i)
	return true
}
