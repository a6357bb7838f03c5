package models

import (
	"maps"
	"slices"
)

// RunOptions are chosen by whoever triggers a run. A zero field leaves the DAG's own setting in force.
type RunOptions struct {
	OnFailure      OnFailure   `json:"on_failure,omitempty" enum:"finish_possible,finish_running,cancel" doc:"In place of the DAG's"`
	MaxActiveTasks int         `json:"max_active_tasks,omitempty" minimum:"0" doc:"Counts only if it is below the DAG's"`
	Priority       int         `json:"priority,omitempty" doc:"The run and its tasks go before those of runs with a lower one. Above 0 it takes an admin"`
	Concurrency    Concurrency `json:"concurrency,omitempty" enum:"skip,behind_task,behind_children,behind_run" doc:"What to do while the DAG has other open runs; if absent, run beside them"`
	// Emails has an empty list for an event about which nobody is to be mailed.
	Emails map[Event][]string `json:"emails,omitempty" doc:"For each event, who is mailed in place of those whom the DAG names"`
	Limits []TimeLimit        `json:"time_limits,omitempty" maxItems:"100"`
}

// Equal reports whether both make the same choices.
func (o *RunOptions) Equal(other *RunOptions) bool {
	return o.OnFailure == other.OnFailure && o.MaxActiveTasks == other.MaxActiveTasks && o.Priority == other.Priority &&
		o.Concurrency == other.Concurrency && maps.EqualFunc(o.Emails, other.Emails, slices.Equal) &&
		slices.EqualFunc(o.Limits, other.Limits, func(a, b TimeLimit) bool {
			return a.Task == b.Task && a.Seconds == b.Seconds && a.Succeed == b.Succeed && a.Stop == b.Stop && slices.Equal(a.Emails, b.Emails)
		})
}

// OnFailure names a policy as the DAG key on_failure does.
type OnFailure string

// The failure policies say what becomes of a run's other tasks once one has failed. Teardown tasks run under each.
const (
	FinishPossible OnFailure = "finish_possible"
	FinishRunning  OnFailure = "finish_running"
	CancelOthers   OnFailure = "cancel"
)

// Concurrency says what a run does while its DAG has other open runs.
type Concurrency string

// The Behind choices wait for the earlier runs that have started, whatever their results turn out to be.
const (
	SideBySide Concurrency = ""
	// SkipIfOpen creates no run while another is open.
	SkipIfOpen Concurrency = "skip"
	// BehindTask makes each task wait for the same task in the earlier runs.
	BehindTask Concurrency = "behind_task"
	// BehindChildren makes each task wait for the same task in the earlier runs, and for that task's children.
	BehindChildren Concurrency = "behind_children"
	// BehindRun makes each task wait for all tasks of the earlier runs.
	BehindRun Concurrency = "behind_run"
	// KeepLatest cancels all queued scheduled runs but the newest. It can be set only by the DAG key overlap.
	KeepLatest Concurrency = "latest"
)

// TimeLimit says how soon after its start a run or a task must have ended. It is reported at most once in a run.
type TimeLimit struct {
	Task    TaskID   `json:"task,omitempty" doc:"The whole run if absent"`
	Seconds int      `json:"seconds" minimum:"1" maximum:"315360000"`
	Succeed bool     `json:"succeed,omitempty" doc:"An end that is no success breaks it too"`
	Emails  []string `json:"emails,omitempty" doc:"Who is mailed when it is broken"`
	Stop    bool     `json:"stop,omitempty" doc:"Then cancel the run, or end the task's attempt as a failure"`
}
