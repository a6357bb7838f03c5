package models

import "time"

// WorkerState says whether a worker takes tasks.
type WorkerState string

// The states of a worker.
const (
	WorkerActive WorkerState = "active"
	// WorkerDraining finishes its tasks and takes no new ones.
	WorkerDraining WorkerState = "draining"
	WorkerStopped  WorkerState = "stopped"
	// WorkerLost is never stored: a worker reads as lost once its lease has run out.
	WorkerLost WorkerState = "lost"
)

// Queue returns the queue that only this worker serves. No queue that users name has an @.
func (n WorkerName) Queue() QueueName { return QueueName("@" + n) }

// Worker is a process that runs tasks.
type Worker struct {
	Name WorkerName `gorm:"primaryKey"`
	// Session is new at each start of the process.
	Session Token
	Host    string
	Version string
	State   WorkerState
	Slots   int
	Queues  []QueueName `gorm:"serializer:json"`
	// Lease is how long the worker may stay silent before its attempts are lost.
	Lease     time.Duration
	StartedAt time.Time
	// HeartbeatAt and ExpiresAt are by the database's clock.
	HeartbeatAt time.Time
	ExpiresAt   time.Time
}
