package models

// ScanRequest asks the active scheduler to publish the saved files of a DAG. The scheduler deletes the request once
// they are published, or else sets Obstacle.
type ScanRequest struct {
	ID    int64 `gorm:"primaryKey"`
	DagID DagID
	// RunID is set for a run that was triggered while no scheduler was running. Nobody waits for the answer then, and
	// the next scheduler moves that run to the version that it finds.
	RunID RunID
	// Params are the parameters that the run was given, without the defaults. They are empty for a rerun.
	Params   JSON
	Obstacle Obstacle
	// File is the file that the obstacle is about.
	File string
}

// Obstacle says why the saved version of a DAG cannot be published.
type Obstacle string

const (
	FileBroken   Obstacle = "broken"
	FileGone     Obstacle = "gone"
	FileChanging Obstacle = "changing"
)

// Phrase completes a sentence that begins with the name of the file.
func (o Obstacle) Phrase() string {
	switch o {
	case FileGone:
		return "is gone or empty"
	case FileChanging:
		return "is still being written"
	default:
		return "is broken"
	}
}
