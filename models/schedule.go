package models

import "time"

// Schedule is a schedule that a user has set on a DAG. While it exists, it replaces the schedule in the DAG's file.
type Schedule struct {
	// ID stays the same when the schedule is replaced, and is never reused.
	ID    ScheduleID `gorm:"primaryKey"`
	DagID DagID
	// At most one of Cron, Quartz and Period is set. With none, it fires once, at FirstAt.
	Cron   string
	Quartz string
	// Period is a count and a calendar unit, as in 3M. It counts from FirstAt.
	Period  string
	FirstAt *time.Time
	EndAt   *time.Time
	// KeepsDay makes a period in months return to the day of FirstAt after a month that is too short for that day.
	KeepsDay bool
	// Zone is an IANA name.
	Zone string
	// DropsMissed is set if missed ticks get no run at all. Otherwise the newest missed tick gets one.
	DropsMissed bool

	// Params holds only the parameters that were given, so that the others follow the DAG's defaults.
	Params JSON
	Skip   []TaskID `gorm:"serializer:json"`
	// Waived lists the approval tasks that Skip may bypass, because SetBy was allowed to approve them at SetAt.
	Waived   []TaskID   `gorm:"serializer:json"`
	Options  RunOptions `gorm:"serializer:json"`
	PinnedTo WorkerName

	SetBy UserName
	SetAt time.Time
	// Damaged names a column that could not be decoded, and whose field is therefore empty. It is not stored.
	Damaged string `gorm:"-"`
}

func (s *Schedule) MarkDamaged(column string) { s.Damaged = column }
