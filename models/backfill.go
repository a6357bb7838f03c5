package models

import "time"

// BackfillState is where a backfill is in its life.
type BackfillState string

// The states of a backfill.
const (
	BackfillRunning BackfillState = "running"
	// BackfillDone has no date left and no open run. Some of its runs may have failed.
	BackfillDone      BackfillState = "done"
	BackfillCancelled BackfillState = "cancelled"
)

// Reprocess says which of the finished runs in its range a backfill runs again.
type Reprocess string

// The choices of what to run again.
const (
	ReprocessNone   Reprocess = "none"
	ReprocessFailed Reprocess = "failed"
	ReprocessAll    Reprocess = "all"
)

// Backfill gives a run to each tick in a range of logical dates. A DAG has at most one that is running.
type Backfill struct {
	ID        BackfillID `gorm:"primaryKey"`
	DagID     DagID
	State     BackfillState
	FirstDate time.Time
	LastDate  time.Time
	Reprocess Reprocess
	Reverse   bool
	// MaxActiveRuns bounds its open runs. The DAG's own limit holds as well.
	MaxActiveRuns int
	// Params are the values that were given, without the defaults.
	Params JSON
	// Reason says why it was cancelled.
	Reason    string
	CreatedAt time.Time
	EndedAt   *time.Time
}

// BackfillAction is what a backfill does about one date.
type BackfillAction string

// The actions of a backfill. A date that it has not reached has none.
const (
	BackfillCreate BackfillAction = "create"
	BackfillRedo   BackfillAction = "redo"
	BackfillKeep   BackfillAction = "keep"
)

// BackfillDate is one tick of a backfill.
type BackfillDate struct {
	Backfill BackfillID `gorm:"primaryKey;autoIncrement:false"`
	// Position orders the dates, from 0.
	Position      int `gorm:"primaryKey;autoIncrement:false"`
	LogicalDate   time.Time
	IntervalStart time.Time
	IntervalEnd   time.Time
	Action        BackfillAction
}
