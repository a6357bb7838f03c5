package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// timed is the run or the task that a time limit is about.
type timed struct {
	name           string
	started, ended *time.Time
	succeeded      bool
	// task is nil for the run.
	task *task
}

func (r *run) timedBy(limit *models.TimeLimit) timed {
	if limit.Task == "" {
		return timed{name: "the run", started: r.row.StartedAt, ended: r.row.EndedAt, succeeded: r.row.State == models.RunSuccess}
	}
	t := r.task(limit.Task)
	if t == nil {
		return timed{}
	}
	row := &t.whole.row
	subject := timed{name: "task " + string(t.ID), started: row.StartedAt, succeeded: outcomeOf(row) == models.TaskSuccess, task: t}
	if row.State.Finished() {
		subject.ended = row.EndedAt
	}
	return subject
}

// watchLimits acts, once for each, on the time limits that a run has broken.
func (s *State) watchLimits(r *run) {
	for i := range r.row.Options.Limits {
		limit := &r.row.Options.Limits[i]
		subject := r.timedBy(limit)
		if subject.started == nil || slices.Contains(r.row.Lapsed, i) {
			continue
		}
		allowed := time.Duration(limit.Seconds) * time.Second
		due := subject.started.Add(allowed)
		cause := fmt.Sprintf("%s did not end within its time limit of %s", subject.name, timetable.FormatDuration(allowed))
		switch {
		case subject.ended == nil && s.reached(r, due), subject.ended != nil && subject.ended.After(due):
		case subject.ended != nil && limit.Succeed && !subject.succeeded:
			cause, due = fmt.Sprintf("%s was to succeed within %s, and has ended otherwise", subject.name, timetable.FormatDuration(allowed)), s.now
		default:
			continue
		}
		s.editRun(r).Lapsed = append(slices.Clone(r.row.Lapsed), i)
		notice := noticeOf(&r.row, models.EventDeadline, cause, s.now)
		notice.TaskID = limit.Task
		s.output(r).miss(notice, due, dag.MailTo(limit.Emails, models.EventDeadline))
		switch {
		case !limit.Stop || subject.ended != nil:
		case subject.task == nil:
			s.endRun(r, models.RunCancelled, cause)
		default:
			s.stopTask(subject.task, cause)
		}
	}
}

// stopTask ends the open attempts of a task, its items and its members. Each counts as a failure, and may be retried.
func (s *State) stopTask(t *task, reason string) {
	for _, n := range append([]*node{&t.whole}, t.items...) {
		if a := n.attempt; a != nil && a.State.Open() && a.StopReason == "" {
			s.stop(n, reason)
			n.wake(s)
		}
	}
	for _, member := range t.members {
		s.stopTask(member, reason)
	}
}
