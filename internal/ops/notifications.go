package ops

import (
	"context"
	"time"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type Notifications struct{ *core }

// Notification is one message to one destination. The destination is not shown, as a URL may be a secret.
type Notification struct {
	ID        models.NotificationID    `json:"id"`
	DagID     models.DagID             `json:"dag_id"`
	RunID     models.RunID             `json:"run_id,omitempty"`
	TaskID    models.TaskID            `json:"task_id,omitempty"`
	Event     models.Event             `json:"event"`
	At        time.Time                `json:"at" doc:"The time of the event"`
	Channel   models.Channel           `json:"channel"`
	State     models.NotificationState `json:"state"`
	Tries     int                      `json:"tries"`
	NextTryAt *time.Time               `json:"next_try_at,omitempty"`
	LastError string                   `json:"last_error,omitempty"`
	SentAt    *time.Time               `json:"sent_at,omitempty"`
}

type NotificationQuery struct {
	Paging
	OfProject
	DagID models.DagID             `query:"dag_id"`
	State models.NotificationState `query:"state" enum:"pending,sent,failed"`
}

// List returns notifications, the newest first.
func (o Notifications) List(ctx context.Context, query NotificationQuery) (page Page[Notification], err error) {
	window, _, err := o.dagWindow(ctx, &query.Paging, query.Project, query.DagID)
	if err != nil {
		return page, err
	}
	rows, err := o.store.Notifications.List(ctx, store.NotificationFilter{Window: window, Dag: query.DagID, State: query.State})
	return newPage(&query.Paging, rows, func(n *models.Notification) models.NotificationID { return n.ID }, func(n *models.Notification) Notification {
		return Notification{
			ID: n.ID, DagID: n.DagID, RunID: n.RunID, TaskID: n.TaskID, Event: n.Event, At: n.HappenedAt(), Channel: n.Channel,
			State: n.State, Tries: n.Tries, NextTryAt: n.NextTryAt, LastError: n.LastError, SentAt: n.SentAt,
		}
	}), err
}
