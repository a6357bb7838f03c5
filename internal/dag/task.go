package dag

import (
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// SkipExitCode is the exit status by which a command says that its task is skipped.
const SkipExitCode = 99

// MaxItems bounds the number of items of a mapped task.
const MaxItems = 100_000

// Task is one node of a DAG. Its Kind follows from which of its fields are set.
type Task struct {
	ID          models.TaskID `json:"id"`
	Description string        `json:"description,omitempty"`
	// Group names a group of tasks for display. It has no effect on scheduling.
	Group string `json:"group,omitempty"`

	Upstream []Edge      `json:"upstream,omitempty"`
	Rule     TriggerRule `json:"rule,omitempty"`
	// Teardown, when set, replaces Rule.
	Teardown *Teardown `json:"teardown,omitempty"`
	// If is evaluated by the planner once the rule is met, for each item of a mapped task. False skips the task.
	If            Expr `json:"if,omitzero"`
	DependsOnPast bool `json:"depends_on_past,omitempty"`
	AllowFailure  bool `json:"allow_failure,omitempty"`

	// ForEach is evaluated by the planner, and gives a list. The task runs once for each element.
	ForEach     Expr `json:"for_each,omitzero"`
	MaxParallel int  `json:"max_parallel,omitempty"`

	// Commands run one after another, until one fails. If Wait is set they are the sensor's check, and if External is
	// set they submit the job.
	Commands []Command `json:"commands,omitempty"`
	Wait     *Wait     `json:"wait,omitempty"`
	External *External `json:"external,omitempty"`
	SubDag   *SubDag   `json:"sub_dag,omitempty"`
	Switch   []Case    `json:"switch,omitempty"`
	End      *End      `json:"end,omitempty"`

	Env Env `json:"env_list,omitempty"`
	// Cwd is absolute, or relative to the attempt's copy of the DAG's folder.
	Cwd Expr `json:"cwd,omitzero"`
	// RunAs names a user of the worker's host.
	RunAs Expr `json:"run_as,omitzero"`
	// Leftovers applies to scripts and argument lists. Processes that a built-in step leaves behind are always killed.
	Leftovers Leftovers          `json:"leftovers,omitempty"`
	Produces  []models.AssetName `json:"produces,omitempty"`
	Notify    []Notify           `json:"notify,omitempty"`

	Retry Retry `json:"retry,omitzero"`
	// Timeout is per attempt.
	Timeout time.Duration `json:"timeout,omitempty"`

	// Pools are sorted by name. An attempt takes its slots in all of them at once, or in none.
	Pools    []models.PoolClaim `json:"pools,omitempty"`
	Priority int                `json:"priority,omitempty"`
	Queue    models.QueueName   `json:"queue,omitempty"`
	// MaxActive limits how many instances of the task may be active at once, across all runs of the DAG.
	MaxActive int `json:"max_active,omitempty"`

	ForeignTask
}

// Mapped reports whether the task runs once for each element of a list.
func (t *Task) Mapped() bool { return !t.ForEach.IsZero() }

// StepName returns the built-in step that the task runs, or "" if it is of another kind.
func (t *Task) StepName() StepName {
	if t.Kind() != RunTask || t.Commands[0].Step == nil {
		return ""
	}
	return t.Commands[0].Step.Name
}

// Teardown makes a task run once its upstream tasks have finished, even when its run is being stopped.
type Teardown struct {
	// Setup, if set, is one of the upstream tasks. If the setup never started, the teardown is skipped.
	Setup models.TaskID `json:"setup,omitempty"`
}

// Edge makes a task depend on another.
type Edge struct {
	From models.TaskID `json:"from"`
	When EdgeCondition `json:"when,omitempty"`
}

// EdgeCondition says which result the upstream task must have for an edge to be taken, that is, followed.
type EdgeCondition string

const (
	// OnResult passes the upstream's result on to the trigger rule as it is.
	OnResult  EdgeCondition = ""
	OnSuccess EdgeCondition = "success"
	OnFailure EdgeCondition = "failure"
	OnAlways  EdgeCondition = "always"
	// OnChosen is taken if the upstream task has succeeded and lists this task in its output "chosen", as a switch
	// does. OnDefault is taken in that case too, and also if that output is absent, as it is when an operator has set
	// the upstream task's state by hand.
	OnChosen  EdgeCondition = "chosen"
	OnDefault EdgeCondition = "default"
)

// Command is one process: a script, an argument list or a built-in step.
type Command struct {
	Script Expr `json:"script,omitzero"`
	// Shell gets the script's path as its last argument. If it is empty, the shell is bash, or sh where there is no
	// bash.
	Shell []string `json:"shell,omitempty"`
	Args  []Expr   `json:"args,omitempty"`
	Step  *Step    `json:"step,omitempty"`
}

// Leftovers says what becomes of the processes that outlive a task's command.
type Leftovers string

const (
	// FailOnLeftovers kills the processes and fails the task, since their work was cut off.
	FailOnLeftovers Leftovers = ""
	AwaitLeftovers  Leftovers = "wait"
	KillLeftovers   Leftovers = "kill"
)

// DefaultLostLimit is the Retry.LostLimit of a task whose file gives none.
const DefaultLostLimit = 2

// Retry says how often and when a task is tried again.
type Retry struct {
	// Limit is the number of further attempts after a failure.
	Limit int           `json:"limit,omitempty"`
	Delay time.Duration `json:"delay,omitempty"`
	// Backoff multiplies the delay after each failure; zero keeps it constant.
	Backoff  float64 `json:"backoff,omitempty"`
	NoJitter bool    `json:"steady,omitempty"`
	// MaxDelay caps the backoff.
	MaxDelay time.Duration `json:"max_delay,omitempty"`
	// LostLimit is the number of further attempts after a worker was lost.
	LostLimit int `json:"lost_limit,omitempty"`
}
