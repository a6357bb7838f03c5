package dag

import (
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// Scope is what the expressions of one task instance can read.
type Scope struct {
	DagID  models.DagID
	RunID  models.RunID
	TaskID models.TaskID
	Try    int
	// Run and Graph must not be changed.
	Run   *models.DagRun
	Graph *Graph
	// The times are in the DAG's zone.
	LogicalDate   time.Time
	IntervalStart time.Time
	IntervalEnd   time.Time
	Params        Values
	// Index is models.NoIndex unless the instance is an item of a mapped task.
	Index int
	Item  Value
	// Outputs holds what an external job's submit command, or a sensor's previous check, wrote. It is nil elsewhere.
	Outputs Values
	// Notification describes the event that a message is being made for. It is nil elsewhere.
	Notification Values

	// Budget is shared by the expressions that the planner evaluates for one decision. It is nil elsewhere.
	Budget *Budget

	// Task looks up another task of the run.
	Task func(id models.TaskID) (result TaskResult, found bool, err error)
	// Var looks up a variable. It is nil where variables are not available.
	Var func(name string) (value string, found bool, err error)
	// Secret looks up a secret. It is nil in the planner.
	Secret func(name string) (value string, found bool, err error)
	// HoldsSecret reports whether a text has a secret in it, as an output may. It is nil except on a worker.
	HoldsSecret func(text string) bool
	// Getenv looks up a variable of the task's environment. It is nil in the planner.
	Getenv func(name string) (value string, found bool, err error)
	// Dir is the absolute path of the attempt's copy of the DAG's folder. It is empty except on a worker.
	Dir string
	// ReadFile reads a file, relative to the attempt's directory. It is nil in the planner.
	ReadFile func(path string) ([]byte, error)
	// WriteFile stores content for as long as the attempt runs, and returns its path. It is nil in the planner.
	WriteFile func(content []byte) (path string, err error)
}

// TaskResult is what one task can see of another.
type TaskResult struct {
	State models.TaskState
	// Outputs is an object, or for a mapped task a list of them in index order.
	Outputs Value
	// Unreadable is set in place of Outputs if they are too large for the planner to decode.
	Unreadable error
	// Sealed says that some of the outputs hold a secret.
	Sealed bool
	// Reason says why the task did not succeed. EndedAt is zero until the task has finished.
	Reason  string
	EndedAt time.Time
}

// NewScope returns the scope of a task instance, without its look-up functions.
func NewScope(run *models.DagRun, zone *time.Location, key models.AttemptKey, opener Opener) (*Scope, error) {
	if run.Kind != models.SubRun {
		// Only the parameters of a sub-DAG's run can be truly sealed, by the planner. Other parameters come from users,
		// who must not be able to decrypt a sealed value by passing it as a parameter.
		opener = MaskingSealer{}
	}
	params, err := OpenValues(opener, run.Params)
	if err != nil {
		return nil, fmt.Errorf("read the run's parameters: %w", err)
	}
	return &Scope{
		DagID: run.DagID, RunID: run.RunID, TaskID: key.TaskID, Try: key.Number, Index: key.MapIndex,
		LogicalDate:   run.LogicalDate.In(zone),
		IntervalStart: run.IntervalStart.In(zone),
		IntervalEnd:   run.IntervalEnd.In(zone),
		Params:        params,
	}, nil
}
