package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// maxRuns bounds the open runs of a DAG whose tasks are looked at.
const maxRuns = 32

// Unloaded explains a DAG that has never been read, because its file has these errors.
func Unloaded(id models.DagID, faults []models.DagError) Why {
	return summarise(fmt.Sprintf("DAG %s has not been loaded", id), fileReasons(faults, ""))
}

func fileReasons(faults []models.DagError, effect string) (reasons []Reason) {
	const shown = 3
	for _, fault := range faults[:min(len(faults), shown)] {
		text := "the file " + fault.File + " has an error"
		if fault.Line > 0 {
			text += fmt.Sprint(" at line ", fault.Line)
		}
		reasons = append(reasons, Reason{Text: text + ": " + fault.Message})
	}
	if more := len(faults) - shown; more > 0 {
		reasons = append(reasons, Reason{Text: "it has " + dag.Count(more, "more error") + ": see `tideway dags errors`"})
	}
	if len(reasons) > 0 {
		reasons[len(reasons)-1].Release = "correct the file" + effect
	}
	return reasons
}

// Dag says what keeps a DAG from being scheduled, what its open runs wait for, why one has failed, and what
// starts its next. faults are the errors of its files.
func (e Explainer) Dag(ctx context.Context, d *plan.DagFacts, faults []models.DagError) (Why, error) {
	q := &inquiry{Explainer: e}
	defer q.leave()
	if err := q.consult(ctx); err != nil {
		return Why{}, err
	}
	open := q.runsOf(d.Dag.ID)
	lack, lackErr := q.lackOfScheduler(ctx)
	status, statusErr := q.status(ctx, d)
	runs, runsErr := q.runReasons(ctx, d, open)
	failure, failureErr := q.standingFailure(ctx, d.Dag.ID)
	gaps, gapsErr := q.backfillFailures(ctx, d.Dag.ID)
	dropped, droppedErr := q.droppedTicks(ctx, d)
	// A paused DAG says so itself.
	runs = slices.DeleteFunc(runs, func(r Reason) bool {
		return slices.ContainsFunc(status, func(other Reason) bool { return other.Text == r.Text })
	})
	reasons := slices.Concat(lack, status, fileReasons(faults, "; its last good version stays in use meanwhile"), runs, failure)
	rest := slices.Concat(gaps, nextRun(d, q.Store.Now()), misfits(d), dropped)

	head := fmt.Sprintf("DAG %s is not running", d.Dag.ID)
	if len(open) > 0 {
		head = fmt.Sprintf("DAG %s has %s", d.Dag.ID, dag.Count(len(open), "open run"))
	} else if len(failure) > 0 && len(failure) == len(reasons) {
		head += ", and a run has failed"
	}
	return summarise(head, append(reasons, rest...)), cmp.Or(lackErr, statusErr, runsErr, failureErr, gapsErr, droppedErr)
}

// runsOf returns the open runs of a DAG, those that have started first.
func (q *inquiry) runsOf(id models.DagID) []*models.DagRun {
	var started, queued []*models.DagRun
	for i := range q.open {
		switch run := &q.open[i].Run; {
		case run.DagID != id:
		case run.State == models.RunQueued:
			queued = append(queued, run)
		default:
			started = append(started, run)
		}
	}
	byKey := func(a, b *models.DagRun) int { return cmp.Compare(a.Key, b.Key) }
	slices.SortFunc(started, byKey)
	slices.SortFunc(queued, byKey)
	return append(started, queued...)
}

// status returns what keeps the DAG from being scheduled at all.
func (q *inquiry) status(ctx context.Context, d *plan.DagFacts) (reasons []Reason, err error) {
	if d.Dag.Missing {
		release := "put the file back into the DAG folder"
		if d.Dag.Uploaded {
			release = fmt.Sprintf("deploy a version of project %s that has it", d.Dag.Project)
		}
		reasons = append(reasons, Reason{Text: "its file " + d.Dag.File + " is gone, or no longer defines it", Release: release})
	}
	if lock := d.Dag.Lock; lock != nil {
		reasons = append(reasons, Reason{
			Text:    fmt.Sprintf("the DAG has been %s since %s, and gets no new runs", lock, plan.DescribeTime(lock.At)),
			Release: fmt.Sprintf("an admin of its project can unlock it: `tideway dags unlock %s`", d.Dag.ID),
		})
	}
	if d.Dag.Paused {
		text, err := q.pausedDag(ctx, d)
		if err != nil {
			return nil, err
		}
		reasons = append(reasons, Reason{Text: text, Release: fmt.Sprintf("unpause it: `tideway dags unpause %s`. %s", d.Dag.ID, q.unpausing(d))})
	}
	return reasons, nil
}

// runReasons explains the open runs, with one reason for all that wait alike.
func (q *inquiry) runReasons(ctx context.Context, d *plan.DagFacts, open []*models.DagRun) (reasons []Reason, err error) {
	first, others := map[string]int{}, map[int]int{}
	for i, run := range open {
		var found []Reason
		if hold := q.planner.ExplainRun(run.Key); i < maxRuns {
			found, err = q.openRun(ctx, run)
		} else if hold.Kind == plan.AtLimit {
			found = []Reason{{Text: hold.Text, Release: hold.Remedy}}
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
		reasons = append(reasons, Reason{Text: fmt.Sprintf("the tasks of %s were not looked at", dag.Count(more, "newer run")), Release: "ask about one of them"})
	}
	return reasons, nil
}

// standingFailure explains the failed run that no later success has made up for, if there is one.
func (q *inquiry) standingFailure(ctx context.Context, id models.DagID) ([]Reason, error) {
	failed, err := q.Store.Runs.StandingFailures(ctx, id, store.Window{Limit: 1})
	if len(failed) == 0 {
		return nil, err
	}
	last := &failed[0]
	reasons, err := q.resultOf(ctx, last)
	for i := range reasons {
		reasons[i].RunID = last.RunID
	}
	return reasons, err
}

// backfillFailures names the failed dates of the newest backfill, which the success of later dates would hide.
func (q *inquiry) backfillFailures(ctx context.Context, id models.DagID) ([]Reason, error) {
	newest, err := q.Store.Backfills.List(ctx, models.Backfill{DagID: id}, store.Window{Limit: 1})
	if len(newest) == 0 {
		return nil, err
	}
	backfill := &newest[0]
	failed, err := q.Store.Backfills.FailedDates(ctx, backfill)
	if len(failed) == 0 {
		return nil, err
	}
	dates := make([]string, len(failed))
	for i := range failed {
		dates[i] = plan.DescribeTime(failed[i].LogicalDate)
	}
	return []Reason{{
		Text:    fmt.Sprintf("backfill %d has %s: %s", backfill.ID, dag.Count(len(dates), "failed date"), firstFew(dates)),
		Release: fmt.Sprintf("ask about each, as in `tideway why %s %s`; a backfill with `--reprocess failed` runs them all again", id, failed[0].RunID),
	}}, nil
}

// droppedTicks tells of the newest ticks if they got no run.
func (q *inquiry) droppedTicks(ctx context.Context, d *plan.DagFacts) ([]Reason, error) {
	spans, err := q.Store.Dags.DroppedTicks(ctx, d.Dag.ID, 1)
	if len(spans) == 0 {
		return nil, err
	}
	// After an outage the newest tick runs and those before it are dropped, which is news until the next has fired.
	span := &spans[0]
	if table, err := timetable.New(d.Spec()); err == nil && d.Dag.LastTick != nil {
		if next, ok := table.Next(span.LastTick); ok && next.Fire.Before(*d.Dag.LastTick) {
			return nil, nil
		}
	}
	return []Reason{{
		Text:    describeTicks(span.FirstTick, span.LastTick) + " got no run: " + span.Reason,
		Release: fmt.Sprintf("to make up for that, use `tideway backfills create %s`", d.Dag.ID),
	}}, nil
}

func describeTicks(first, last time.Time) string {
	if first.Equal(last) {
		return "the tick at " + plan.DescribeTime(first)
	}
	return fmt.Sprintf("the ticks from %s to %s", plan.DescribeTime(first), plan.DescribeTime(last))
}

// nextRun says what starts the next run of a DAG that is scheduled.
func nextRun(d *plan.DagFacts, now time.Time) []Reason {
	if d.Dag.Paused || d.Dag.Missing || d.Dag.Lock != nil {
		return nil
	}
	return []Reason{trigger(d, now)}
}

// misfits tells of the choices of a stored schedule that the DAG has outgrown.
func misfits(d *plan.DagFacts) (reasons []Reason) {
	if d.Schedule == nil {
		return nil
	}
	fit, release := d.CheckSchedule(), fmt.Sprintf("set it again with `tideway dags schedule %s`", d.Dag.ID)
	if fit.Err != nil {
		reasons = append(reasons, Reason{Text: "each tick fails: " + fit.Err.Error(), Release: release})
	}
	if len(fit.Ignored) > 0 {
		reasons = append(reasons, Reason{Text: "its stored schedule names what the DAG no longer has, which is passed over: " + firstFew(fit.Ignored), Release: release})
	}
	return reasons
}

// trigger says what a DAG's next run waits for.
func trigger(d *plan.DagFacts, now time.Time) Reason {
	spec, byHand := d.Spec(), fmt.Sprintf("`tideway dags trigger %s`", d.Dag.ID)
	if awaited := d.AwaitedAssets(); len(awaited) > 0 {
		return Reason{Text: "it waits for these assets to be produced: " + firstFew(awaited), Release: "have the tasks that produce them succeed, or start a run: " + byHand}
	}
	if len(d.Assets()) > 0 {
		return Reason{Text: "its assets have been produced, and it gets a run once max_active_runs allows"}
	}
	if !spec.Fires() {
		return Reason{Text: "it has no schedule, so it runs only when it is asked to", Release: "start a run: " + byHand}
	}
	table, err := timetable.New(spec)
	if err != nil {
		return Reason{Text: "its schedule cannot be read: " + err.Error(), Release: "correct the schedule"}
	}
	switch next, ok := table.Next(now); {
	case d.Schedule != nil && ok:
		return Reason{Text: fmt.Sprintf("its next tick is at %s, by the schedule that %s has set", plan.DescribeTime(next.Fire), d.Schedule.SetBy)}
	case d.Schedule != nil:
		return Reason{
			Text:    fmt.Sprintf("the schedule that %s has set has no more ticks", d.Schedule.SetBy),
			Release: fmt.Sprintf("set another with `tideway dags schedule %s`, or go back to its file's with `tideway dags unschedule %[1]s`", d.Dag.ID),
		}
	case !ok && !spec.End.IsZero():
		return Reason{Text: "its schedule has no more ticks, as its end_date is " + plan.DescribeTime(spec.End), Release: "move end_date, or start a run: " + byHand}
	case !ok:
		return Reason{Text: "its schedule has no more ticks", Release: "change the schedule, or start a run: " + byHand}
	case spec.Start.After(now):
		return Reason{Text: fmt.Sprintf("its start_date is %s, so its first tick is at %s", plan.DescribeTime(spec.Start), plan.DescribeTime(next.Fire))}
	default:
		return Reason{Text: "its next tick is at " + plan.DescribeTime(next.Fire)}
	}
}
