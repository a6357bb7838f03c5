package models

import "time"

// AttemptState is where an attempt is in its life. A task instance has at most one open attempt.
type AttemptState string

// The states of an attempt. The first three are open.
const (
	AttemptQueued  AttemptState = "queued"
	AttemptRunning AttemptState = "running"
	// AttemptWaiting is open, but neither offered to a worker nor held by one.
	AttemptWaiting AttemptState = "waiting"
	AttemptSuccess AttemptState = "success"
	AttemptFailed  AttemptState = "failed"
	AttemptSkipped AttemptState = "skipped"
	// AttemptCancelled was asked to stop, and did.
	AttemptCancelled AttemptState = "cancelled"
	// AttemptLost went away with its worker, so its outcome is unknown.
	AttemptLost AttemptState = "lost"
)

// Open reports whether the attempt has yet to end.
func (s AttemptState) Open() bool {
	return s == AttemptQueued || s == AttemptRunning || s == AttemptWaiting
}

// Attempt is one try of a task instance.
type Attempt struct {
	AttemptKey
	State AttemptState
	// Version and Tree are what the run was pinned to when the attempt was queued.
	Version Hash
	Tree    Hash
	Queue   QueueName
	// Worker and Token are set by the claim. Only the holder of the token may report the result.
	Worker WorkerName
	Token  Token
	// StopReason is set when the attempt is asked to stop. It stays open until its worker confirms or is lost.
	StopReason string
	// Reason says why the attempt did not succeed.
	Reason    string
	ExitCode  *int
	Outputs   JSON
	QueuedAt  time.Time
	StartedAt *time.Time
	EndedAt   *time.Time
}

// LogChunk is a piece of an attempt's output. A gap between two chunks is output that was dropped for its size.
type LogChunk struct {
	AttemptKey
	// Position is the number of bytes that the attempt printed before this chunk.
	Position int64 `gorm:"primaryKey;autoIncrement:false"`
	Content  []byte
}
