// Package claim holds what passes between a worker and the database: the assignment that a claim returns, and the
// result that ends the claim. The store and the worker both import this package, so neither imports the other.
package claim

import (
	"errors"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// MaxLogChunk is the most bytes that a worker puts in one chunk of a log.
const MaxLogChunk = 256 << 10

// The store returns these errors when a worker cannot take or renew the lease on its name.
var (
	ErrNameTaken = errors.New("a live worker has this name")
	ErrReplaced  = errors.New("another process has taken the worker's name")
)

// Assignment is an attempt that a worker has claimed, with what the worker must know to carry it out.
type Assignment struct {
	models.Attempt
	// Item is set if the attempt is for one item of a mapped task.
	Item models.JSON
	// Run and Graph are shared between assignments, and must not be changed.
	Run   *models.DagRun
	Graph *dag.Graph
	// GraphError is set in place of Graph if the stored DAG cannot be decoded. A retry would fail in the same way.
	GraphError error
	// Project is the DAG's project, and Uploaded says that the DAG came from an upload and not from the DAG folder.
	Project  models.ProjectName
	Uploaded bool
	// LogEnd is the position at which to append output, since all checks or polls of one attempt share one log.
	LogEnd int64
}

// Result is what a worker reports when it gives up its claim. The attempt has ended, is waiting for its next check or
// poll, or is queued again because no process was started. A worker keeps each Result on disk until it is reported, so
// the JSON that an earlier release wrote must stay readable.
type Result struct {
	Attempt models.AttemptKey   `json:"attempt"`
	Token   models.Token        `json:"token"`
	State   models.AttemptState `json:"state"`
	Phase   models.Phase        `json:"phase"`
	// Due is set if the next check or poll is due DueIn after EndedAt, and not after the task's usual pause.
	Due      bool          `json:"due,omitempty"`
	DueIn    time.Duration `json:"due_in,omitempty"`
	Cause    *models.Cause `json:"cause,omitempty"`
	Final    bool          `json:"final,omitempty"`
	Fatal    bool          `json:"fatal,omitempty"`
	ExitCode *int          `json:"exit_code,omitempty"`
	Outputs  models.JSON   `json:"outputs,omitempty"`
	EndedAt  time.Time     `json:"ended_at"`
	// Reason stands in for Cause in a result that the first release has left on disk. It is never set otherwise.
	Reason string `json:"reason,omitempty"`
}

// Successes tells a worker whether a sticky run's directory lacks the files of any task.
type Successes struct {
	// Earlier lists the tasks that succeeded before the directory was created.
	Earlier []models.TaskID
	// Marked lists the tasks that a person has marked as a success. It is not filled if Earlier is empty.
	Marked []models.TaskID
}
