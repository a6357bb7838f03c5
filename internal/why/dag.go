package why

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// maxRuns bounds the open runs of a DAG whose tasks one answer looks at.
const maxRuns = 32

// Unloaded explains a DAG that has never been published, because its file has the given errors.
func Unloaded(id models.DagID, fileErrors []models.DagError) Answer {
	return summarise(fmt.Sprintf("DAG %s has not been loaded", id), fileReasons(fileErrors, ""))
}

func fileReasons(fileErrors []models.DagError, effect string) (reasons []Reason) {
	const shown = 3
	for _, fileError := range fileErrors[:min(len(fileErrors), shown)] {
		text := "the file " + fileError.File + " has an error"
		if fileError.Line > 0 {
			text += fmt.Sprint(" at line ", fileError.Line)
		}
		reasons = append(reasons, Reason{Text: text + ": " + fileError.Message})
	}
	if more := len(fileErrors) - shown; more > 0 {
		reasons = append(reasons, Reason{Text: "it has " + dag.Count(more, "more error") + ": see `tideway dags errors`"})
	}
	if len(reasons) > 0 {
		reasons[len(reasons)-1].Remedy = "correct the file" + effect
	}
	return reasons
}

// Dag says what keeps a DAG from being scheduled, what its open runs wait for, why a run has failed, and what starts
// the next run. fileErrors are the errors in the DAG's files.
func (e Explainer) Dag(ctx context.Context, d *plan.DagFacts, fileErrors []models.DagError) (Answer, error) {
	x := &explanation{Explainer: e}
	defer x.unlockPlanner()
	if err := x.lockPlanner(ctx); err != nil {
		return Answer{}, err
	}
	open := x.openRunsOf(d.Dag.ID)
	stalled, stalledErr := x.Outages(ctx)
	status, statusErr := x.statusReasons(ctx, d)
	runs, runsErr := x.runReasons(ctx, d, open)
	failure, failureErr := x.standingFailure(ctx, d.Dag.ID)
	backfills, backfillsErr := BackfillFailures(ctx, e.Store.Backfills, d.Dag.ID, store.Window{Limit: 1}, time.Time{})
	dropped, droppedErr := x.droppedTicks(ctx, d)
	// A pause is reported once for the DAG, and not again for its runs.
	runs = slices.DeleteFunc(runs, func(r Reason) bool {
		return slices.ContainsFunc(status, func(other Reason) bool { return other.Text == r.Text })
	})
	reasons := slices.Concat(stalled, status, fileReasons(fileErrors, "; its last good version stays in use meanwhile"), runs, failure)
	rest := backfillReasons(backfills)
	if len(status) == 0 {
		rest = append(rest, nextRunCause(d, x.Store.Now()))
	}

	head := fmt.Sprintf("DAG %s is not running", d.Dag.ID)
	if len(open) > 0 {
		head = fmt.Sprintf("DAG %s has %s", d.Dag.ID, dag.Count(len(open), "open run"))
	} else if len(failure) > 0 && len(failure) == len(reasons) {
		head += ", and a run has failed"
	}
	return summarise(head, slices.Concat(reasons, rest, scheduleMismatches(d), dropped)), cmp.Or(stalledErr, statusErr, runsErr, failureErr, backfillsErr, droppedErr)
}

// statusReasons returns what keeps the DAG from being scheduled at all: a missing file, an unreadable version, a lock or
// a pause.
func (x *explanation) statusReasons(ctx context.Context, d *plan.DagFacts) (reasons []Reason, err error) {
	if d.Dag.Missing {
		remedy := "put the file back into the DAG folder"
		if d.Dag.Uploaded {
			remedy = fmt.Sprintf("deploy a version of project %s that has it", d.Dag.Project)
		}
		reasons = append(reasons, Reason{Text: "its file " + d.Dag.File + " is gone, or no longer defines it", Remedy: remedy})
	}
	if d.Graph.Unreadable != nil {
		reasons = append(reasons, Reason{Text: d.Graph.Unreadable.Error()})
	}
	if lock := d.Dag.Lock; lock != nil {
		reasons = append(reasons, Reason{
			Text:   fmt.Sprintf("the DAG has been %s since %s, and gets no new runs", lock, plan.DescribeTime(lock.At)),
			Remedy: fmt.Sprintf("an admin of its project can unlock it: `tideway dags unlock %s`", d.Dag.ID),
		})
	}
	if d.Dag.Paused {
		text, err := x.describeDagPause(ctx, d)
		if err != nil {
			return nil, err
		}
		reasons = append(reasons, Reason{Text: text, Remedy: fmt.Sprintf("unpause it: `tideway dags unpause %s`. %s", d.Dag.ID, x.describeUnpause(d))})
	}
	return reasons, nil
}

// runReasons explains the open runs. Runs that wait for the same thing share one reason.
func (x *explanation) runReasons(ctx context.Context, d *plan.DagFacts, open []*models.DagRun) (reasons []Reason, err error) {
	first, others := map[string]int{}, map[int]int{}
	for i, run := range open {
		var found []Reason
		if wait := x.planner.ExplainRun(run.Key); i < maxRuns {
			found, err = x.openRun(ctx, run)
		} else if wait.Kind == plan.AtLimit {
			found = []Reason{{Text: wait.Text, Remedy: wait.Remedy}}
		}
		if err != nil {
			return nil, err
		}
		for _, reason := range found {
			if at, known := first[reason.sentence()]; known {
				others[at]++
			} else {
				reason.RunID, first[reason.sentence()] = run.RunID, len(reasons)
				reasons = append(reasons, reason)
			}
		}
	}
	for at, count := range others {
		if reasons[at].Task != nil || !d.Dag.Paused {
			reasons[at].Text += fmt.Sprintf(" (the same in %s)", dag.Count(count, "more run"))
		}
	}
	if more := len(open) - maxRuns; more > 0 && open[maxRuns].State != models.RunQueued {
		reasons = append(reasons, Reason{Text: fmt.Sprintf("the tasks of %s were not looked at", dag.Count(more, "newer run")), Remedy: "ask about one of them"})
	}
	return reasons, nil
}

// standingFailure explains the failed run that no later success has made up for, if there is one.
func (x *explanation) standingFailure(ctx context.Context, id models.DagID) ([]Reason, error) {
	failed, err := x.Store.Runs.StandingFailures(ctx, id, store.Window{Limit: 1})
	if len(failed) == 0 {
		return nil, err
	}
	last := &failed[0]
	reasons, err := x.finishedRun(ctx, last)
	for i := range reasons {
		reasons[i].RunID = last.RunID
	}
	return reasons, err
}

// BackfillFailure is a backfill, with those of its dates whose runs have failed.
type BackfillFailure struct {
	models.Backfill
	Dates []store.BackfillDate
}

// BackfillFailures finds the failed dates of backfills, which the success of later dates would otherwise hide. It looks
// at the newest backfills of a DAG, or of all DAGs if id is "", and passes over those that ended before since.
func BackfillFailures(ctx context.Context, backfills store.Backfills, id models.DagID, window store.Window, since time.Time) (failures []BackfillFailure, _ error) {
	rows, err := backfills.List(ctx, models.Backfill{DagID: id}, window)
	for i := 0; i < len(rows) && err == nil; i++ {
		failure := BackfillFailure{Backfill: rows[i]}
		if failure.EndedAt != nil && failure.EndedAt.Before(since) {
			continue
		}
		if failure.Dates, err = backfills.FailedDates(ctx, &rows[i]); len(failure.Dates) > 0 {
			failures = append(failures, failure)
		}
	}
	return failures, err
}

func backfillReasons(failures []BackfillFailure) (reasons []Reason) {
	for _, b := range failures {
		dates := make([]string, len(b.Dates))
		for i := range b.Dates {
			dates[i] = plan.DescribeTime(b.Dates[i].LogicalDate)
		}
		reasons = append(reasons, Reason{
			Text:   fmt.Sprintf("backfill %d has %s: %s", b.ID, dag.Count(len(dates), "failed date"), firstFew(dates)),
			Remedy: fmt.Sprintf("ask about each, as in `tideway why %s %s`; a backfill with `--reprocess failed` runs them all again", b.DagID, b.Dates[0].RunID),
		})
	}
	return reasons
}
