package plan

import (
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Mark gives a result to a task, or to one item of it if the key has an index. Downstream tasks that failed are
// cleared.
func Mark(facts RunFacts, key models.InstanceKey, state models.TaskState, by string, now time.Time) (RunPlan, error) {
	r := newRunEdit(facts)
	i, row, err := r.find(key)
	if err != nil {
		return RunPlan{}, err
	}
	cause := models.Causef("marked as %s by %s", state, by)
	mark := func(row *models.TaskInstance) {
		r.change(row)
		row.State, row.Cause, row.WakeAt, row.EndedAt = state, cause, nil, new(stored(now))
		row.Excused = state == models.TaskFailed && r.graph.Tasks[i].AllowFailure
		if row.StartedAt == nil && state == models.TaskSuccess {
			row.StartedAt = row.EndedAt
		}
	}
	parts := r.items(row)
	for _, member := range r.graph.AllMembers(i) {
		parts = append(parts, r.whole(member))
	}
	for _, part := range parts {
		if part.State != models.TaskSuccess && part.State != models.TaskSkipped {
			mark(part)
		}
	}
	mark(row)
	r.reopenBlocks(i)
	if key.MapIndex != models.NoIndex {
		r.reopen(r.whole(i))
	}
	if r.run.Ending == "" {
		cleared := dag.TaskSet{}
		for _, j := range r.graph.Descendants(i).Sorted() {
			if whole := r.whole(j); unsuccessful(whole) && (whole.State != models.TaskCancelled || r.graph.Tasks[j].CancelIfUnmet) {
				cleared[j] = true
				r.redoFailures(j, models.RetryOnOriginal)
			}
		}
		if r.isSetup(i) && len(cleared) > 0 {
			// clearSetupTeardowns would clear this setup and undo the mark, unless it counts as cleared already.
			cleared[i] = true
		}
		r.clearSetupTeardowns(cleared)
	}
	return r.plan(cause), nil
}

func (r *runEdit) isSetup(i int) bool {
	return slices.ContainsFunc(r.graph.SetupTeardowns(), func(b dag.SetupTeardown) bool { return b.Setup == i })
}
