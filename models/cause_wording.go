package models

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"time"
)

// CauseKind selects the wording of a [Cause]. A cause needs a kind only if code must tell it from others, or if it
// names a DAG. Kinds are stored, so their values never change.
type CauseKind string

// To add a kind, give it a constant here and a line in wording.
const (
	CauseText      CauseKind = ""
	CauseNotChosen CauseKind = "not_chosen"
	// CauseSuggestion is left out for a reader who may not see every DAG, while the cause before it is shown.
	CauseSuggestion CauseKind = "suggestion"

	// CauseHostFault is a failure of a task's process while the worker's host was short of a resource.
	CauseHostFault CauseKind = "host_fault"
	// CauseHostRefusal is a refusal of the host to start a task, for which the task itself may be to blame.
	CauseHostRefusal CauseKind = "host_refusal"
	// CauseLateResult follows the cause of an attempt whose worker reported a result that could not be taken.
	CauseLateResult CauseKind = "late_result"

	CauseFileMissing   CauseKind = "file_missing"
	CauseLocked        CauseKind = "locked"
	CauseRecursion     CauseKind = "recursion"
	CauseChildFailed   CauseKind = "child_failed"
	CauseChildDeleted  CauseKind = "child_deleted"
	CauseChildOutputs  CauseKind = "child_outputs"
	CauseParentStopped CauseKind = "parent_stopped"

	CauseNoDag          CauseKind = "no_dag"
	CauseNoSchedule     CauseKind = "no_schedule"
	CauseTooManyTicks   CauseKind = "too_many_ticks"
	CauseCatchingUp     CauseKind = "catching_up"
	CauseNoRunYet       CauseKind = "no_run_yet"
	CauseNoRunToCome    CauseKind = "no_run_to_come"
	CauseCircularWait   CauseKind = "circular_wait"
	CauseRunSkipped     CauseKind = "run_skipped"
	CauseRunState       CauseKind = "run_state"
	CauseNoTask         CauseKind = "no_task"
	CauseTaskSkipped    CauseKind = "task_skipped"
	CauseTaskState      CauseKind = "task_state"
	CauseAllowedFailure CauseKind = "allowed_failure"
)

// wording holds the sentence template of each kind. $dag stands for Cause.Dag, $run for Cause.Run, and so on.
var wording = map[CauseKind]string{
	CauseText:      "$text",
	CauseNotChosen: "switch $task chose another branch",

	// Workers.
	CauseHostFault:   "its worker's host was at fault ($text)",
	CauseHostRefusal: "its worker's host did not let it start",
	CauseLateResult:  "its worker later reported $text",

	// Sub-DAGs.
	CauseFileMissing:   "the file of DAG $dag is missing: restore $text",
	CauseLocked:        "DAG $dag is locked: have it unlocked, and retry",
	CauseRecursion:     "DAG $dag calls itself and has $count open runs: check the condition that should end the recursion",
	CauseChildFailed:   "run $run of DAG $dag did not succeed",
	CauseChildDeleted:  "run $run of DAG $dag was deleted",
	CauseChildOutputs:  "read the outputs of run $run of DAG $dag",
	CauseParentStopped: "task $task of DAG $dag was stopped",

	// Waits for another DAG.
	CauseNoDag:          "there is no DAG $dag",
	CauseNoSchedule:     "DAG $dag has no schedule, so none of its ticks can fall in this run's interval: use match: latest",
	CauseTooManyTicks:   "DAG $dag has more than $count ticks in this run's interval: use match: latest",
	CauseCatchingUp:     "DAG $dag has yet to catch up to $date",
	CauseNoRunYet:       "DAG $dag has no run for $date",
	CauseNoRunToCome:    "DAG $dag has no run for $date, and $text",
	CauseCircularWait:   "run $run of DAG $dag cannot get that far before this wait has ended: wait for an earlier task, or give an offset",
	CauseRunSkipped:     "all tasks of run $run of DAG $dag were skipped",
	CauseRunState:       "the state of run $run of DAG $dag is $text",
	CauseNoTask:         "run $run of DAG $dag has no task $task",
	CauseTaskSkipped:    "task $task in run $run of DAG $dag was skipped",
	CauseTaskState:      "the state of task $task in run $run of DAG $dag is $text",
	CauseAllowedFailure: "task $task in run $run of DAG $dag failed, and its allow_failure counts only within that run",
}

// ellipsis stands for text that is left out.
const ellipsis = "..."

// AnyDag stands for the DAGs of all projects. A reader may see it only if they may see every DAG.
const AnyDag DagID = ""

// ShownTo returns as much of c as a reader may be told, given which DAGs that reader may see.
func (c *Cause) ShownTo(maySee func(DagID) bool) *Cause {
	switch {
	case c == nil || c.Kind == CauseSuggestion && !maySee(AnyDag):
		return nil
	case slices.ContainsFunc(c.dags(false), func(id DagID) bool { return !maySee(id) }):
		return Causef("the cause lies in another project")
	}
	shown := *c
	shown.Inner, shown.Next = c.Inner.ShownTo(maySee), c.Next.ShownTo(maySee)
	return &shown
}

// dags returns the DAGs that c and its nested causes name, each once. With flattened, a suggestion counts as naming
// AnyDag, because ShownTo cannot remove it separately once c has been turned into plain text.
func (c *Cause) dags(flattened bool) []DagID {
	if c == nil {
		return nil
	}
	ids := slices.Concat(c.Mentions, c.Inner.dags(flattened), c.Next.dags(flattened))
	if c.Dag != "" || c.Kind == CauseSuggestion && flattened {
		ids = append(ids, c.Dag)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// String returns the whole sentence. Call [Cause.ShownTo] first, unless the reader may see every project.
func (c *Cause) String() string { return c.sentence(true) }

// Error lets a function return a cause as its error. [CauseOf] finds it again.
func (c *Cause) Error() string { return c.String() }

// Redacted returns the sentence with "..." in place of private data.
func (c *Cause) Redacted() string { return c.sentence(false) }

func (c *Cause) sentence(withData bool) string {
	if c == nil {
		return ""
	}
	outside := c.Outside
	if outside != "" && !withData {
		outside = cmp.Or(c.Excerpt, ellipsis)
	}
	words := join(join(os.Expand(wording[c.Kind], c.field), ": ", outside), ": ", c.Inner.sentence(withData))
	return join(words, "; ", c.Next.sentence(withData))
}

func (c *Cause) field(name string) string {
	switch name {
	case "dag":
		return string(c.Dag)
	case "run":
		return string(c.Run)
	case "task":
		return c.Task.Name()
	case "count":
		return strconv.Itoa(c.Count)
	case "date":
		return c.Date.UTC().Format(time.RFC3339)
	default:
		return c.Text
	}
}

func join(left, separator, right string) string {
	if left == "" || right == "" {
		return left + right
	}
	return left + separator + right
}
