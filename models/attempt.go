package models

import "time"

// AttemptState is the state of an attempt. A task instance has at most one open attempt.
type AttemptState string

// An attempt is open while it is queued, running or waiting.
const (
	AttemptQueued  AttemptState = "queued"
	AttemptRunning AttemptState = "running"
	// AttemptWaiting is open, but is neither offered to a worker nor claimed by one.
	AttemptWaiting AttemptState = "waiting"
	AttemptSuccess AttemptState = "success"
	AttemptFailed  AttemptState = "failed"
	AttemptSkipped AttemptState = "skipped"
	// AttemptCancelled was asked to stop, and did.
	AttemptCancelled AttemptState = "cancelled"
	// AttemptLost had a worker that went away, so its outcome is unknown.
	AttemptLost AttemptState = "lost"
)

// Open reports whether the attempt has yet to end.
func (s AttemptState) Open() bool {
	return s == AttemptQueued || s == AttemptRunning || s == AttemptWaiting
}

// Phase says what an open attempt does next.
type Phase string

const (
	// PhaseRun runs the task's commands once.
	PhaseRun Phase = "run"
	// PhaseCheck runs a sensor's commands again and again, until they succeed.
	PhaseCheck Phase = "check"
	// PhaseSubmit hands a job to another system, and is followed by PhasePoll.
	PhaseSubmit Phase = "submit"
	PhasePoll   Phase = "poll"
	// PhaseFind polls for a job that may or may not have been submitted.
	PhaseFind Phase = "find"
	// PhaseIdle waits for a time, a person or another DAG, with no worker.
	PhaseIdle Phase = "idle"
	// PhaseChild waits for a run that the attempt started, with no worker.
	PhaseChild Phase = "child"
)

// FollowsJob reports whether an external job may be running. The job keeps the attempt's pool slots in use, and must be
// cancelled before the attempt can end early.
func (p Phase) FollowsJob() bool { return p == PhasePoll || p == PhaseFind }

// AfterLoss returns the state and phase of an attempt whose process was lost, given the outputs that it had written.
func (p Phase) AfterLoss(outputs JSON) (AttemptState, Phase) {
	switch {
	case p == PhaseRun:
		return AttemptLost, p
	case p == PhaseSubmit && outputs == "":
		return AttemptWaiting, PhaseFind
	case p == PhaseSubmit:
		return AttemptWaiting, PhasePoll
	default:
		return AttemptWaiting, p
	}
}

// Attempt is one try of a task instance.
type Attempt struct {
	AttemptKey
	State AttemptState
	Phase Phase
	// Version and Tree are what the run was pinned to when the attempt began.
	Version Hash
	Tree    Hash
	Queue   QueueName
	Pools   []PoolClaim `gorm:"serializer:json"`
	// Child is the DAG whose run the attempt started.
	Child DagID
	// ChildTry is the number of the earlier attempt whose sub-DAG run this attempt has reopened, or 0.
	ChildTry int
	// Worker and Token are set by each claim. Only the holder of the token may report the result.
	Worker WorkerName
	Token  Token
	// Callback is the hash of the token with which an external job may report its end. It is cleared once the token is
	// used.
	Callback Hash
	// StopCause is set when the attempt is asked to stop. The attempt stays open until its worker confirms or is lost.
	StopCause *Cause
	// Cause says why the attempt did not succeed, or what a waiting attempt waits for.
	Cause *Cause
	// StopReason and Reason hold StopCause and Cause as text, for other programs that read the table.
	StopReason string
	Reason     string
	// Final is set on a failure that must not be retried.
	Final bool
	// Fatal is set on a failure that fails the whole run at once.
	Fatal    bool
	ExitCode *int
	Outputs  JSON
	QueuedAt time.Time
	// WakeAt is when a waiting attempt is due. A claim clears it, and the planner then sets the next time.
	WakeAt    *time.Time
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
