package models

import "time"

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
