package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// timeLimit is a time limit of one run, with its expressions evaluated.
type timeLimit struct {
	dag.TimeLimit
	// dueAt is zero for a limit that is due Seconds after the start.
	dueAt   time.Time
	message string
	// failure is why an expression could not be evaluated.
	failure *models.Cause
}

// limitsOf returns the time limits of a run, and evaluates them at the first call.
func (s *State) limitsOf(r *run) []timeLimit {
	if r.limits == nil && len(r.tasks) > 0 {
		for _, limit := range r.graph.TimeLimitsOf(&r.row) {
			r.limits = append(r.limits, s.evaluateLimit(r, limit))
		}
	}
	return r.limits
}

func (s *State) evaluateLimit(r *run, written dag.TimeLimit) timeLimit {
	limit := timeLimit{TimeLimit: written}
	if limit.Due.IsZero() {
		return limit
	}
	defer s.settleBudget(r)
	ti := &cmp.Or(r.task(limit.Task), &r.tasks[0]).whole
	due, errDue := evaluate(s, ti, limit.Due, dag.Languages.Value)
	emails, errEmails := evaluate(s, ti, limit.EmailsExpr, dag.Languages.Text)
	message, errMessage := s.message(ti, limit.Message)
	if err := cmp.Or(errDue, errEmails, errMessage); err != nil {
		limit.failure = s.causeOf(r, err)
	}
	limit.dueAt, _ = due.(time.Time)
	allowed, _ := due.(time.Duration)
	limit.Seconds, limit.message = int(allowed/time.Second), message
	limit.Emails = strings.Fields(strings.ReplaceAll(emails, ",", " "))
	return limit
}

// watchDeadline alerts, once, if a run is still open at its deadline. Unlike watchLimits, it is called before the run's
// tasks are reviewed, so that the alert names the tasks that were unfinished.
func (s *State) watchDeadline(r *run) {
	if r.row.DeadlineWatch == models.DeadlineMissed {
		return
	}
	deadline, has := r.graph.DeadlineOf(&r.row)
	if !has {
		return
	}
	switch late, waived := s.reached(r, deadline), r.row.DeadlineWatch == models.DeadlineWaived; {
	case waived && !late:
		s.editRun(r).DeadlineWatch = models.DeadlineWatched
	case late && !waived:
		s.editRun(r).DeadlineWatch = models.DeadlineMissed
		notification := newNotification(&r.row, models.EventDeadline, &models.Cause{Text: r.describeDelay()}, s.now)
		notification.Attempt = r.firstTried(models.TaskRunning).lastAttempt()
		s.planFor(r).miss(notification, deadline, r.graph.NotifyOf(&r.row))
	}
}

// watchLimits records each time limit that a run has newly broken, notifies of it, and stops the run or the task if the
// limit says so. Deadlines are left to watchDeadline.
func (s *State) watchLimits(r *run) {
	limits := s.limitsOf(r)
	for i := range limits {
		limit := &limits[i]
		subject, applies := r.subjectOf(limit.Task)
		if !applies || limit.IsDeadline() || slices.Contains(r.row.Lapsed, i) {
			continue
		}
		cause, due := s.breach(r, limit, subject)
		if cause == nil {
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

// limitSubject is the run or the task that a time limit is about.
type limitSubject struct {
	name           string
	started, ended *time.Time
	succeeded      bool
	// task is nil for the run.
	task *task
}

// subjectOf returns the task with this id, or the run itself for "". It returns false if the run lacks the task, or the
// task has finished without starting.
func (r *run) subjectOf(id models.TaskID) (limitSubject, bool) {
	if id == "" {
		return limitSubject{name: "the run", started: r.row.StartedAt, ended: r.row.EndedAt, succeeded: r.row.State == models.RunSuccess}, true
	}
	t := r.task(id)
	if t == nil {
		return limitSubject{}, false
	}
	row := &t.whole.row
	subject := limitSubject{name: "task " + string(t.ID), started: row.StartedAt, succeeded: outcomeOf(row) == models.TaskSuccess, task: t}
	if row.State.Finished() {
		subject.ended = row.EndedAt
	}
	return subject, subject.started != nil || subject.ended == nil
}

// breach says how a limit has been broken and since when. The cause is nil if the limit has not been broken.
func (s *State) breach(r *run, limit *timeLimit, subject limitSubject) (cause *models.Cause, due time.Time) {
	allowed := timetable.FormatDuration(time.Duration(limit.Seconds) * time.Second)
	goal, met, due := "end by "+DescribeTime(limit.dueAt), subject.ended, limit.dueAt
	switch {
	case limit.failure != nil:
		return models.Causef("there is no telling when %s is due", subject.name).Because(limit.failure), s.now
	case limit.ToStart:
		goal, met = "start by "+DescribeTime(due), cmp.Or(subject.started, subject.ended)
	case due.IsZero() && subject.started == nil:
		return nil, due
	case due.IsZero():
		goal, due = "end within its time limit of "+allowed, subject.started.Add(time.Duration(limit.Seconds)*time.Second)
	}
	switch {
	case met == nil && s.reached(r, due), met != nil && met.After(due):
		return models.Causef("%s did not %s", subject.name, goal), due
	case met != nil && limit.Succeed && !subject.succeeded:
		return models.Causef("%s was to succeed within %s, and has ended otherwise", subject.name, allowed), s.now
	default:
		return nil, due
	}
}

// stopTask ends the open attempts of a task, its items and its members. Each attempt counts as a failure, and
// may be retried.
func (s *State) stopTask(t *task, cause *models.Cause) {
	for _, ti := range append([]*instance{&t.whole}, t.items...) {
		if a := ti.attempt; a != nil && a.State.Open() && a.StopCause == nil {
			s.stop(ti, cause)
			ti.markForReview(s)
		}
	}
	for _, member := range t.members {
		s.stopTask(member, cause)
	}
}

// miss records a broken time limit, and plans a notification for each of the rules that asks for one.
func (a *Alerts) miss(notification models.Notification, deadline time.Time, rules []dag.Notify) {
	notification.Deadline = new(stored(deadline))
	a.Notifications = append(a.Notifications, copyPerRule(notification, rules)...)
	a.Misses = append(a.Misses, models.MissedDeadline{
		DagID: notification.DagID, RunID: notification.RunID, LogicalDate: notification.LogicalDate, Deadline: *notification.Deadline,
	})
}

// describeDelay describes the progress of a run that has missed its deadline, for the alert.
func (r *run) describeDelay() string {
	const shown = 5
	switch {
	case r.row.State == models.RunPaused:
		return "the run is paused"
	case r.pausedByDag():
		return "the DAG is paused"
	case r.awaitsRunSlot() && r.dag.Graph != nil && r.dag.full():
		return "the run has not started, as max_active_runs are open"
	case r.awaitsRunSlot():
		return "the run has not started"
	}
	words := []string{fmt.Sprintf("%d of its %d tasks have finished", len(r.tasks)-r.unfinished, len(r.tasks))}
	for i := 0; i < len(r.tasks) && len(words) <= shown; i++ {
		if row := &r.tasks[i].whole.row; !row.State.Finished() && row.State != models.TaskPending {
			words = append(words, fmt.Sprintf("%s is %s", row.TaskID, row.State))
		}
	}
	return strings.Join(words, "; ")
}

// missTicks records one missed deadline for a whole span of ticks that get no run. It uses the deadline of the span's
// first tick after ScheduledSince. If that deadline is in the future, the record is written now, but is listed and
// notified only once the deadline has passed.
func (s *State) missTicks(d *dagState, plan *DagPlan, span timetable.Span, reason string) {
	tick, found := d.timetable.Next(later(d.Dag.ScheduledSince, span.First.Add(-time.Microsecond)))
	deadline, has := d.Graph.DeadlineAfter(tick.Fire)
	if !found || !has || tick.Fire.After(span.Last) {
		return
	}
	format := func(t time.Time) string { return t.In(d.timetable.Zone()).Format(dag.TimeLayout) }
	ticks := "the tick at " + format(tick.Fire)
	if span.Last.After(tick.Fire) {
		ticks = fmt.Sprintf("the ticks from %s to %s", format(tick.Fire), format(span.Last))
	}
	run := NewRun(&d.Dag, models.ScheduledRun, tick, "", s.now)
	run.RunID = ""
	plan.miss(newNotification(&run, models.EventDeadline, models.Causef("%s got no run", ticks).Because(models.Quote(reason)), s.now), deadline, d.Graph.Notify)
}
