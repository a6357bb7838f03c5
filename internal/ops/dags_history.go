package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// History holds the results of a DAG's tasks in one page of runs, with a row for each task and a column for each run.
type History struct {
	// Runs has the oldest first. Older is the cursor of the page of earlier runs.
	Runs  []Run
	Older string
	// Tasks lists the tasks of the current version in order, followed by tasks that only older runs have.
	Tasks []TaskHistory
}

// TaskHistory has one Outcome for each run of a History.
type TaskHistory struct {
	ID       models.TaskID
	Group    string
	Outcomes []Outcome
}

// Outcome is the result of a task in one run. State is "" if the run does not have the task.
type Outcome struct {
	State   models.TaskState
	Excused bool
	// Took is 0 unless the task has started and ended.
	Took time.Duration
}

// History returns the task results of one page of a DAG's runs, using a fixed number of queries.
func (o Dags) History(ctx context.Context, id models.DagID, paging Paging) (History, error) {
	d, err := o.findDag(ctx, id, models.RoleRead)
	window, cursorErr := paging.window(nil)
	if err := cmp.Or(err, cursorErr); err != nil {
		return History{}, err
	}
	rows, err := o.store.Runs.List(ctx, store.RunFilter{Dag: id, Window: window})
	if err != nil {
		return History{}, err
	}
	key := func(run *models.DagRun) models.RunKey { return run.Key }
	page := newPage(&paging, rows, key, o.viewer(ctx).run)
	keys := mapRows(rows[:len(page.Items)], key)
	slices.Reverse(keys)
	slices.Reverse(page.Items)
	history, places := History{Runs: page.Items, Older: page.Next}, map[models.TaskID]int{}
	add := func(task models.TaskID, group string) {
		places[task] = len(history.Tasks)
		history.Tasks = append(history.Tasks, TaskHistory{ID: task, Group: group, Outcomes: make([]Outcome, len(keys))})
	}
	for _, i := range d.Graph.Order() {
		add(d.Graph.Tasks[i].ID, d.Graph.Tasks[i].Group)
	}
	outcomes, err := o.store.Tasks.Outcomes(ctx, keys)
	for _, found := range outcomes {
		if _, known := places[found.Task]; !known {
			add(found.Task, "")
		}
		run, _ := slices.BinarySearch(keys, found.Run)
		outcome := &history.Tasks[places[found.Task]].Outcomes[run]
		outcome.State, outcome.Excused = found.State, found.Excused
		if found.StartedAt != nil && found.EndedAt != nil {
			outcome.Took = found.EndedAt.Sub(*found.StartedAt)
		}
	}
	slices.SortFunc(history.Tasks[len(d.Graph.Tasks):], func(a, b TaskHistory) int { return cmp.Compare(a.ID, b.ID) })
	return history, err
}
