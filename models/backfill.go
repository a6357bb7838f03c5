package models

import "time"

type BackfillState string

const (
	BackfillRunning BackfillState = "running"
	// BackfillDone has no date left and no open run. Some of its runs may have failed.
	BackfillDone      BackfillState = "done"
	BackfillCancelled BackfillState = "cancelled"
)

// Reprocess says which of the finished runs in its range a backfill runs again.
type Reprocess string

const (
	ReprocessNone   Reprocess = "none"
	ReprocessFailed Reprocess = "failed"
	ReprocessAll    Reprocess = "all"
)

// Backfill creates a run for each tick in a range of logical dates. A DAG has at most one running backfill.
type Backfill struct {
	ID        BackfillID `gorm:"primaryKey"`
	DagID     DagID
	State     BackfillState
	FirstDate time.Time
	LastDate  time.Time
	Reprocess Reprocess
	Reverse   bool
	// MaxActiveRuns limits the backfill's open runs. The DAG's own limit applies as well.
	MaxActiveRuns int
	// Params are the values that were given, without the defaults.
	Params JSON
	// Reason says why the backfill was cancelled.
	Reason    string
	CreatedAt time.Time
	EndedAt   *time.Time
}

// BackfillAction is what a backfill does about one date.
type BackfillAction string

// A date that the backfill has not reached yet has no action.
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
