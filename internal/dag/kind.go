package dag

import (
	"time"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// Kind says what a task does.
type Kind string

const (
	RunTask      Kind = "run"
	SensorTask   Kind = "sensor"
	ExternalTask Kind = "external"
	TimeWait     Kind = "time_wait"
	DagWait      Kind = "dag_wait"
	ApprovalWait Kind = "approval"
	SubDagTask   Kind = "dag"
	BlockTask    Kind = "block"
	SwitchTask   Kind = "switch"
	EndTask      Kind = "end"
	NoOp         Kind = "noop"
)

// StartsProcess reports whether a task of this kind runs on a worker, and so has a log.
func (k Kind) StartsProcess() bool { return k == RunTask || k == SensorTask || k == ExternalTask }

func (t *Task) Kind() Kind {
	switch {
	case t.Wait != nil && len(t.Commands) > 0:
		return SensorTask
	case t.Wait != nil && t.Wait.Dag != nil:
		return DagWait
	case t.Wait != nil && t.Wait.Approval != nil:
		return ApprovalWait
	case t.Wait != nil:
		return TimeWait
	case t.External != nil:
		return ExternalTask
	case len(t.Commands) > 0:
		return RunTask
	case t.SubDag != nil:
		return SubDagTask
	case t.Block != nil:
		return BlockTask
	case len(t.Switch) > 0:
		return SwitchTask
	case t.End != nil:
		return EndTask
	default:
		return NoOp
	}
}

// Wait makes a task wait for one thing: for its commands to succeed, or for one of Until, Delay, Dag and Approval. The
// planner evaluates the expressions.
type Wait struct {
	// Every is the pause between two checks of a sensor.
	Every time.Duration `json:"every,omitempty"`
	// SkipOnTimeout skips the task when its Timeout passes. Otherwise it fails, and is not retried.
	SkipOnTimeout bool `json:"skip_on_timeout,omitempty"`

	// Until gives a time, a date, or a time of day. A time of day is on the day on which the run's interval ends, in
	// the DAG's zone.
	Until Expr `json:"until,omitzero"`
	// Delay gives a duration, counted from when the task starts.
	Delay    Expr      `json:"delay,omitzero"`
	Dag      *Target   `json:"dag,omitempty"`
	Approval *Approval `json:"approval,omitempty"`
}

// Target is what a DagWait task waits for: a run of another DAG, or one task in that run.
type Target struct {
	ID   models.DagID  `json:"id"`
	Task models.TaskID `json:"task,omitempty"`
	// Offset is added to the dates of the waiting run, in the zone of the waiting DAG.
	Offset timetable.CalendarDuration `json:"calendar_offset,omitzero"`
	Match  Match                      `json:"match,omitempty"`
	// FailFast fails the wait when the target has failed.
	FailFast  bool      `json:"fail_fast,omitempty"`
	IfSkipped IfSkipped `json:"if_skipped,omitempty"`
}

// IfSkipped says what becomes of a wait whose Target was skipped. A run was skipped if all its tasks were.
type IfSkipped string

const (
	SkipIfSkipped IfSkipped = ""
	PassIfSkipped IfSkipped = "pass"
	FailIfSkipped IfSkipped = "fail"
)

// Match says which runs of a Target count. If a date has several runs, only the newest counts.
type Match string

const (
	// MatchExact takes the run with the same logical date as the waiting run.
	MatchExact Match = ""
	// MatchLatest takes the run with the latest logical date that is not after that of the waiting run.
	MatchLatest Match = "latest"
	// MatchInterval takes a run for every tick whose interval ends within the waiting run's interval.
	MatchInterval Match = "interval"
)

// Approval is a question to a person.
type Approval struct {
	Message Expr `json:"message,omitzero"`
	// Approvers are names of users or groups. If there are none, anyone who may operate the DAG can approve.
	Approvers []string `json:"approvers,omitempty"`
}

// External says how to poll and cancel a job that the task's commands have submitted to another system.
type External struct {
	// Poll prints a JobAnswer.
	Poll   Command       `json:"poll"`
	Cancel *Command      `json:"cancel,omitempty"`
	Every  time.Duration `json:"every"`
	// JobKey, if set, is the output in which the submit command writes the id of its job. The command may then also do
	// the work itself: after it has exited, polls follow only if it succeeded and wrote an id. Otherwise the command's
	// own result is the result of the task.
	JobKey string `json:"job_key,omitempty"`
}

// SubDag runs another DAG. The planner evaluates its expressions.
type SubDag struct {
	ID     Expr            `json:"id"`
	Params map[string]Expr `json:"params,omitempty"`
	// ParamsObject, if set, replaces Params. It gives all the parameters, as any value that encodes as a JSON object.
	ParamsObject Expr `json:"whole,omitzero"`
}

// Case is one branch of a switch. The planner follows the first case whose If is true or absent.
type Case struct {
	If Expr `json:"if,omitzero"`
	// Then names direct children of the switch.
	Then []models.TaskID `json:"then,omitempty"`
}

// End makes a task end its run with a given result, and stop the tasks that are still running.
type End struct {
	// Result is RunSuccess or RunFailed.
	Result  models.RunState `json:"result"`
	Message Expr            `json:"message,omitzero"`
}
