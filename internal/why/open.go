package why

import (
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
	q, head := &explanation{Explainer: e}, fmt.Sprintf("Run %s of %s ", run.RunID, run.DagID)
	defer q.unlockPlanner()
	if run.State.Finished() {
		reasons, err := q.finishedRun(ctx, run)
		return summarise(head+describeResult(run.State), reasons), err
	}
	reasons, err := q.noScheduler(ctx)
	if err == nil {
		err = q.lockPlanner(ctx)
	}
	if err != nil {
		return Answer{}, err
	}
	holds, err := q.openRun(ctx, run)
	return summarise(head+"is "+string(run.State), append(reasons, holds...)), err
}

// Task says what a task instance waits for, or where its result came from.
func (e Explainer) Task(ctx context.Context, run *models.DagRun, row *models.TaskInstance) (Answer, error) {
	q, head := &explanation{Explainer: e}, fmt.Sprintf("Task %s of run %s ", plan.InstanceName(row.InstanceKey), run.RunID)
	defer q.unlockPlanner()
	var reasons []Reason
	var err error
	if row.State.Finished() {
		head += describeResult(row.State)
		reasons, err = q.finishedTask(ctx, run, row)
	} else {
		head += "is " + strings.ReplaceAll(string(row.State), "_", " ")
		reasons, err = q.openTask(ctx, run, row.InstanceKey)
	}
	for i := range reasons {
		if task := reasons[i].Task; task != nil && *task == row.InstanceKey {
			reasons[i].Task = nil
		}
	}
	return summarise(head, reasons), err
}

func (q *explanation) openTask(ctx context.Context, run *models.DagRun, key models.InstanceKey) ([]Reason, error) {
	reasons, err := q.noScheduler(ctx)
	if err == nil {
		err = q.lockPlanner(ctx)
	}
	if err == nil {
		err = q.answerQuestions(ctx, run.Key)
	}
	if err != nil {
		return nil, err
	}
	holds, err := q.reasonsFor(ctx, run, q.planner.RootCausesOf(key))
	return append(reasons, holds...), err
}

// openRun returns what a run waits for, and the failure that will be its result, if it has had one.
func (q *explanation) openRun(ctx context.Context, run *models.DagRun) ([]Reason, error) {
	if err := q.answerQuestions(ctx, run.Key); err != nil {
		return nil, err
	}
	reasons, err := q.reasonsFor(ctx, run, q.planner.RootCauses(run.Key))
	if failed := q.planner.Failure(run.Key); failed != nil && err == nil {
		var failure Reason
		failure, err = q.describeFailure(ctx, run, failed)
		reasons = append(reasons, failure)
	}
	return reasons, err
}

func (q *explanation) reasonsFor(ctx context.Context, run *models.DagRun, roots []plan.RootCause) (reasons []Reason, err error) {
	for i := range roots {
		root := &roots[i]
		reason := Reason{Text: root.Text, Remedy: root.Remedy}
		if root.Instance != nil {
			reason.Task = &root.Instance.InstanceKey
		}
		if root.Kind == plan.DagPaused || root.Kind == plan.RunPaused {
			if reason.Text, err = q.describePause(ctx, run, root); err != nil {
				return nil, err
			}
		}
		if root.Instance != nil && root.Instance.State == models.TaskUpForRetry {
			reason.Text = fmt.Sprintf("try %d failed (%s), and %s", root.Instance.Tries, q.conceal(ctx, root.Instance.Reason), root.Text)
			if reason.Log, err = q.lastLines(ctx, root.Instance); err != nil {
				return nil, err
			}
		}
		found, err := q.followSubRun(ctx, reason, root.Child)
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

// followSubRun returns, in place of a wait for the run of a sub-DAG, what that run waits for. child may be nil.
func (q *explanation) followSubRun(ctx context.Context, wait Reason, child *models.DagRun) ([]Reason, error) {
	if child == nil || q.subRuns >= maxSubRuns {
		return []Reason{wait}, nil
	}
	q.subRuns++
	reasons, err := q.openRun(ctx, child)
	if len(reasons) == 0 {
		return []Reason{wait}, err
	}
	for i := range reasons {
		reasons[i] = reasons[i].within(child, wait.Task)
	}
	return reasons, err
}

// within turns a reason of a sub-DAG's run into one of the task that started it. It names only the innermost run.
func (r Reason) within(child *models.DagRun, parent *models.InstanceKey) Reason {
	if r.Child == nil {
		r.Child, r.Text = child, fmt.Sprintf("in run %s of DAG %s, %s", child.RunID, child.DagID, r.sentence())
	}
	r.Task = parent
	return r
}
