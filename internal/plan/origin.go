package plan

import (
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// inspect builds a run, which may have ended, on its own.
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

// FirstFailure returns the instance that failed first in a run, not counting allowed failures, or nil. In a run that
// failed without one, as by a timeout, it is one that was cut off.
func FirstFailure(facts RunFacts) *models.TaskInstance {
	_, r := inspect(facts)
	culprit := r.failure
	if culprit == nil && r.row.State == models.RunFailed {
		culprit = r.firstTried(models.TaskCancelled)
	}
	if culprit == nil {
		return nil
	}
	return &culprit.row
}

// Origin follows the result of a finished instance back to where it arose: upstream for one that could not run or
// was skipped with its upstream, and to the first item that failed for a mapped task. It is nil for no such instance.
func Origin(facts RunFacts, key models.InstanceKey) *models.TaskInstance {
	s, _ := inspect(facts)
	n := s.node(key)
	if n == nil {
		return nil
	}
	for next := n; next != nil; next = n.inheritedFrom() {
		n = next
	}
	return &n.row
}

// inheritedFrom returns the instance whose result decided this one's, or nil.
func (n *node) inheritedFrom() *node {
	t := n.task
	switch {
	case n.isItem():
		return nil
	case t.block != nil && t.block.whole.row.StartedAt == nil:
		return &t.block.whole
	case t.Block != nil && n.row.StartedAt != nil:
		return culpritAmong(slices.Values(t.members))
	case n.row.State == models.TaskCancelled && t.CancelUnmet && n.row.StartedAt == nil && t.rule() == dag.AllSuccess:
		return t.upstreamThat(models.TaskFailed, models.TaskUpstreamFailed, models.TaskCancelled)
	case n.row.State == models.TaskFailed:
		return t.firstFailedItem()
	case n.row.State == models.TaskUpstreamFailed:
		if from := t.upstreamThat(models.TaskFailed, models.TaskUpstreamFailed, models.TaskCancelled); from != nil || t.failedSetup == nil {
			return from
		}
		return &t.failedSetup.whole
	case n.row.State == models.TaskSkipped && t.passedOverBy == nil && !n.row.Excused && n.row.StartedAt == nil:
		if result, _ := t.judge(); result == skip {
			return t.upstreamThat(models.TaskSkipped)
		}
	}
	return nil
}

// upstreamThat returns an upstream with the first of these outcomes that any has, or nil.
func (t *task) upstreamThat(outcomes ...models.TaskState) *node {
	for _, outcome := range outcomes {
		for _, edge := range t.Upstream {
			if from := t.whole.run.task(edge.From); outcomeOf(&from.whole.row) == outcome && from.sends(edge.When, t) != models.TaskSuccess {
				return &from.whole
			}
		}
	}
	return nil
}
