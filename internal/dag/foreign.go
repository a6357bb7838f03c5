package dag

import (
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// ForeignDAG is the part of a DAG that only Azkaban and Oozie need. It is zero in a YAML DAG.
type ForeignDAG struct {
	// Name is the DAG's name within its Azkaban or Oozie project.
	Name string `json:"name,omitempty"`
	// OpenParams lets a run be given parameters that the DAG does not declare, as text.
	OpenParams   bool         `json:"open_params,omitempty"`
	OptionParams OptionParams `json:"option_params,omitzero"`
	RunQueue     RunQueue     `json:"line,omitzero"`
	// MustReachEnd fails a run that reaches no end task, like an Oozie workflow.
	MustReachEnd bool `json:"must_end,omitempty"`
	// Tables hold data that several expressions read, such as Azkaban's properties. Only the format's own evaluators
	// know what the names mean.
	Tables map[string]map[string]string `json:"tables,omitempty"`
}

// OptionParams names the parameters that set options of a run, as Azkaban's flowPriority does.
type OptionParams struct {
	MaxActiveTasks string `json:"max_active_tasks,omitempty"`
	Worker         string `json:"worker,omitempty"`
	Priority       string `json:"priority,omitempty"`
	// UsualPriority is the value of the Priority parameter that stands for a run priority of 0.
	UsualPriority int `json:"usual_priority,omitempty"`
}

// RunQueue says how runs wait to be started. It holds the controls of an Oozie coordinator.
type RunQueue struct {
	// Length limits the catch-up runs that may be waiting, for their preconditions or for MaxActiveRuns. With 0, a
	// catch-up creates only the runs that can start.
	Length int `json:"length,omitempty"`
	// NewestFirst starts the newest run first. Length then counts only the runs that wait for their preconditions.
	NewestFirst bool `json:"newest_first,omitempty"`
	// StartWithin cancels a scheduled run that has not started this long after its tick.
	StartWithin time.Duration `json:"patience,omitempty"`
}

// ForeignTask is the part of a task that only Azkaban and Oozie need. It is zero in a YAML DAG.
type ForeignTask struct {
	// Name is the task's name in Azkaban or Oozie. It is set only if that name is not a valid id.
	Name string `json:"name,omitempty"`
	// Type is the type of the Azkaban job or Oozie node.
	Type string `json:"type,omitempty"`

	// Block is set for an embedded flow of Azkaban.
	Block *Block `json:"block,omitempty"`
	// Within names the block that the task is a member of. An edge never leads into or out of a block.
	Within models.TaskID `json:"within,omitempty"`

	// Quorum, when set, replaces Rule: the task runs once this many of its incoming edges are taken, and is skipped
	// once that has become impossible. An Oozie join needs all its edges, and any other node needs one.
	Quorum int `json:"quorum,omitempty"`
	// AwaitAllUpstreams delays the trigger rule until every upstream task has finished. If the run's options skip the
	// task, it is skipped at that point, whatever the upstream results are.
	AwaitAllUpstreams bool `json:"await_all,omitempty"`
	// CancelIfUnmet cancels the task where its Rule or its If would skip it. The cancellation counts against the run
	// only if no task depends on this one.
	CancelIfUnmet bool `json:"cancel_unmet,omitempty"`
	// FailureHandled keeps a failure from counting against the run. Unlike with AllowFailure, downstream tasks still
	// see a failure.
	FailureHandled bool `json:"failure_handled,omitempty"`
	// Precondition makes the task run while its run is still queued, and so does not count against MaxActiveRuns. The
	// run starts once its preconditions have finished. All other tasks must be downstream of them.
	Precondition bool `json:"gate,omitempty"`

	// RetryExpr is set if the retry settings depend on the run's parameters. The planner evaluates it, and uses the
	// resulting Retry after a failure.
	RetryExpr Expr `json:"retry_as,omitzero"`
	// RetryInNewRun makes an automatic retry start a new run of the sub-DAG, instead of reopening the run that failed.
	RetryInNewRun bool `json:"retry_in_new_run,omitempty"`
}

// Block is a task that consists of other tasks of the same run, its members. They start once the block has started,
// and the block ends when they have. Its outputs are those of the members that no task depends on. The id of a member
// begins with the block's id and MemberSeparator.
type Block struct {
	// Name is the name of the embedded flow.
	Name string `json:"name,omitempty"`
}

// MemberSeparator joins the id of a block to the name of a member. Users cannot write it in ids, so no ids clash.
const MemberSeparator = ":"
