package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// publishGrace is how long after a DAG's creation its waits tolerate a target DAG that does not exist. A large folder
// is published in batches, so the target may come later.
const publishGrace = 10 * time.Second

// waitStatus is the status of a wait for another DAG. An empty state means that the wait goes on, and cause says why.
type waitStatus attemptResult

func (v waitStatus) ended() bool { return v.state != "" }

var targetMet = waitStatus{state: models.AttemptSuccess}

func awaiting(cause models.Cause) waitStatus { return waitStatus{cause: &cause} }

// endedAs ends the wait in this state, and keeps its cause. A failure is final, since a retry would fail the same way.
func (v waitStatus) endedAs(state models.AttemptState) waitStatus {
	v.state, v.final = state, state == models.AttemptFailed
	return v
}

func (s *State) checkTarget(ti *instance) (_ waitStatus, answered bool) {
	target := ti.task.Wait.Dag
	d := s.published(target.ID)
	if d == nil {
		// The question is asked only so that the task is reviewed again when the DAG is published.
		_, answered = s.ask(ti, Question{Dag: target.ID})
		unknown := awaiting(models.Cause{Kind: models.CauseNoDag, Dag: target.ID})
		if s.reached(ti, ti.run.dag.Dag.CreatedAt.Add(publishGrace)) {
			return unknown.endedAs(models.AttemptFailed), answered
		}
		return unknown, answered
	}
	dates := ti.targetDates(d)
	switch {
	case target.Match == dag.MatchLatest:
		return s.checkLatest(ti, d, dates[0])
	case target.Match == dag.MatchExact:
		return s.checkExact(ti, d, dates[0])
	case !d.hasTicks():
		return awaiting(models.Cause{Kind: models.CauseNoSchedule, Dag: target.ID}).endedAs(models.AttemptFailed), true
	case len(dates) > maxTargetTicks:
		return awaiting(models.Cause{Kind: models.CauseTooManyTicks, Dag: target.ID, Count: maxTargetTicks}).endedAs(models.AttemptFailed), true
	}
	findings, answered := s.ask(ti, Question{Dag: target.ID, Task: target.Task, From: dates[0], To: dates[len(dates)-1]})
	return s.statusOfDates(ti, d, dates, findings), answered
}

// checkExact checks the other DAG's run for the date of one tick. It prefers a run with the waiting run's own logical
// date, which exists when one manual run has started both DAGs.
func (s *State) checkExact(ti *instance, d *dagState, date time.Time) (_ waitStatus, answered bool) {
	own := ti.offset(ti.run.row.LogicalDate, d)
	q := Question{Dag: d.Dag.ID, Task: ti.task.Wait.Dag.Task, From: date, To: own, EndsOnly: true}
	if own.Before(date) {
		q.From, q.To = own, date
	}
	findings, answered := s.ask(ti, q)
	if runOn(findings, own) != nil {
		date = own
	}
	return s.statusOfDates(ti, d, []time.Time{date}, findings), answered
}

// checkLatest checks the other DAG's newest run up to a date. While that DAG is catching up, it waits for the runs that
// are still to come.
func (s *State) checkLatest(ti *instance, d *dagState, date time.Time) (_ waitStatus, answered bool) {
	findings, answered := s.ask(ti, Question{Dag: d.Dag.ID, Task: ti.task.Wait.Dag.Task, To: date, Latest: true})
	if d.hasTicks() && d.Spec().Catchup == timetable.CatchupAll && !d.Dag.Missing {
		if s.hasDueTick(d, findings, date) || s.justPlanned(d) {
			return awaiting(models.Cause{Kind: models.CauseCatchingUp, Dag: d.Dag.ID, Date: date}), answered
		}
	}
	switch {
	case len(findings) > 0:
		date = findings[0].LogicalDate
	case d.hasTicks():
		date = stored(d.timetable.TickOf(d.timetable.At(date)).Logical)
	}
	return s.statusOfDates(ti, d, []time.Time{date}, findings), answered
}

// hasDueTick reports whether a DAG's catch-up has yet to run a tick up to a date that is newer than the run in findings.
func (s *State) hasDueTick(d *dagState, findings []FoundRun, date time.Time) bool {
	cursor := d.cursor(s.runningSince)
	due := d.timetable.Due(cursor, s.now, 1).Ticks
	if len(due) > 0 && len(findings) > 0 && !due[0].Logical.After(findings[0].LogicalDate) {
		// The run went ahead of the catch-up, and the ticks after it may have no runs yet.
		cursor.Last = d.timetable.At(findings[0].LogicalDate).Fire
		due = d.timetable.Due(cursor, s.now, 1).Ticks
	}
	return len(due) > 0 && !due[0].Logical.After(date)
}

func runOn(findings []FoundRun, date time.Time) *FoundRun {
	at, found := slices.BinarySearchFunc(findings, date, func(f FoundRun, date time.Time) int { return f.LogicalDate.Compare(date) })
	if !found {
		return nil
	}
	return &findings[at]
}

// statusOfDates combines the statuses of the other DAG's runs on these dates. The wait succeeds once all of them are
// met, and ends at once if any of them fails or skips it.
func (s *State) statusOfDates(ti *instance, d *dagState, dates []time.Time, findings []FoundRun) waitStatus {
	first, absent := map[models.AttemptState]waitStatus{}, false
	for _, date := range dates {
		var v waitStatus
		switch f := runOn(findings, date); {
		case f != nil:
			v = s.statusOfRun(ti, f)
		case absent:
			// The schedule passes the dates in order, so only the first date without a run needs checking.
			continue
		default:
			v, absent = s.statusWithoutRun(ti, d, date), true
		}
		first[v.state] = cmp.Or(first[v.state], v)
	}
	return cmp.Or(first[models.AttemptFailed], first[models.AttemptSkipped], first[""], targetMet)
}

func (s *State) statusOfRun(ti *instance, f *FoundRun) waitStatus {
	target := ti.task.Wait.Dag
	v := f.statusFor(target)
	if !v.ended() && s.waitsForItself(ti, f) {
		return awaiting(models.Cause{Kind: models.CauseCircularWait, Dag: target.ID, Run: f.RunID}).endedAs(models.AttemptFailed)
	}
	return v
}

func (f *FoundRun) statusFor(target *dag.Target) waitStatus {
	because := func(kind models.CauseKind, state string) waitStatus {
		task := models.InstanceKey{TaskID: target.Task, MapIndex: models.NoIndex}
		return awaiting(models.Cause{Kind: kind, Dag: target.ID, Run: f.RunID, Task: task, Text: state})
	}
	switch whole := target.Task == ""; {
	case whole && f.AllSkipped:
		return ifSkipped(target, because(models.CauseRunSkipped, ""))
	case whole && f.State == models.RunSuccess:
		return targetMet
	case whole:
		return failFast(target, f.State.Finished(), because(models.CauseRunState, string(f.State)))
	case f.TaskState == "":
		return because(models.CauseNoTask, "").endedAs(models.AttemptFailed)
	case f.TaskState == models.TaskFailed && f.Excused:
		// The wait fails at once: the failure is allowed in the task's own run, so nobody will retry the task.
		return because(models.CauseAllowedFailure, "").endedAs(models.AttemptFailed)
	case f.TaskState == models.TaskSuccess || f.Excused:
		return targetMet
	case f.TaskState == models.TaskSkipped:
		return ifSkipped(target, because(models.CauseTaskSkipped, ""))
	default:
		return failFast(target, f.TaskState.Finished(), because(models.CauseTaskState, string(f.TaskState)))
	}
}

func ifSkipped(target *dag.Target, v waitStatus) waitStatus {
	switch target.IfSkipped {
	case dag.PassIfSkipped:
		return targetMet
	case dag.FailIfSkipped:
		return v.endedAs(models.AttemptFailed)
	default:
		return v.endedAs(models.AttemptSkipped)
	}
}

func failFast(target *dag.Target, failed bool, v waitStatus) waitStatus {
	if failed && target.FailFast {
		return v.endedAs(models.AttemptFailed)
	}
	return v
}
