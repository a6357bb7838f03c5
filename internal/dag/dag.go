package dag

import (
	"cmp"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// DAG is a compiled workflow. Defaults are already applied, so a zero limit means no limit.
type DAG struct {
	// Format is set by Encode.
	Format int          `json:"format"`
	ID     models.DagID `json:"id"`
	// Unreadable is set in the stand-in for a stored version that cannot be decoded, and says why. A stand-in has no
	// tasks, so that lists and pages go on working, and no run may be made from it.
	Unreadable error `json:"-"`
	// Syntax names the file format that the DAG was written in.
	Syntax      string   `json:"syntax"`
	Description string   `json:"description,omitempty"`
	Owner       string   `json:"owner,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	// Paused applies only when the DAG is first published.
	Paused   bool           `json:"paused,omitempty"`
	Schedule timetable.Spec `json:"schedule,omitzero"`
	// Assets start a run each time that all of them have been produced again.
	Assets []models.AssetName `json:"assets,omitempty"`
	Params []Param            `json:"params,omitempty"`

	MaxActiveRuns int `json:"max_active_runs,omitempty"`
	// Overlap says what happens to a scheduled tick while MaxActiveRuns runs are open. With SideBySide its run waits,
	// with SkipIfOpen it gets no run, and with KeepLatest its run replaces the runs that are waiting.
	Overlap models.Concurrency `json:"overlap,omitempty"`
	// OnFailure says what a run does after a task has failed. Empty means models.FinishPossible.
	OnFailure models.OnFailure `json:"on_failure,omitempty"`
	// Sticky keeps the tasks of a run on one worker, in one directory.
	Sticky bool `json:"sticky,omitempty"`
	// SharesFiles says that a task of a sticky run relies on the files that earlier tasks left in the run's directory.
	// Azkaban's flows are sticky without it, since Azkaban reruns part of a flow in a new directory.
	SharesFiles bool `json:"shares_files,omitempty"`
	// MaxActiveTasks limits how many tasks of one run may be active at once.
	MaxActiveTasks int `json:"max_active_tasks,omitempty"`
	// Timeout fails a run that is still open this long after its start. Unlike TimeLimits, it sends no notification of
	// its own, and it applies again when the run is reopened.
	Timeout    time.Duration `json:"timeout,omitempty"`
	TimeLimits []TimeLimit   `json:"time_limits,omitempty"`
	// Notify covers the events of runs, and the retries and approvals of all tasks.
	Notify []Notify `json:"notify,omitempty"`

	Env Env `json:"env_list,omitempty"`
	// Files are the patterns that choose the files of the DAG's bundle. With none, the bundle is the DAG's whole folder.
	Files []string `json:"files,omitempty"`
	// Tasks are in the order in which they were written. The members of a block follow the block.
	Tasks []Task `json:"tasks"`

	ForeignDAG
}

func (d *DAG) DependsOnPast() bool {
	return slices.ContainsFunc(d.Tasks, func(t Task) bool { return t.DependsOnPast })
}

// OnFailureOf returns the failure policy of a run, whose options may replace the DAG's policy.
func (d *DAG) OnFailureOf(run *models.DagRun) models.OnFailure {
	return cmp.Or(run.Options.OnFailure, d.OnFailure, models.FinishPossible)
}

// MaxActiveTasksOf returns how many tasks of a run may be active, or 0 for no limit. Run options can only lower it.
func (d *DAG) MaxActiveTasksOf(run *models.DagRun) int {
	if chosen := run.Options.MaxActiveTasks; chosen > 0 && (d.MaxActiveTasks == 0 || chosen < d.MaxActiveTasks) {
		return chosen
	}
	return d.MaxActiveTasks
}
