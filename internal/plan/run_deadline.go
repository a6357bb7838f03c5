package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// watchDeadline records, once, that a run is still open at its deadline.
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
		notification := newNotification(&r.row, models.EventDeadline, r.describeDelay(), s.now)
		notification.Attempt = r.firstTried(models.TaskRunning).lastAttempt()
		s.planFor(r).miss(notification, deadline, r.graph.NotifyOf(&r.row))
	}
}

func (a *Alerts) miss(notification models.Notification, deadline time.Time, rules []dag.Notify) {
	notification.Deadline = new(stored(deadline))
	a.Notifications = append(a.Notifications, copyPerRule(notification, rules)...)
	a.Misses = append(a.Misses, models.MissedDeadline{
		DagID: notification.DagID, RunID: notification.RunID, LogicalDate: notification.LogicalDate, Deadline: *notification.Deadline,
	})
}

// describeDelay says how far a late run has come.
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

// missTicks records one miss for ticks that get no run: that of the first since which the DAG has been scheduled.
// Its deadline may lie ahead, and then the record and its notifications wait for that in the database.
func (s *State) missTicks(d *dagState, plan *DagPlan, span timetable.Span, reason string) {
	if d.Graph.Deadline == (dag.Deadline{}) {
		return
	}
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
	plan.miss(newNotification(&run, models.EventDeadline, ticks+" got no run: "+reason, s.now), deadline, d.Graph.Notify)
}
