package models

import "time"

// Dag is a DAG as last published, with the state of its schedule.
type Dag struct {
	ID      DagID `gorm:"primaryKey"`
	Project ProjectName
	// File is the slash-separated path within the DAG folder. An upload counts as a folder named after its project.
	File string
	// Uploaded is set when the DAG comes from an upload, and not from the DAG folder.
	Uploaded bool
	// Version and Tree are what a new run is pinned to. Tree is empty when the tasks get no files.
	Version Hash
	Tree    Hash
	Paused  bool
	// Missing is set once the file has been gone for a while. A missing DAG is not scheduled.
	Missing bool
	// Lock is set while the DAG gets no new runs.
	Lock *Lock `gorm:"serializer:json;column:locked"`
	// ScheduleHash changes only when the fire times may have changed.
	ScheduleHash Hash
	// ScheduledSince is the latest of when the DAG was first seen, unpaused, unlocked, found again or given a new schedule.
	ScheduledSince time.Time
	// ScheduleChangedAt is when the DAG was first seen, or its file last gave it a new schedule.
	ScheduleChangedAt time.Time
	// LastTick is the newest fire time that has been run or dropped.
	LastTick *time.Time
	// CopyOf is set if this DAG was first published as an exact copy of another. It is cleared when the copy is edited
	// or the original is gone.
	CopyOf DagID
	// Seed is the id that the DAG had before its file was moved. It still decides the value of H in a cron field.
	Seed DagID
	// Revision rises with every write except the planner's own. A plan made from an older revision is not written.
	Revision  int64
	CreatedAt time.Time
}

// MarkDamaged keeps a DAG locked whose lock, its only JSON column, could not be decoded.
func (d *Dag) MarkDamaged(string) {
	d.Lock = &Lock{By: "somebody", Reason: "the stored lock cannot be read"}
}

// Lock says who keeps a DAG from getting new runs, and why.
type Lock struct {
	By     UserName  `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitempty"`
}

// String describes the lock, in words that can follow "the DAG is".
func (l Lock) String() string {
	if l.Reason == "" {
		return "locked by " + string(l.By)
	}
	return "locked by " + string(l.By) + " (" + l.Reason + ")"
}

// OpenTo reports whether an upload of a project may define the DAG. No other project may take over a DAG's id, since it
// would get the history with it.
func (d *Dag) OpenTo(project ProjectName) bool {
	return d.Project == project && (d.Uploaded || d.Missing)
}

// DagVersion is one compiled form of a DAG, with the text it came from. It never changes.
type DagVersion struct {
	Hash  Hash `gorm:"primaryKey"`
	DagID DagID
	// Format numbers the layout of Compiled.
	Format int
	// CompilerFormat is the newest format that the compiler knew. Zero stands for the format of this binary.
	CompilerFormat int
	Compiled       JSON
	// Source names the blob that holds the DAG file.
	Source    Hash
	CreatedAt time.Time
}

// DagError is one error in a file of the DAG folder.
type DagError struct {
	File    string
	Line    int
	Column  int `gorm:"column:col"`
	Message string
	// Brief, if set, is Message without its advice about another DAG, whose id is About. A reader who may not see that
	// DAG is shown only Brief.
	Brief string
	About DagID
}

// DroppedTicks records consecutive fire times of a DAG that got no run.
type DroppedTicks struct {
	DagID     DagID     `gorm:"primaryKey"`
	FirstTick time.Time `gorm:"primaryKey"`
	LastTick  time.Time
	Reason    string
}

// AssetMark records that an asset was produced after the last run of a DAG that is scheduled on it.
type AssetMark struct {
	DagID DagID     `gorm:"primaryKey"`
	Asset AssetName `gorm:"primaryKey"`
}
