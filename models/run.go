package models

import "time"

// RunState is the state of a run: queued, then running, then one of the finished states.
type RunState string

const (
	RunQueued    RunState = "queued"
	RunRunning   RunState = "running"
	RunPaused    RunState = "paused"
	RunSuccess   RunState = "success"
	RunFailed    RunState = "failed"
	RunCancelled RunState = "cancelled"
)

func RunStates() []RunState {
	return []RunState{RunQueued, RunRunning, RunPaused, RunSuccess, RunFailed, RunCancelled}
}

// Finished reports whether the run has its result.
func (s RunState) Finished() bool {
	return s == RunSuccess || s == RunFailed || s == RunCancelled
}

// RunKind says what created a run.
type RunKind string

const (
	ScheduledRun RunKind = "scheduled"
	ManualRun    RunKind = "manual"
	BackfillRun  RunKind = "backfill"
	AssetRun     RunKind = "asset"
	// SubRun is started by a task of another run.
	SubRun RunKind = "sub"
)

// DagRun is one execution of a DAG, pinned to a version and a file tree.
type DagRun struct {
	Key   RunKey `gorm:"primaryKey;column:run_key"`
	DagID DagID
	RunID RunID
	Kind  RunKind
	State RunState
	// Ending is the result of a run that was told to stop. It becomes State once no task is running.
	Ending RunState
	// Cause says why the run failed or was stopped. Reason holds the same as text.
	Cause  *Cause
	Reason string
	// Revision rises with every action of an operator. A plan made from an older revision is not written.
	Revision int64
	// Reruns counts the times that the run was opened again after it had ended.
	Reruns  int
	Version Hash
	Tree    Hash
	Params  JSON
	// Skip lists the tasks that this run skips. They count as successes.
	Skip    []TaskID   `gorm:"serializer:json"`
	Options RunOptions `gorm:"serializer:json"`
	// Lapsed lists the time limits that the run has broken, as indexes into Options.Limits followed by the DAG's
	// limits.
	Lapsed []int `gorm:"serializer:json"`
	// TriggeredBy is who asked for the run, or who set the stored schedule that created it. It is empty for a file's
	// schedule.
	TriggeredBy UserName
	// Backfill is the backfill that created the run or last ran it again, or 0.
	Backfill BackfillID
	// IgnorePast lifts depends_on_past, for the first run of a backfill.
	IgnorePast    bool
	DeadlineWatch DeadlineWatch
	// Parent is set in a SubRun. Outputs is set once a SubRun has succeeded.
	Parent  *Parent `gorm:"serializer:json"`
	Outputs JSON
	// Worker is where a sticky run was placed.
	Worker WorkerName
	// PinnedTo is the worker that takes all the run's tasks, whatever their queues, or "".
	PinnedTo      WorkerName
	LogicalDate   time.Time
	IntervalStart time.Time
	IntervalEnd   time.Time
	CreatedAt     time.Time
	StartedAt     *time.Time
	EndedAt       *time.Time
	// UntimedJobKeys is set in a run that the first release created. The keys of its external jobs leave out CreatedAt.
	UntimedJobKeys bool
	// Damaged names a column that could not be decoded, and whose field is therefore empty. It is not stored.
	Damaged string `gorm:"-"`
}

func (r *DagRun) MarkDamaged(column string) { r.Damaged = column }

// Parent is the attempt that started a run and waits for it.
type Parent struct {
	AttemptKey
	DagID DagID `json:"dag_id"`
	RunID RunID `json:"run_id"`
	// Depth is 1 when the parent's run has no parent itself.
	Depth int `json:"depth"`
	// TickDate is the logical date that a scheduled run with the parent's data interval would have.
	TickDate time.Time `json:"tick_date,omitzero"`
}

// DeadlineWatch says whether a run can still miss its deadline.
type DeadlineWatch string

const (
	DeadlineWatched DeadlineWatch = ""
	DeadlineMissed  DeadlineWatch = "missed"
	// DeadlineWaived is for a run that was reopened, or that catches up on a time when its DAG was not scheduled. The
	// planner watches the deadline again if it is still ahead.
	DeadlineWaived DeadlineWatch = "waived"
)

// MissedDeadline records a run that had not ended by its deadline. For consecutive ticks that got no run, it records
// the first.
type MissedDeadline struct {
	DagID DagID `gorm:"primaryKey"`
	// RunID is empty for a tick that got no run.
	RunID       RunID     `gorm:"primaryKey"`
	LogicalDate time.Time `gorm:"primaryKey"`
	Deadline    time.Time
}
