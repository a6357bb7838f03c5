package models

import "time"

// DeadlineWatch says whether a run can still miss its deadline.
type DeadlineWatch string

// The states of the watch.
const (
	DeadlineWatched DeadlineWatch = ""
	DeadlineMissed  DeadlineWatch = "missed"
	// DeadlineWaived is that of a run which was reopened, or which catches up on a time when its DAG was not
	// scheduled. The planner watches it again if the deadline is still ahead.
	DeadlineWaived DeadlineWatch = "waived"
)

// MissedDeadline records a run that had not ended by its deadline, or the first of some ticks that got no run.
type MissedDeadline struct {
	DagID DagID `gorm:"primaryKey"`
	// RunID is empty for a tick that got no run.
	RunID       RunID     `gorm:"primaryKey"`
	LogicalDate time.Time `gorm:"primaryKey"`
	Deadline    time.Time
}
