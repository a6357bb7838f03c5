// Package dag defines the compiled DAG: plain data that every file format produces, and that the
// planner and the workers read.
package dag

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// CurrentFormat numbers the layout of a compiled DAG. Raise it with any change that an older
// binary would misread.
const CurrentFormat = 2

// DAG is a compiled workflow. Defaults are already applied, so a zero limit means no limit.
type DAG struct {
	Format int          `json:"format"`
	ID     models.DagID `json:"id"`
	// Syntax names the file format that the DAG was written in.
	Syntax string `json:"syntax"`
	// Name is what its format calls the DAG within its project, if that has names of its own.
	Name        string   `json:"name,omitempty"`
	Description string   `json:"description,omitempty"`
	Owner       string   `json:"owner,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	// Paused applies when the DAG is first seen.
	Paused   bool           `json:"paused,omitempty"`
	Schedule timetable.Spec `json:"schedule,omitzero"`
	// Assets start a run each time all of them have been produced anew.
	Assets []models.AssetName `json:"assets,omitempty"`
	Params []Param            `json:"params,omitempty"`
	// OpenParams lets a run be given any other parameters too, as text.
	OpenParams   bool         `json:"open_params,omitempty"`
	OptionParams OptionParams `json:"option_params,omitzero"`

	MaxActiveRuns int      `json:"max_active_runs,omitempty"`
	Overlap       Overlap  `json:"overlap,omitempty"`
	RunQueue      RunQueue `json:"line,omitzero"`
	// MustReachEnd fails a run in which no end task is reached.
	MustReachEnd bool          `json:"must_end,omitempty"`
	OnFailure    FailurePolicy `json:"on_failure,omitempty"`
	// Sticky keeps the tasks of a run on one worker, in one directory.
	Sticky bool `json:"sticky,omitempty"`
	// SharesFiles says that a task of a sticky run counts on the files that earlier tasks left in that directory.
	// Azkaban's flows are sticky without it, since Azkaban reruns part of a flow in a new directory.
	SharesFiles bool `json:"shares_files,omitempty"`
	// MaxActiveTasks is counted per run.
	MaxActiveTasks int `json:"max_active_tasks,omitempty"`
	// Timeout is counted from the start of a run.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Deadline only alerts.
	Deadline Deadline `json:"deadline,omitzero"`
	// Promises only alert too.
	Promises []Promise `json:"promises,omitempty"`
	// Notify tells of runs, and of the retries and approvals of all tasks.
	Notify []Notify `json:"notify,omitempty"`

	Env Env `json:"env,omitempty"`
	// Files are the patterns that choose what is shipped to workers; none means the DAG's whole folder.
	Files []string `json:"files,omitempty"`
	// Tables hold what the expressions of several tasks share. Only their language knows what the names mean.
	Tables map[string]map[string]string `json:"tables,omitempty"`
	// Tasks are in the order they were written. The members of a block follow it.
	Tasks []Task `json:"tasks"`
}

// DependsOnPast reports whether any task does.
func (d *DAG) DependsOnPast() bool {
	return slices.ContainsFunc(d.Tasks, func(t Task) bool { return t.DependsOnPast })
}

// Overlap says what becomes of a tick while MaxActiveRuns are open.
type Overlap string

// The choices of overlap.
const (
	OverlapQueue Overlap = ""
	OverlapSkip  Overlap = "skip"
	// OverlapLatest queues the tick in place of any that still waits.
	OverlapLatest Overlap = "latest"
)

// RunQueue says how runs wait to be started.
type RunQueue struct {
	// Length is how many runs a catch-up lets wait, at their gates or for MaxActiveRuns. With 0 it makes only those
	// that can start.
	Length int `json:"length,omitempty"`
	// NewestFirst turns the order round. Length then counts only the runs at their gates.
	NewestFirst bool `json:"newest_first,omitempty"`
	// StartWithin cancels a scheduled run that has not started so long after its tick.
	StartWithin time.Duration `json:"patience,omitempty"`
}

// FailurePolicy says what becomes of a run's other tasks once one has failed for good.
type FailurePolicy string

// The failure policies. Teardown tasks run under each.
const (
	FinishPossible FailurePolicy = ""
	FinishRunning  FailurePolicy = "finish_running"
	CancelOthers   FailurePolicy = "cancel"
)

// OnFailureOf returns the policy of one run.
func (d *DAG) OnFailureOf(run *models.DagRun) FailurePolicy {
	switch chosen := FailurePolicy(run.Options.OnFailure); chosen {
	case "":
		return d.OnFailure
	case FinishRunning, CancelOthers:
		return chosen
	default:
		return FinishPossible
	}
}

// MaxActiveTasksOf returns the limit of one run, or 0 for none.
func (d *DAG) MaxActiveTasksOf(run *models.DagRun) int {
	if chosen := run.Options.MaxActiveTasks; chosen > 0 && (d.MaxActiveTasks == 0 || chosen < d.MaxActiveTasks) {
		return chosen
	}
	return d.MaxActiveTasks
}

// Encode returns the form in which d is stored. Equal DAGs give equal text.
func (d *DAG) Encode() (models.JSON, error) {
	text, err := json.Marshal(d)
	if err != nil {
		return "", fmt.Errorf("encode DAG %s: %w", d.ID, err)
	}
	return models.JSON(text), nil
}

// NewerFormatError says that a DAG was compiled by a later release.
type NewerFormatError struct{ Format int }

func (e NewerFormatError) Error() string {
	return fmt.Sprintf("the DAG is stored in format %d and this binary reads up to %d: upgrade tideway",
		e.Format, CurrentFormat)
}

// Decode reads what Encode returned.
func Decode(text models.JSON) (*DAG, error) {
	var d DAG
	err := json.Unmarshal([]byte(text), &d)
	// A newer format may not fit our types, and is then the cause of err.
	if d.Format > CurrentFormat {
		return nil, NewerFormatError{d.Format}
	}
	if err != nil {
		return nil, fmt.Errorf("decode DAG: %w", err)
	}
	// The decoder leaves room for as many again, and a DAG is kept for long.
	d.Tasks = slices.Clone(d.Tasks)
	return &d, nil
}
