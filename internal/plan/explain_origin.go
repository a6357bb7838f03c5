package plan

import (
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// inspect loads one run, which may have ended, into a State of its own.
func inspect(facts RunFacts) (*State, *run) {
	s := New(Facts{Runs: []RunFacts{facts}}, nil, time.Time{})
	return s, s.runs[facts.Run.Key]
}

// Failure returns the instance that failed first in an open run, not counting allowed failures, or nil.
func (s *State) Failure(key models.RunKey) *models.TaskInstance {
	if r := s.runs[key]; r != nil && r.failure != nil {
		return &r.failure.row
	}
	return nil
}

// FirstFailure returns the instance that is to blame for a run's failure, or nil.
func FirstFailure(facts RunFacts) *models.TaskInstance {
	_, r := inspect(facts)
	if culprit := r.culprit(); culprit != nil {
		return &culprit.row
	}
	return nil
}

// culprit returns the instance that failed first, not counting allowed failures, or nil. If the run failed although no
// task did, as after a timeout, it returns an instance that was cancelled after it had started.
func (r *run) culprit() *instance {
	if r.failure == nil && r.row.State == models.RunFailed {
		return r.firstTried(models.TaskCancelled)
	}
	return r.failure
}

// Origin returns the instance that caused the result of a finished instance, which may be that instance itself. It
// follows inherited failures and skips upstream, and goes from a mapped task to its first failed item. It returns nil
// if the run has no instance with this key.
func Origin(facts RunFacts, key models.InstanceKey) *models.TaskInstance {
	s, _ := inspect(facts)
	ti := s.instance(key)
	if ti == nil {
		return nil
	}
	for next := ti; next != nil; next = ti.inheritedFrom() {
		ti = next
	}
	return &ti.row
}

// inheritedFrom returns the instance whose result decided this one's, or nil.
func (ti *instance) inheritedFrom() *instance {
	t := ti.task
	switch {
	case ti.isItem():
		return nil
	case t.block != nil && t.block.whole.row.StartedAt == nil:
		return &t.block.whole
	case t.Block != nil && ti.row.StartedAt != nil:
		return firstUnsuccessful(slices.Values(t.members))
	case ti.row.State == models.TaskCancelled && t.CancelIfUnmet && ti.row.StartedAt == nil && t.rule() == dag.AllSuccess:
		return t.upstreamThat(models.TaskFailed, models.TaskUpstreamFailed, models.TaskCancelled)
	case ti.row.State == models.TaskFailed:
		return t.firstFailedItem()
	case ti.row.State == models.TaskUpstreamFailed:
		if from := t.upstreamThat(models.TaskFailed, models.TaskUpstreamFailed, models.TaskCancelled); from != nil || t.failedSetup == nil {
			return from
		}
		return &t.failedSetup.whole
	case ti.row.State == models.TaskSkipped && t.skippedBySwitch == nil && !ti.row.Excused && ti.row.StartedAt == nil:
		if result, _ := t.decide(); result == skip {
			return t.upstreamThat(models.TaskSkipped)
		}
	}
	return nil
}

// upstreamThat returns an upstream task that has one of the outcomes, or nil. Earlier outcomes are preferred.
func (t *task) upstreamThat(outcomes ...models.TaskState) *instance {
	for _, outcome := range outcomes {
		for _, edge := range t.Upstream {
			if from := t.whole.run.task(edge.From); outcomeOf(&from.whole.row) == outcome && from.resultOnEdge(edge.When, t) != models.TaskSuccess {
				return &from.whole
			}
		}
	}
	return nil
}
