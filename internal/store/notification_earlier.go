package store

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Earlier returns the older notifications, sent or pending, that report the same failure as n. They may be about the
// task that failed the run, the sub-DAGs in which the failure began, or earlier tries of a parent's dag task.
func (s Notifications) Earlier(ctx context.Context, n *models.Notification) ([]models.Notification, error) {
	if n.Event != models.EventFailure {
		return nil, nil
	}
	alerts, err := s.earlierAlerts(ctx, n)
	// ErrNotFound only says that a run has been deleted since.
	return alerts, wrap(ignoreNotFound(err), "list the alerts before notification %d", n.ID)
}

func (s Notifications) earlierAlerts(ctx context.Context, n *models.Notification) (alerts []models.Notification, err error) {
	run, err := s.store.Runs.Get(ctx, n.RunKey)
	if err != nil || run.StartedAt == nil {
		return nil, err
	}
	alerts, err = s.alertsOfEarlierTries(ctx, run, n)
	if n.TaskID == "" && err == nil {
		var own []models.Notification
		own, err = s.alertsOf(ctx, run, n.Attempt, *run.StartedAt, n.ID)
		alerts = append(alerts, slices.DeleteFunc(own, func(alert models.Notification) bool { return alert.TaskID == "" })...)
	}
	for culprit := n.Attempt; culprit != nil && err == nil; {
		var attempt models.Attempt
		if err = s.read(ctx).Where(isAttempt(*culprit)).Take(&attempt).Error; err != nil || attempt.Child == "" {
			return alerts, wrap(err, "read attempt %s", *culprit)
		}
		if run, culprit, err = s.failureInChild(ctx, &attempt); run != nil && err == nil {
			var more []models.Notification
			more, err = s.alertsOf(ctx, run, culprit, attempt.QueuedAt, n.ID)
			alerts = append(alerts, more...)
		}
	}
	return alerts, err
}

// alertsOfEarlierTries returns the failure notifications of earlier attempts of n's task, when a parent's dag task has
// retried the sub-DAG automatically. A failure after a person's retry counts as a new failure.
func (s Notifications) alertsOfEarlierTries(ctx context.Context, run *models.DagRun, n *models.Notification) ([]models.Notification, error) {
	var since time.Time
	for parent := run.Parent; parent != nil && n.Attempt != nil; {
		var attempt models.Attempt
		var task models.TaskInstance
		err := cmp.Or(
			s.read(ctx).Where(isAttempt(parent.AttemptKey)).Take(&attempt).Error,
			s.read(ctx).Where(isInstance(parent.InstanceKey)).Take(&task).Error,
		)
		if err != nil {
			return nil, ignoreNotFound(wrap(err, "read attempt %s", parent.AttemptKey))
		}
		if attempt.ChildTry == 0 || task.StartedAt == nil || attempt.EndedAt != nil && attempt.EndedAt.Before(n.CreatedAt) {
			break
		}
		above, err := s.store.Runs.Get(ctx, parent.RunKey)
		if err != nil {
			return nil, err
		}
		since, parent = *task.StartedAt, above.Parent
	}
	if since.IsZero() {
		return nil, nil
	}
	alerts, err := s.failureAlerts(ctx, run, since, n.ID)
	return slices.DeleteFunc(alerts, func(alert models.Notification) bool {
		return alert.Attempt == nil || alert.Attempt.InstanceKey != n.Attempt.InstanceKey || alert.Attempt.Number >= n.Attempt.Number
	}), err
}

// failureInChild returns the run that an attempt has started, and the attempt that failed first in it. Either may be nil.
func (s Notifications) failureInChild(ctx context.Context, a *models.Attempt) (*models.DagRun, *models.AttemptKey, error) {
	child, err := s.store.Runs.Newest(ctx, RunFilter{Dag: a.Child, RunID: plan.ChildRunID(a)})
	if child == nil {
		return nil, nil, err
	}
	facts, err := s.store.Runs.Facts(ctx, child)
	if err != nil {
		return nil, nil, err
	}
	if first := plan.FirstFailure(facts); first != nil && first.Tries > 0 {
		return child, &models.AttemptKey{InstanceKey: first.InstanceKey, Number: first.Tries}, nil
	}
	return child, nil, nil
}

// alertsOf returns the failure notifications that are about a run as a whole, or about one attempt in it.
func (s Notifications) alertsOf(ctx context.Context, run *models.DagRun, culprit *models.AttemptKey, since time.Time, before models.NotificationID) ([]models.Notification, error) {
	alerts, err := s.failureAlerts(ctx, run, since, before)
	return slices.DeleteFunc(alerts, func(alert models.Notification) bool {
		return alert.TaskID != "" && !reflect.DeepEqual(alert.Attempt, culprit)
	}), err
}

// failureAlerts returns a run's failure notifications that were created after a time and before another notification.
// It leaves out the notifications that could not be delivered.
func (s Notifications) failureAlerts(ctx context.Context, run *models.DagRun, since time.Time, before models.NotificationID) ([]models.Notification, error) {
	query := s.read(ctx).Where("dag_id = ? AND id < ? AND run_key = ? AND event = ? AND state <> ? AND created_at >= ?",
		run.DagID, before, run.Key, models.EventFailure, models.NotificationFailed, stored(since))
	return findAll[models.Notification](query.Order("id"), "read the notifications of run %d", run.Key)
}
