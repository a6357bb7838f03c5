package models

import (
	"strings"
	"time"
)

// WorkerState says whether a worker takes tasks.
type WorkerState string

const (
	WorkerActive WorkerState = "active"
	// WorkerDraining takes only the tasks of its sticky and pinned runs.
	WorkerDraining WorkerState = "draining"
	// WorkerOverloaded takes no task at all. The state is not stored, but computed from Worker.Overload.
	WorkerOverloaded WorkerState = "overloaded"
	WorkerStopped    WorkerState = "stopped"
	// WorkerLost is never stored, but reported once the worker's lease has expired.
	WorkerLost WorkerState = "lost"
)

// Live reports whether the worker holds a lease.
func (s WorkerState) Live() bool { return s != WorkerStopped && s != WorkerLost }

// Queue returns the queue that only this worker serves. No queue that users name has an @.
func (n WorkerName) Queue() QueueName { return QueueName("@" + n) }

// IsOwn reports whether the queue belongs to a single worker.
func (q QueueName) IsOwn() bool { return strings.HasPrefix(string(q), "@") }

// Worker is a process that runs tasks.
type Worker struct {
	Name WorkerName `gorm:"primaryKey"`
	// Session is new at each start of the process.
	Session Token
	Host    string
	Version string
	// Format is the newest format of compiled DAGs that the worker reads. Zero stands for the format of this binary.
	Format int
	State  WorkerState
	Slots  int
	Queues []QueueName `gorm:"serializer:json"`
	// Lease is how long the worker may stay silent before its attempts are lost.
	Lease time.Duration
	// Drained is set by an operator, and outlasts restarts. The worker is then reported as draining.
	Drained bool
	// Overload says why the worker takes no task: its host is short of something or past a limit, or it cannot use Redis.
	// It is "" otherwise.
	Overload  string
	StartedAt time.Time
	// HeartbeatAt and ExpiresAt come from the database's clock, so that the clocks of hosts need not agree.
	HeartbeatAt time.Time
	ExpiresAt   time.Time
}

// Reads reports whether the worker can run the tasks of a DAG that was compiled in a format.
func (w *Worker) Reads(format int) bool { return w.Format == 0 || format <= w.Format }
