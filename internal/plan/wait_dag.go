package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// publishGrace is how long a new DAG waits for the DAG that it names to appear, since a large folder is published in
// batches.
const publishGrace = 10 * time.Second

// waitStatus is where a wait for another DAG stands. With an empty state it goes on waiting, for the cause given.
type waitStatus attemptResult

func (v waitStatus) ended() bool { return v.state != "" }

var targetMet = waitStatus{state: models.AttemptSuccess}

func awaiting(cause models.Cause) waitStatus { return waitStatus{cause: &cause} }

// endedAs turns the status into a result with the same reason. A failure is not retried, since a retry would find the
// same.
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

// checkExact checks the other DAG's run for a tick's date. A run with exactly the waiting run's logical date is
// preferred, as when one manual run has started both.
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
		due := d.timetable.Due(d.cursor(s.runningSince), s.now, 1).Ticks
		behind := len(due) > 0 && !due[0].Logical.After(date) && (len(findings) == 0 || due[0].Logical.After(findings[0].LogicalDate))
		if behind || s.justPlanned(d) {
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

func runOn(findings []FoundRun, date time.Time) *FoundRun {
	at, found := slices.BinarySearchFunc(findings, date, func(f FoundRun, date time.Time) int { return f.LogicalDate.Compare(date) })
	if !found {
		return nil
	}
	return &findings[at]
}

// statusOfDates passes when the run of every date passes. One run that fails or skips the wait decides it at once.
func (s *State) statusOfDates(ti *instance, d *dagState, dates []time.Time, findings []FoundRun) waitStatus {
	first, absent := map[models.AttemptState]waitStatus{}, false
	for _, date := range dates {
		var v waitStatus
		switch f := runOn(findings, date); {
		case f != nil:
			v = s.statusOfRun(ti, f)
		case absent:
			// Ticks get their runs in order, so the first that has none speaks for the rest.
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
		// Nobody will retry the task, since its own run succeeds. Waiting longer would be of no use.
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
