package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// result decides the result of a run whose tasks have all finished, and that was not stopped early.
func (r *run) result() (models.RunState, *models.Cause) {
	for i := range r.tasks {
		if t := &r.tasks[i]; t.End != nil && t.End.Result == models.RunSuccess && t.whole.row.State == models.TaskSuccess {
			return models.RunSuccess, t.whole.row.Cause
		}
	}
	if r.graph.MustReachEnd {
		return models.RunFailed, r.deadEndCause()
	}
	if r.failure != nil {
		return models.RunFailed, r.failure.failureCause()
	}
	switch culprit := firstUnsuccessful(r.outermost); {
	case culprit == nil:
		return models.RunSuccess, nil
	case culprit.row.State == models.TaskCancelled:
		return models.RunCancelled, culprit.noSuccessCause()
	default:
		return models.RunFailed, culprit.noSuccessCause()
	}
}

// deadEndCause says why a run that must reach an end task has finished without reaching one.
func (r *run) deadEndCause() *models.Cause {
	stuck := models.Causef("the run has reached none of its ends")
	for _, i := range r.graph.Order() {
		if t := &r.tasks[i]; t.Quorum > 0 && t.upstream.success > t.Quorum {
			return stuck.Because(models.Causef("%d paths came to task %s, which runs once, so only one went on", t.upstream.success, t.ID))
		}
	}
	if r.failure != nil {
		return stuck.Because(r.failure.failureCause())
	}
	return stuck
}

// outermost yields the tasks that are in no block.
func (r *run) outermost(yield func(*task) bool) {
	for i := range r.tasks {
		if t := &r.tasks[i]; t.block == nil && !yield(t) {
			return
		}
	}
}

// firstUnsuccessful returns the task to blame if these finished tasks are not a success together, or nil. A failed task
// is blamed before a cancelled one, and a cancelled one before one that could not run.
func firstUnsuccessful(tasks iter.Seq[*task]) *instance {
	var failed, cancelled, doomed *instance
	for t := range tasks {
		switch ti := &t.whole; {
		case !countsAsFailure(ti.run.graph, t.index, &ti.row):
		case ti.row.State == models.TaskFailed && (failed == nil || failedBefore(ti, failed)):
			failed = ti
		case ti.row.State == models.TaskCancelled:
			cancelled = ti
		case ti.row.State == models.TaskUpstreamFailed && doomed == nil:
			doomed = ti
		}
	}
	return cmp.Or(failed, cancelled, doomed)
}

// countsAsFailure reports whether the result of task i keeps its block or run from succeeding, even if later tasks
// succeed.
func countsAsFailure(graph *dag.Graph, i int, row *models.TaskInstance) bool {
	switch task := &graph.Tasks[i]; outcomeOf(row) {
	case models.TaskFailed:
		return !task.FailureHandled
	case models.TaskCancelled, models.TaskUpstreamFailed:
		return !task.CancelIfUnmet || len(graph.Children(i)) == 0
	default:
		return false
	}
}

func (ti *instance) noSuccessCause() *models.Cause {
	switch {
	case ti.row.State == models.TaskFailed:
		return ti.failureCause()
	case ti.row.State == models.TaskUpstreamFailed:
		return models.Causef("task %s could not run", ti.name()).Because(ti.row.Cause)
	case ti.task.CancelIfUnmet:
		return models.Causef("task %s was cancelled", ti.name()).Because(ti.row.Cause).Abridged()
	default:
		return models.Causef("task %s was cancelled", ti.name())
	}
}

// outputs merges the outputs of a run's tasks. If two tasks set the same key, the later task wins.
func (r *run) outputs() models.JSON {
	return mergeOutputs(slices.SortedFunc(r.outermost, func(a, b *task) int { return cmp.Compare(a.rank, b.rank) }))
}

// mergeOutputs merges the outputs of the successful tasks into one JSON object.
func mergeOutputs(tasks []*task) models.JSON {
	merged := map[string]json.RawMessage{}
	for _, t := range tasks {
		if t.whole.row.State == models.TaskSuccess && t.whole.row.Outputs != "" && len(t.Switch) == 0 {
			// Unmarshal adds to the map. Its error is ignored, because outputs are validated before they are stored.
			_ = json.Unmarshal([]byte(t.whole.row.Outputs), &merged)
		}
	}
	if len(merged) == 0 {
		return ""
	}
	outputs, _ := dag.EncodeValue(merged)
	return outputs
}

// runEndTask finishes an end task, and gives the run the result that the task names.
func (s *State) runEndTask(ti *instance) error {
	end := ti.task.End
	message, err := s.message(ti, end.Message)
	if err != nil {
		return fmt.Errorf("message: %w", err)
	}
	cause := cmp.Or(ti.run.quoteMessage(message), models.Causef("task %s ended the run", ti.name()))
	s.stopRun(ti.run, end.Result, cause)
	s.markStarted(ti)
	if end.Result == models.RunSuccess {
		s.finish(ti, models.TaskSuccess, cause)
	} else {
		s.finish(ti, models.TaskFailed, cause)
	}
	return nil
}

// quoteMessage returns the cause for an end task's message. The message may contain another task's error text, copied
// by Oozie's wf:errorMessage. It must then be hidden from every reader who may not see that error.
func (r *run) quoteMessage(message string) *models.Cause {
	var copied []*models.Cause
	for i := range r.tasks {
		// Only the first 40 characters are matched, since a long message is truncated.
		if cause := r.tasks[i].whole.row.Cause; cause != nil && strings.Contains(message, fmt.Sprintf("%.40s", cause)) {
			copied = append(copied, cause)
		}
	}
	return models.QuoteAround(message, copied...)
}
