package plan

import (
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// A notification is created in the same plan as the change that it reports, so neither is written without the other.

// newNotification returns a notification about a run, without a channel or a rule.
func newNotification(run *models.DagRun, event models.Event, cause *models.Cause, now time.Time) models.Notification {
	return models.Notification{
		DagID: run.DagID, RunKey: run.Key, RunID: run.RunID, MapIndex: models.NoIndex,
		Event: event, FullCause: cause, CreatedAt: now,
		LogicalDate: run.LogicalDate, IntervalStart: run.IntervalStart, IntervalEnd: run.IntervalEnd,
	}
}

func wanted(rules []dag.Notify, event models.Event) bool {
	return slices.ContainsFunc(rules, func(rule dag.Notify) bool { return rule.On(event) })
}

// copyPerRule returns a copy of the notification for each rule that wants it.
func copyPerRule(notification models.Notification, rules []dag.Notify) (notifications []models.Notification) {
	notification.State, notification.NextTryAt = models.NotificationPending, new(notification.HappenedAt())
	for i := range rules {
		// Identical rules send one notification, since a DAG may repeat a rule that it also gets from its defaults.
		if rule := &rules[i]; rule.On(notification.Event) && !slices.ContainsFunc(notifications, func(n models.Notification) bool { return n.Rule == rule.Encode() }) {
			notification.Channel, notification.Rule = rule.Channel, rule.Encode()
			notifications = append(notifications, notification)
		}
	}
	return notifications
}

func (s *State) addNotifications(r *run, notification models.Notification, rules []dag.Notify) {
	out := s.planFor(r)
	out.Notifications = append(out.Notifications, copyPerRule(notification, rules)...)
}

// resultEvent returns the event of a run that has ended.
func resultEvent(state models.RunState) models.Event {
	switch state {
	case models.RunSuccess:
		return models.EventSuccess
	case models.RunFailed:
		return models.EventFailure
	default:
		return models.EventCancel
	}
}

func (s *State) notifyOfRun(r *run, event models.Event) {
	rules := r.graph.NotifyOf(&r.row)
	if !wanted(rules, event) {
		return
	}
	notification := newNotification(&r.row, event, r.row.Cause, s.now)
	if event == models.EventFailure {
		notification.Attempt = r.culprit().lastAttempt()
	}
	s.addNotifications(r, notification, rules)
}

func (s *State) notifyOfFirstFailure(ti *instance) {
	if rules := ti.run.graph.NotifyOf(&ti.run.row); wanted(rules, models.EventFirstFailure) {
		notification := newNotification(&ti.run.row, models.EventFirstFailure, ti.failureCause(), s.now)
		notification.Attempt = ti.lastAttempt()
		s.addNotifications(ti.run, notification, rules)
	}
}

// firstTried returns the first instance in a state that has had an attempt, or nil.
func (r *run) firstTried(state models.TaskState) *instance {
	for ti := range r.instances() {
		if ti.live() && ti.row.State == state && ti.row.Tries > 0 && ti.row.StartedAt != nil {
			return ti
		}
	}
	return nil
}

func (ti *instance) lastAttempt() *models.AttemptKey {
	if ti == nil || ti.row.Tries == 0 {
		return nil
	}
	return &models.AttemptKey{InstanceKey: ti.row.InstanceKey, Number: ti.row.Tries}
}

// notifyOfTask creates the notifications that the task's notify rules ask for. For retries and approvals the DAG's
// rules apply too, since a run has no such events of its own.
func (s *State) notifyOfTask(ti *instance, event models.Event, cause *models.Cause) {
	rules := dag.RulesFor(&ti.run.row, ti.task.Notify)
	if event == models.EventRetry || event == models.EventApproval {
		rules = slices.Concat(ti.run.graph.NotifyOf(&ti.run.row), rules)
	}
	if !wanted(rules, event) {
		return
	}
	logged := ti
	if item := ti.task.firstFailedItem(); event == models.EventFailure && item != nil {
		logged, cause = item, cause.And(item.failureCause())
	}
	notification := newNotification(&ti.run.row, event, cause, s.now)
	notification.TaskID, notification.MapIndex, notification.Attempt = ti.row.TaskID, ti.row.MapIndex, logged.lastAttempt()
	s.addNotifications(ti.run, notification, rules)
}

func (t *task) firstFailedItem() (first *instance) {
	for _, item := range t.liveItems() {
		if item.row.State == models.TaskFailed && (first == nil || failedBefore(item, first)) {
			first = item
		}
	}
	return first
}

func (s *State) notifyOfResult(ti *instance) {
	switch ti.row.State {
	case models.TaskSuccess:
		s.notifyOfTask(ti, models.EventSuccess, ti.row.Cause)
	case models.TaskFailed:
		s.notifyOfTask(ti, models.EventFailure, ti.row.Cause)
	default:
	}
}

// notifyOfRetry creates the notifications for a retry. In a mapped task, only the first item to reach each retry count
// notifies, so that a long list sends few messages.
func (s *State) notifyOfRetry(ti *instance) {
	if ti.isItem() {
		if ti.retries() <= ti.task.mostRetries {
			return
		}
		ti.task.mostRetries = ti.retries()
	}
	s.notifyOfTask(ti, models.EventRetry, ti.row.Cause)
}

// retries counts the times that an instance was up for retry, since it was created or last cleared.
func (ti *instance) retries() int {
	if ti.row.State == models.TaskFailed {
		return ti.row.Failures + ti.row.Losses + ti.row.HostFaults - 1
	}
	return ti.row.Failures + ti.row.Losses + ti.row.HostFaults
}

// notifyOfApproval notifies of a wait for an approval. For a mapped task it does so only if no other item is waiting
// already.
func (s *State) notifyOfApproval(ti *instance) {
	if !ti.isItem() || ti.task.inFlight == 1 {
		s.notifyOfTask(ti, models.EventApproval, ti.attempt.Cause)
	}
}
