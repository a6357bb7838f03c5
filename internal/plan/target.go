package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// maxTargetTicks bounds the runs that one wait with match: interval looks at.
const maxTargetTicks = 10_000

// sight is what a wait on another DAG finds: an outcome, or with no state, the reason to go on waiting.
type sight struct{ outcome }

func (v sight) ended() bool { return v.state != "" }

func (s *State) lookAtTarget(n *node) (_ sight, answered bool) {
	target := n.task.Wait.Dag
	dates, known := s.targetDates(n)
	if len(dates) > maxTargetTicks {
		return sight{outcome{
			state: models.AttemptFailed, final: true,
			reason: fmt.Sprintf("DAG %s has more than %d ticks in this run's interval: use match: latest", target.ID, maxTargetTicks),
		}}, true
	}
	if len(dates) == 0 {
		return sight{outcome{state: models.AttemptSuccess}}, true
	}
	q := Question{Dag: target.ID, Task: target.Task, From: dates[0], To: dates[len(dates)-1]}
	if target.Match == dag.MatchLatest {
		q.From, q.Latest = time.Time{}, true
	}
	findings, answered := s.ask(n, q)
	if !known {
		return sight{outcome{reason: fmt.Sprintf("there is no DAG %s", target.ID)}}, answered
	}
	if q.Latest && len(findings) > 0 {
		dates = []time.Time{findings[0].LogicalDate}
	}
	return judgeTarget(target, dates, findings), answered
}

// targetDates returns the logical dates that a wait is about, and whether its DAG exists.
func (s *State) targetDates(n *node) ([]time.Time, bool) {
	target, row := n.task.Wait.Dag, &n.run.row
	d := s.published(target.ID)
	if target.Match != dag.MatchInterval || d == nil || d.timetable == nil {
		return []time.Time{stored(row.LogicalDate.Add(target.Offset))}, d != nil
	}
	var dates []time.Time
	end := row.IntervalEnd.Add(target.Offset)
	for tick, ok := d.timetable.Next(row.IntervalStart.Add(target.Offset)); ok && !tick.Fire.After(end) && len(dates) <= maxTargetTicks; tick, ok = d.timetable.Next(tick.Fire) {
		dates = append(dates, stored(tick.Logical))
	}
	return dates, true
}

func judgeTarget(target *dag.Target, dates []time.Time, findings []Finding) sight {
	var awaited string
	for _, date := range dates {
		at, found := slices.BinarySearchFunc(findings, date, func(f Finding, date time.Time) int { return f.LogicalDate.Compare(date) })
		if !found {
			if awaited == "" {
				awaited = fmt.Sprintf("DAG %s has no run for %s", target.ID, DescribeTime(date))
			}
			continue
		}
		obstacle, failed := findings[at].obstacle(target)
		if failed && target.FailFast {
			return sight{outcome{state: models.AttemptFailed, reason: obstacle, final: true}}
		}
		if awaited == "" {
			awaited = obstacle
		}
	}
	if awaited != "" {
		return sight{outcome{reason: awaited}}
	}
	return sight{outcome{state: models.AttemptSuccess}}
}

// obstacle says why a run does not satisfy a wait, or is "".
func (f *Finding) obstacle(target *dag.Target) (why string, failed bool) {
	run := fmt.Sprintf("run %s of DAG %s", f.RunID, target.ID)
	switch {
	case target.Task == "" && f.State == models.RunSuccess, target.Task != "" && f.taskPassed():
		return "", false
	case target.Task == "":
		return fmt.Sprintf("the state of %s is %s", run, f.State), f.State.Finished()
	case f.TaskState == "":
		return fmt.Sprintf("%s has no task %s", run, target.Task), true
	default:
		return fmt.Sprintf("the state of task %s in %s is %s", target.Task, run, f.TaskState), f.TaskState.Finished()
	}
}
