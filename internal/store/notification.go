package store

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// maxNotificationCount is where Notifications.Count stops counting.
const maxNotificationCount = 100_000

func writeAlerts(tx *gorm.DB, alerts plan.Alerts) error {
	// The rows are copied, because the insert sets their ids and the plan must not be changed.
	if err := insert(tx, slices.Clone(alerts.Notifications)); err != nil {
		return err
	}
	return insertNew(tx, alerts.Misses)
}

// NotificationFilter selects notifications. Its zero value selects all.
type NotificationFilter struct {
	Window
	Dag   models.DagID
	State models.NotificationState
}

// List returns notifications, the newest first.
func (s Notifications) List(ctx context.Context, filter NotificationFilter) ([]models.Notification, error) {
	query := filter.apply(s.read(ctx).Where(&models.Notification{DagID: filter.Dag, State: filter.State}), "id", ofProjects)
	return findAll[models.Notification](query, "list notifications")
}

// Count returns how many notifications are in each state. It stops at maxNotificationCount, so that its cost does not
// grow with the history. Notifications that wait for a future deadline are not counted.
func (s Notifications) Count(ctx context.Context) (map[models.NotificationState]int, error) {
	counts := map[models.NotificationState]int{}
	for _, state := range models.NotificationStates() {
		rows := s.read(ctx).Table("notifications").Select("1").Where("state = ?", state).Limit(maxNotificationCount)
		if state == models.NotificationPending {
			rows = rows.Where("deadline IS NULL OR deadline <= ?", s.Now())
		}
		var count int
		if err := s.read(ctx).Raw("SELECT count(*) FROM (?) counted", rows).Scan(&count).Error; err != nil {
			return nil, wrap(err, "count notifications")
		}
		counts[state] = count
	}
	return counts, nil
}

func (s Notifications) Get(ctx context.Context, id models.NotificationID) (*models.Notification, error) {
	return takePointer[models.Notification](s.read(ctx).Where("id = ?", id), "read notification %d", id)
}

// Due returns the notifications to send now, the longest overdue first. next is when the next of the others falls due,
// or zero if there are none.
func (s Notifications) Due(ctx context.Context) (due []models.NotificationID, next time.Time, err error) {
	const action = "list the notifications that are due"
	now := s.Now()
	due, err = findAll[models.NotificationID](s.read(ctx).Raw("SELECT id FROM notifications WHERE next_try_at <= ? ORDER BY next_try_at, id", now), action)
	if err == nil {
		next, err = scan[time.Time](s.read(ctx).Raw("SELECT next_try_at FROM notifications WHERE next_try_at > ? ORDER BY next_try_at LIMIT 1", now), action)
	}
	return due, next, err
}

// RecordTry stores the outcome of a notification's try number n.Tries. It does nothing if that try has one already.
func (s Notifications) RecordTry(ctx context.Context, n *models.Notification) error {
	err := s.db.WithContext(ctx).Exec(`
		UPDATE notifications SET state = ?, tries = ?, next_try_at = ?, last_error = ?, sent_at = ?
		WHERE id = ? AND state = 'pending' AND tries < ?`,
		n.State, n.Tries, n.NextTryAt, cleanText(n.LastError), n.SentAt, n.ID, n.Tries).Error
	return wrap(err, "record a try of notification %d", n.ID)
}

// deleteOldNotifications deletes the notifications that were created before a time, except the pending ones.
func (s Retention) deleteOldNotifications(ctx context.Context, before time.Time) error {
	for {
		result := s.db.WithContext(ctx).Exec(`
			DELETE FROM notifications WHERE id IN (SELECT id FROM notifications WHERE state <> 'pending' AND created_at < ? LIMIT ?)`,
			before, rowsPerBatch)
		if result.Error != nil || result.RowsAffected < rowsPerBatch {
			return result.Error
		}
	}
}
