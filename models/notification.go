package models

import "time"

// NotificationID identifies a notification. Later ones have higher ids.
type NotificationID int64

// Event is something that a notification can be sent for.
type Event string

const (
	EventStart    Event = "start"
	EventSuccess  Event = "success"
	EventFailure  Event = "failure"
	EventRetry    Event = "retry"
	EventDeadline Event = "deadline"
	EventApproval Event = "approval"
	// EventFirstFailure happens when the first task of a run fails with no retry left. Other tasks may still go on.
	EventFirstFailure Event = "first_failure"
	// EventCancel happens when a run ends as cancelled.
	EventCancel Event = "cancel"
)

func Events() []Event {
	return []Event{EventStart, EventSuccess, EventFailure, EventRetry, EventDeadline, EventApproval, EventFirstFailure, EventCancel}
}

// Channel is a way to send a notification.
type Channel string

const (
	EmailChannel   Channel = "email"
	SlackChannel   Channel = "slack"
	WebhookChannel Channel = "webhook"
)

type NotificationState string

const (
	NotificationPending NotificationState = "pending"
	NotificationSent    NotificationState = "sent"
	// NotificationFailed means that sending has failed and will not be tried again.
	NotificationFailed NotificationState = "failed"
)

func NotificationStates() []NotificationState {
	return []NotificationState{NotificationPending, NotificationSent, NotificationFailed}
}

// MaxCauseLength bounds the characters of the cause in a notification.
const MaxCauseLength = 2000

// Notification is one message to one destination. It is written in the same transaction as the change that it reports,
// and is sent afterwards. It holds all that sending needs, so it may outlive its run and that run's version.
type Notification struct {
	ID    NotificationID `gorm:"primaryKey"`
	DagID DagID
	// RunKey is 0 and RunID empty for a tick that got no run.
	RunKey RunKey
	RunID  RunID
	// TaskID is empty for an event of the run.
	TaskID   TaskID
	MapIndex int
	Event    Event
	// FullCause says why the event happened. Cause is its sentence, cut to MaxCauseLength.
	FullCause *Cause
	Cause     string
	// Attempt is the attempt whose log the message may quote. For a run or a mapped task, it is the first that failed.
	Attempt       *AttemptKey `gorm:"serializer:json"`
	LogicalDate   time.Time
	IntervalStart time.Time
	IntervalEnd   time.Time
	// Deadline is set with EventDeadline. For a tick that got no run it may be in the future, and the first try waits
	// for it.
	Deadline *time.Time

	Channel Channel
	// Rule is the entry of the DAG's notify key, with its templates not yet evaluated.
	Rule JSON

	State NotificationState
	Tries int
	// NextTryAt is set while the notification is pending.
	NextTryAt *time.Time
	// LastError says why the latest try failed, with secrets masked.
	LastError string
	CreatedAt time.Time
	SentAt    *time.Time
}

// HappenedAt returns the time of the event.
func (n *Notification) HappenedAt() time.Time {
	if n.Deadline != nil && n.Deadline.After(n.CreatedAt) {
		return *n.Deadline
	}
	return n.CreatedAt
}
