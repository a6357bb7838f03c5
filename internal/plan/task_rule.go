package plan

import (
	"cmp"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// resultCounts counts the incoming edges of a task by the result that each carries.
type resultCounts struct {
	total, success, skipped, failed, upstreamFailed, cancelled int
}

func (t *resultCounts) add(outcome models.TaskState) {
	switch outcome {
	case models.TaskSuccess:
		t.success++
	case models.TaskSkipped:
		t.skipped++
	case models.TaskFailed:
		t.failed++
	case models.TaskUpstreamFailed:
		t.upstreamFailed++
	case models.TaskCancelled:
		t.cancelled++
	default:
	}
}

// bad counts the edges that trigger rules treat as failures.
func (t *resultCounts) bad() int { return t.failed + t.upstreamFailed + t.cancelled }

func (t *resultCounts) done() bool { return t.success+t.skipped+t.bad() == t.total }

// resultAcrossEdge returns what an upstream result counts as for the downstream task. An edge whose condition is met
// counts as a success.
func resultAcrossEdge(when dag.EdgeCondition, outcome models.TaskState) models.TaskState {
	switch {
	case when == dag.OnAlways:
		return models.TaskSuccess
	case when != dag.OnFailure || outcome == models.TaskCancelled:
		return outcome
	case outcome == models.TaskFailed || outcome == models.TaskUpstreamFailed:
		return models.TaskSuccess
	default:
		return models.TaskSkipped
	}
}

// verdict is what the results of its upstream tasks mean for a pending task.
type verdict int

const (
	undecided verdict = iota
	proceed
	skip
	upstreamFailed
	// cancel replaces skip and upstreamFailed for a task that has CancelIfUnmet set.
	cancel
)

// firstMatch returns the verdict of the first case that holds.
func firstMatch(cases ...when) verdict {
	for _, c := range cases {
		if c.holds {
			return c.verdict
		}
	}
	return undecided
}

type when struct {
	holds   bool
	verdict verdict
}

// applyRule applies a trigger rule. As in Airflow, a rule decides as soon as the unfinished upstream tasks cannot
// change the outcome.
func applyRule(rule dag.TriggerRule, t resultCounts) verdict {
	if t.total == 0 {
		return proceed
	}
	done, succeeded, skipped, failed := t.done(), t.success > 0, t.skipped > 0, t.bad() > 0
	switch rule {
	case dag.AllFailed:
		return firstMatch(when{succeeded || skipped, skip}, when{done, proceed})
	case dag.AllDone:
		return firstMatch(when{done, proceed})
	case dag.AllDoneMinOneSuccess:
		return firstMatch(when{skipped, skip}, when{done && succeeded, proceed}, when{done, upstreamFailed})
	case dag.AllSkipped:
		return firstMatch(when{succeeded || failed, skip}, when{done, proceed})
	case dag.OneSuccess:
		return firstMatch(when{succeeded, proceed}, when{done && failed, upstreamFailed}, when{done, skip})
	case dag.OneFailed:
		return firstMatch(when{failed, proceed}, when{done, skip})
	case dag.OneDone:
		return firstMatch(when{succeeded || t.failed > 0, proceed}, when{done, skip})
	case dag.NoneFailed:
		return firstMatch(when{failed, upstreamFailed}, when{done, proceed})
	case dag.NoneFailedMinOneSuccess:
		return firstMatch(when{failed, upstreamFailed}, when{done && succeeded, proceed}, when{done, skip})
	case dag.NoneSkipped:
		return firstMatch(when{skipped, skip}, when{done, proceed})
	case dag.Always:
		return proceed
	default:
		return firstMatch(when{failed, upstreamFailed}, when{skipped, skip}, when{done, proceed})
	}
}

// decide returns the verdict on a pending task. If the task is to end without running, it also returns why.
func (t *task) decide() (verdict, *models.Cause) {
	switch {
	case t.block != nil && !t.block.whole.isOpenBlock(), t.AwaitAllUpstreams && !t.upstream.done():
		return undecided, nil
	case t.Teardown != nil:
		return t.decideTeardown()
	case t.skippedBySwitch != nil:
		return skip, notChosenBy(t.skippedBySwitch.ID)
	case t.AwaitAllUpstreams && t.whole.run.skips(t.ID):
		return proceed, nil
	}
	result := applyRule(t.Rule, t.upstream)
	if t.Quorum > 0 {
		up := t.upstream
		result = firstMatch(when{up.success >= t.Quorum, proceed}, when{up.total-up.skipped-up.bad() < t.Quorum, skip})
	}
	switch {
	case (result == skip || result == upstreamFailed) && t.CancelIfUnmet && !t.inheritsFailure():
		return cancel, t.explainVerdict(result)
	case result == skip || result == upstreamFailed:
		return result, t.explainVerdict(result)
	case t.mustFollow > 0:
		return undecided, nil
	case result == proceed && t.failedSetup != nil && t.rule() == dag.AllSuccess:
		return upstreamFailed, models.Causef("its setup %s failed", t.failedSetup.ID)
	default:
		return result, nil
	}
}

func (t *task) inheritsFailure() bool {
	return t.rule() == dag.AllSuccess && t.upstream.failed+t.upstream.upstreamFailed > 0
}

func (t *task) rule() dag.TriggerRule { return cmp.Or(t.Rule, dag.AllSuccess) }

func (t *task) decideTeardown() (verdict, *models.Cause) {
	if !t.upstream.done() || t.mustFollow > 0 {
		return undecided, nil
	}
	if setup := t.whole.run.task(t.Teardown.Setup); setup != nil && setup.whole.row.StartedAt == nil {
		return skip, models.Causef("its setup %s did not start", setup.ID)
	}
	return proceed, nil
}

// explainVerdict names the upstream that keeps an all_success task from running. For other rules it names the rule.
func (t *task) explainVerdict(result verdict) *models.Cause {
	switch {
	case t.Quorum > 1:
		return models.Causef("fewer than %d paths can reach it", t.Quorum)
	case t.Quorum == 1 && len(t.Upstream) > 1:
		return models.Causef("no path has led to it")
	case t.rule() != dag.AllSuccess:
		return models.Causef("its trigger rule %s cannot be met", t.rule())
	}
	for _, edge := range t.Upstream {
		from := t.whole.run.task(edge.From)
		came, outcome := from.resultOnEdge(edge.When, t), outcomeOf(&from.whole.row)
		if !outcome.Finished() || came == models.TaskSuccess || t.Quorum == 0 && (came == models.TaskSkipped) != (result == skip) {
			continue
		}
		switch {
		case edge.When == dag.OnFailure && came == models.TaskSkipped:
			return models.Causef("task %s did not fail", edge.From)
		case outcome == models.TaskSuccess:
			return notChosenBy(edge.From)
		case came == models.TaskFailed:
			return models.Causef("task %s failed", edge.From)
		case came == models.TaskUpstreamFailed:
			return models.Causef("task %s could not run", edge.From)
		default:
			return models.Causef("task %s was %s", edge.From, came)
		}
	}
	return nil
}
