package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// result decides the result of a run whose tasks have all finished, and that was not stopped early.
func (r *run) result() (models.RunState, string) {
	for i := range r.tasks {
		if t := &r.tasks[i]; t.End != nil && t.End.Result == models.RunSuccess && t.whole.row.State == models.TaskSuccess {
			return models.RunSuccess, t.whole.row.Reason
		}
	}
	if r.graph.MustReachEnd {
		return models.RunFailed, r.describeDeadEnd()
	}
	if r.failure != nil {
		return models.RunFailed, r.failure.describeFailure()
	}
	switch culprit := firstUnsuccessful(r.outermost); {
	case culprit == nil:
		return models.RunSuccess, ""
	case culprit.row.State == models.TaskCancelled:
		return models.RunCancelled, culprit.describeNoSuccess()
	default:
		return models.RunFailed, culprit.describeNoSuccess()
	}
}

// describeDeadEnd says why a run that must reach an end task has finished without reaching one.
func (r *run) describeDeadEnd() string {
	const stuck = "the run has reached none of its ends"
	for _, i := range r.graph.Order() {
		if t := &r.tasks[i]; t.Quorum > 0 && t.upstream.success > t.Quorum {
			return fmt.Sprintf("%s: %d paths came to task %s, which runs once, so only one went on", stuck, t.upstream.success, t.ID)
		}
	}
	if r.failure != nil {
		return stuck + ": " + r.failure.describeFailure()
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

func (ti *instance) describeNoSuccess() string {
	switch {
	case ti.row.State == models.TaskFailed:
		return ti.describeFailure()
	case ti.row.State == models.TaskUpstreamFailed:
		return fmt.Sprintf("task %s could not run: %s", ti.name(), ti.row.Reason)
	case ti.task.CancelIfUnmet:
		return shorten(fmt.Sprintf("task %s was cancelled: %s", ti.name(), ti.row.Reason))
	default:
		return fmt.Sprintf("task %s was cancelled", ti.name())
	}
}

// outputs merges the outputs of a run's tasks. If two tasks set the same key, the later task wins.
func (r *run) outputs() models.JSON {
	var tasks []*task
	for _, i := range r.graph.Order() {
		if t := &r.tasks[i]; t.block == nil {
			tasks = append(tasks, t)
		}
	}
	return mergeOutputs(tasks)
}

// mergeOutputs returns the outputs of those tasks that have succeeded, as one object.
func mergeOutputs(tasks []*task) models.JSON {
	merged := map[string]json.RawMessage{}
	for _, t := range tasks {
		if t.whole.row.State == models.TaskSuccess && t.whole.row.Outputs != "" && len(t.Switch) == 0 {
			// Outputs were checked when they were stored, and Unmarshal adds to the map.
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
	message = cmp.Or(message, fmt.Sprintf("task %s ended the run", ti.name()))
	s.stopRun(ti.run, end.Result, message)
	s.markStarted(ti)
	if end.Result == models.RunSuccess {
		s.finish(ti, models.TaskSuccess, message)
	} else {
		s.finish(ti, models.TaskFailed, message)
	}
	return nil
}
