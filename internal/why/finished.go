package why

import (
	"context"
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	logLines = 10
	// maxLogLine and maxItem limit the characters that are shown of a log line and of a mapped task's item.
	maxLogLine = 500
	maxItem    = 200
)

func describeResult[State ~string](state State) string {
	switch models.TaskState(state) {
	case models.TaskSuccess:
		return "succeeded"
	case models.TaskFailed:
		return "failed"
	case models.TaskUpstreamFailed:
		return "could not run"
	default:
		return "was " + string(state)
	}
}

// finishedRun says why a run that has ended did not succeed.
func (x *explanation) finishedRun(ctx context.Context, run *models.DagRun) ([]Reason, error) {
	if run.State == models.RunSuccess {
		return nil, nil
	}
	facts, err := x.Store.Runs.Facts(ctx, run)
	if err != nil {
		return nil, err
	}
	var reasons []Reason
	first := plan.FirstFailure(facts)
	// The run's own reason is left out if it only repeats the first failure.
	if first == nil || run.State == models.RunCancelled || first.State != models.TaskFailed || first.Cause != nil && !run.Cause.Wraps(first.Cause) {
		reasons = append(reasons, Reason{Text: run.Cause.ShownTo(x.ShowsDag).String(), Remedy: retryRemedy(run)})
	}
	if first == nil {
		return reasons, nil
	}
	failure, err := x.describeFailure(ctx, run, first)
	return append(reasons, failure), err
}

func retryRemedy(run *models.DagRun) string {
	return fmt.Sprintf("run again what did not succeed: `tideway runs retry %s %s`", run.DagID, run.RunID)
}

func clearCommand(run *models.DagRun, key models.InstanceKey) string {
	return plan.TaskCommand("clear", run, key, "--downstream")
}

// finishedTask explains a task instance that did not succeed. If an upstream task caused that, it explains that task.
func (x *explanation) finishedTask(ctx context.Context, run *models.DagRun, row *models.TaskInstance) ([]Reason, error) {
	if row.State == models.TaskSuccess {
		return nil, nil
	}
	facts, err := x.Store.Runs.Facts(ctx, run)
	if err != nil {
		return nil, err
	}
	if origin := plan.Origin(facts, row.InstanceKey); origin != nil {
		row = origin
	}
	reason, err := x.describeFailure(ctx, run, row)
	return []Reason{reason}, err
}

// describeFailure describes a task instance that did not succeed. If it ran a sub-DAG, the reason is the failure within
// the sub-DAG's run.
func (x *explanation) describeFailure(ctx context.Context, run *models.DagRun, row *models.TaskInstance) (Reason, error) {
	graph, err := x.Store.Versions.Graph(ctx, run.Version)
	if err != nil {
		return Reason{}, err
	}
	reason := Reason{Task: &row.InstanceKey, Text: "it " + describeResult(row.State), Remedy: retryRemedy(run)}
	if row.Tries > 1 {
		reason.Text += fmt.Sprintf(" on try %d", row.Tries)
	}
	if row.EndedAt != nil {
		reason.Text += " at " + plan.DescribeTime(*row.EndedAt)
	}
	if row.MapIndex != models.NoIndex && len(row.Item) > 0 {
		reason.Text += ", for the item " + dag.Shorten(string(dag.Masked(row.Item)), maxItem)
	}
	if row.Cause != nil {
		reason.Text += ": " + row.Cause.ShownTo(x.ShowsDag).String()
	}
	switch task := graph.Task(row.TaskID); {
	case row.State == models.TaskSkipped:
		reason.Remedy = "once the cause is gone, have it decided anew: " + clearCommand(run, plan.Decider(row))
	case row.Excused:
		reason.Text, reason.Remedy = reason.Text+" (the failure is allowed)", "to run it again: "+clearCommand(run, row.InstanceKey)
	case row.State == models.TaskFailed && checksUpstream(task):
		before := models.InstanceKey{TaskID: task.Upstream[0].From, MapIndex: models.NoIndex}
		reason.Remedy += "; or if the data is to be made again, clear the task that makes it, as in " + clearCommand(run, before)
	}
	child, err := x.failedChild(ctx, row)
	if err != nil {
		return reason, err
	}
	if child == nil {
		reason.Log, err = x.lastLines(ctx, row)
		return reason, err
	}
	inner, err := x.finishedRun(ctx, child)
	if err != nil {
		return reason, err
	}
	// The remedy is the parent's, since a retry of the parent also reopens the run of the sub-DAG.
	inner[0].Remedy = reason.Remedy
	return inner[0].within(child, reason.Task), nil
}

// checksUpstream reports whether a task is an SQL check with upstream tasks. Retrying only the check would test the
// same rows again.
func checksUpstream(task *dag.Task) bool {
	if task == nil || task.StepName() != dag.SQLStep || len(task.Upstream) == 0 {
		return false
	}
	input := task.Commands[0].Step.Input
	return !input["check"].IsZero() || !input["check_query"].IsZero()
}

// failedChild returns the sub-DAG run that failed a task instance, or nil if there is none or it is hidden.
func (x *explanation) failedChild(ctx context.Context, row *models.TaskInstance) (*models.DagRun, error) {
	if row.State != models.TaskFailed || x.subRuns >= maxSubRuns {
		return nil, nil
	}
	attempts, err := x.Store.Attempts.List(ctx, row.InstanceKey)
	if len(attempts) == 0 {
		return nil, err
	}
	last := &attempts[len(attempts)-1]
	if last.Child == "" || !x.ShowsDag(last.Child) {
		return nil, nil
	}
	x.subRuns++
	child, err := x.Store.Runs.Newest(ctx, store.RunFilter{Dag: last.Child, RunID: plan.ChildRunID(last)})
	if child == nil || !child.State.Finished() || child.State == models.RunSuccess {
		return nil, err
	}
	return child, nil
}

// lastLines returns the end of the log of an instance's newest attempt, unless it has not run since it was cleared.
func (x *explanation) lastLines(ctx context.Context, row *models.TaskInstance) ([]string, error) {
	if row.Tries == 0 || row.StartedAt == nil {
		return nil, nil
	}
	tail, err := x.Store.Logs.Tail(ctx, models.AttemptKey{InstanceKey: row.InstanceKey, Number: row.Tries}, logLines)
	if tail == "" {
		return nil, err
	}
	lines := strings.Split(tail, "\n")
	// Lines that repeat the reason are dropped. A built-in step logs its reason, and a sensor does so at each check.
	for len(lines) > 0 && strings.HasSuffix(": "+row.Cause.String(), ": "+lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	lines = lines[max(0, len(lines)-logLines):]
	for i, line := range lines {
		lines[i] = dag.Shorten(line, maxLogLine)
	}
	return lines, err
}
