package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// timeLimit is one of a run's options, or a promise of its DAG.
type timeLimit struct {
	models.TimeLimit
	// by, if set, is when it is due. Otherwise that is Seconds after the start.
	by time.Time
	// start is set if the subject need only have started.
	start   bool
	message string
	// fault is why a promise cannot be worked out.
	fault error
}

// limitsOf lists them in the order that Lapsed counts in.
func (s *State) limitsOf(r *run) []timeLimit {
	if r.limits != nil || len(r.tasks) == 0 {
		return r.limits
	}
	for _, limit := range r.row.Options.Limits {
		r.limits = append(r.limits, timeLimit{TimeLimit: limit})
	}
	// A backfill is late by its nature.
	for i := 0; i < len(r.graph.Promises) && r.row.Backfill == 0; i++ {
		r.limits = append(r.limits, s.workOut(r, &r.graph.Promises[i]))
	}
	return r.limits
}

func (s *State) workOut(r *run, promise *dag.Promise) timeLimit {
	ti := &cmp.Or(r.task(promise.Task), &r.tasks[0]).whole
	by, errBy := evaluate(s, ti, promise.By, dag.Languages.Value)
	emails, errEmails := evaluate(s, ti, promise.Emails, dag.Languages.Text)
	message, errMessage := s.message(ti, promise.Message)
	limit := timeLimit{start: promise.Start, message: message}
	if err := cmp.Or(errBy, errEmails, errMessage); err != nil {
		limit.fault = errors.New(s.vaultOf(r).Message(err.Error()))
	}
	limit.by, _ = by.(time.Time)
	allowed, _ := by.(time.Duration)
	limit.Task, limit.Seconds = promise.Task, int(allowed/time.Second)
	limit.Emails = strings.Fields(strings.ReplaceAll(emails, ",", " "))
	return limit
}

// timed is the run or the task that a time limit is about.
type timed struct {
	name           string
	started, ended *time.Time
	succeeded      bool
	// task is nil for the run.
	task *task
}

// timedBy returns false for a task that the run does not have, or that has finished without starting.
func (r *run) timedBy(id models.TaskID) (timed, bool) {
	if id == "" {
		return timed{name: "the run", started: r.row.StartedAt, ended: r.row.EndedAt, succeeded: r.row.State == models.RunSuccess}, true
	}
	t := r.task(id)
	if t == nil {
		return timed{}, false
	}
	row := &t.whole.row
	subject := timed{name: "task " + string(t.ID), started: row.StartedAt, succeeded: outcomeOf(row) == models.TaskSuccess, task: t}
	if row.State.Finished() {
		subject.ended = row.EndedAt
	}
	return subject, subject.started != nil || subject.ended == nil
}

// breach says how a limit has been broken and since when, or returns "".
func (s *State) breach(r *run, limit *timeLimit, subject timed) (cause string, due time.Time) {
	allowed := timetable.FormatDuration(time.Duration(limit.Seconds) * time.Second)
	goal, met, due := "end by "+DescribeTime(limit.by), subject.ended, limit.by
	switch {
	case limit.fault != nil:
		return fmt.Sprintf("there is no telling when %s is due: %v", subject.name, limit.fault), s.now
	case limit.start:
		goal, met = "start by "+DescribeTime(due), cmp.Or(subject.started, subject.ended)
	case due.IsZero() && subject.started == nil:
		return "", due
	case due.IsZero():
		goal, due = "end within its time limit of "+allowed, subject.started.Add(time.Duration(limit.Seconds)*time.Second)
	}
	switch {
	case met == nil && s.reached(r, due), met != nil && met.After(due):
		return subject.name + " did not " + goal, due
	case met != nil && limit.Succeed && !subject.succeeded:
		return fmt.Sprintf("%s was to succeed within %s, and has ended otherwise", subject.name, allowed), s.now
	default:
		return "", due
	}
}

// watchLimits acts, once for each, on the time limits and promises that a run has broken.
func (s *State) watchLimits(r *run) {
	limits := s.limitsOf(r)
	for i := range limits {
		limit := &limits[i]
		subject, applies := r.timedBy(limit.Task)
		if !applies || slices.Contains(r.row.Lapsed, i) {
			continue
		}
		cause, due := s.breach(r, limit, subject)
		if cause == "" {
			continue
		}
		s.editRun(r).Lapsed = append(slices.Clone(r.row.Lapsed), i)
		notification, rules := newNotification(&r.row, models.EventDeadline, cause, s.now), dag.MailTo(limit.Emails, models.EventDeadline)
		if notification.TaskID = limit.Task; len(rules) > 0 {
			rules[0].Message = dag.Literal(limit.message)
		}
		s.planFor(r).miss(notification, due, rules)
		switch {
		case !limit.Stop || subject.ended != nil:
		case subject.task == nil:
			s.stopRun(r, models.RunCancelled, cause)
		default:
			s.stopTask(subject.task, cause)
		}
	}
}

// stopTask ends the open attempts of a task, its items and its members. Each counts as a failure, and may be retried.
func (s *State) stopTask(t *task, reason string) {
	for _, ti := range append([]*instance{&t.whole}, t.items...) {
		if a := ti.attempt; a != nil && a.State.Open() && a.StopReason == "" {
			s.stop(ti, reason)
			ti.markForReview(s)
		}
	}
	for _, member := range t.members {
		s.stopTask(member, reason)
	}
}
