package why

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// maxSubRuns bounds the runs of sub-DAGs that one answer looks into.
const maxSubRuns = 2 * plan.MaxDepth

// Run says what an open run waits for, or why one that has ended did not succeed.
func (e Explainer) Run(ctx context.Context, run *models.DagRun) (Answer, error) {
	x, head := &explanation{Explainer: e}, fmt.Sprintf("Run %s of %s ", run.RunID, run.DagID)
	defer x.unlockPlanner()
	if run.State.Finished() {
		reasons, err := x.finishedRun(ctx, run)
		return summarise(head+describeResult(run.State), reasons), err
	}
	if err := x.lockPlanner(ctx); err != nil {
		return Answer{}, err
	}
	stalled, stalledErr := x.Outages(ctx)
	reasons, err := x.openRun(ctx, run)
	return summarise(head+"is "+string(run.State), append(stalled, reasons...)), cmp.Or(stalledErr, err)
}

// Task says what a task instance waits for, or where its result came from.
func (e Explainer) Task(ctx context.Context, run *models.DagRun, row *models.TaskInstance) (Answer, error) {
	x, head := &explanation{Explainer: e}, fmt.Sprintf("Task %s of run %s ", row.Name(), run.RunID)
	defer x.unlockPlanner()
	var reasons []Reason
	var err error
	if row.State.Finished() {
		head += describeResult(row.State)
		reasons, err = x.finishedTask(ctx, run, row)
	} else {
		head += "is " + strings.ReplaceAll(string(row.State), "_", " ")
		reasons, err = x.openTask(ctx, run, row.InstanceKey)
	}
	for i := range reasons {
		if task := reasons[i].Task; task != nil && *task == row.InstanceKey {
			reasons[i].Task = nil
		}
	}
	return summarise(head, reasons), err
}

func (x *explanation) openTask(ctx context.Context, run *models.DagRun, key models.InstanceKey) ([]Reason, error) {
	if err := x.lockPlanner(ctx); err != nil {
		return nil, err
	}
	stalled, stalledErr := x.Outages(ctx)
	if unreadable := x.unreadable(run); unreadable != nil {
		return append(stalled, unreadable...), stalledErr
	}
	questionsErr := x.answerQuestions(ctx, run.Key)
	reasons, err := x.reasonsFor(ctx, run, x.planner.RootCausesOf(key))
	return append(stalled, reasons...), cmp.Or(stalledErr, questionsErr, err)
}

// openRun returns what a run waits for. If a task has failed already and will fail the run, that comes last.
func (x *explanation) openRun(ctx context.Context, run *models.DagRun) ([]Reason, error) {
	if unreadable := x.unreadable(run); unreadable != nil {
		return unreadable, nil
	}
	if err := x.answerQuestions(ctx, run.Key); err != nil {
		return nil, err
	}
	reasons, err := x.reasonsFor(ctx, run, x.planner.RootCauses(run.Key))
	if failed := x.planner.Failure(run.Key); failed != nil && err == nil {
		var failure Reason
		failure, err = x.describeFailure(ctx, run, failed)
		reasons = append(reasons, failure)
	}
	return reasons, err
}

// unreadable returns a reason if the version of an open run cannot be read. The planner knows none of its tasks then.
func (x *explanation) unreadable(run *models.DagRun) []Reason {
	for i := range x.open {
		if facts := &x.open[i]; facts.Run.Key == run.Key && facts.Graph.Unreadable != nil {
			return []Reason{{
				Text: facts.Graph.Unreadable.Error(), Remedy: fmt.Sprintf("to give the run up: `tideway runs cancel %s %s`", run.DagID, run.RunID),
			}}
		}
	}
	return nil
}

func (x *explanation) reasonsFor(ctx context.Context, run *models.DagRun, roots []plan.RootCause) (reasons []Reason, err error) {
	for i := range roots {
		root := &roots[i]
		reason := Reason{Text: root.Text, Remedy: root.Remedy}
		if root.Instance != nil {
			reason.Task = &root.Instance.InstanceKey
		}
		if root.Kind == plan.DagPaused || root.Kind == plan.RunPaused {
			if reason.Text, err = x.describePause(ctx, run, root); err != nil {
				return nil, err
			}
		}
		if root.Instance != nil && root.Instance.State == models.TaskUpForRetry {
			reason.Text = fmt.Sprintf("try %d failed (%s), and %s", root.Instance.Tries, root.Instance.Cause.ShownTo(x.ShowsDag).String(), root.Text)
			if reason.Log, err = x.lastLines(ctx, root.Instance); err != nil {
				return nil, err
			}
		}
		found, err := x.followSubRun(ctx, reason, root.Child)
		if err != nil {
			return nil, err
		}
		if root.Others > 0 {
			found[0].Text += fmt.Sprintf(" (and %d more like it)", root.Others)
		}
		reasons = append(reasons, found...)
	}
	return reasons, nil
}

// followSubRun replaces the reason "waits for a sub-DAG" by what the sub-DAG's run waits for. child may be nil.
func (x *explanation) followSubRun(ctx context.Context, wait Reason, child *models.DagRun) ([]Reason, error) {
	if child == nil || x.subRuns >= maxSubRuns {
		return []Reason{wait}, nil
	}
	x.subRuns++
	reasons, err := x.openRun(ctx, child)
	if len(reasons) == 0 {
		return []Reason{wait}, err
	}
	for i := range reasons {
		reasons[i] = reasons[i].within(child, wait.Task)
	}
	return reasons, err
}

// within turns a reason from a sub-DAG's run into a reason of the task that started the run. When sub-DAGs are nested,
// the text names only the innermost run.
func (r Reason) within(child *models.DagRun, parent *models.InstanceKey) Reason {
	if r.Child == nil {
		r.Child, r.Text = child, fmt.Sprintf("in run %s of DAG %s, %s", child.RunID, child.DagID, r.sentence())
	}
	r.Task = parent
	return r
}
