package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Tasks are the task instances of runs.
type Tasks struct{ *core }

// Task is a task instance.
type Task struct {
	TaskName
	State      models.TaskState `json:"state"`
	Tries      int              `json:"tries"`
	Outputs    json.RawMessage  `json:"outputs"`
	Kind       dag.Kind         `json:"kind"`
	Group      string           `json:"group,omitempty"`
	Reason     string           `json:"reason,omitempty" doc:"Why it failed, was skipped or is tried again"`
	Excused    bool             `json:"counts_as_success,omitempty" doc:"The failure was allowed, or the skip was asked for"`
	WaitingFor string           `json:"waiting_for,omitempty"`
	StartedAt  *time.Time       `json:"started_at,omitempty"`
	EndedAt    *time.Time       `json:"ended_at,omitempty"`
}

func (v viewer) task(row *models.TaskInstance, task *dag.Task) Task {
	return Task{
		TaskName: nameOf(row.InstanceKey), State: row.State, Tries: row.Tries, Outputs: maskedObject(row.Outputs),
		Kind: task.Kind(), Group: task.Group, Reason: v.reason(row.Cause), Excused: row.Excused, StartedAt: row.StartedAt, EndedAt: row.EndedAt,
	}
}

// wholeTasks returns one Task for each task of the graph, without the items of mapped tasks. A task that has no
// instance yet is shown as pending.
func (v viewer) wholeTasks(graph *dag.Graph, instances []models.TaskInstance) []Task {
	tasks := mapRows(graph.Tasks, func(task *dag.Task) Task {
		key := models.InstanceKey{TaskID: task.ID, MapIndex: models.NoIndex}
		return v.task(&models.TaskInstance{InstanceKey: key, State: models.TaskPending}, task)
	})
	for i := range instances {
		if at, known := graph.Index(instances[i].TaskID); known {
			tasks[at] = v.task(&instances[i], &graph.Tasks[at])
		}
	}
	return tasks
}

// Attempt is one try of a task instance.
type Attempt struct {
	Try       int                 `json:"try"`
	State     models.AttemptState `json:"state"`
	Reason    string              `json:"reason,omitempty"`
	ExitCode  *int                `json:"exit_code,omitempty"`
	Worker    models.WorkerName   `json:"worker,omitempty"`
	Outputs   json.RawMessage     `json:"outputs"`
	Version   models.Hash         `json:"version"`
	Child     *Child              `json:"child,omitempty" doc:"The run that it started"`
	QueuedAt  time.Time           `json:"queued_at"`
	StartedAt *time.Time          `json:"started_at,omitempty"`
	EndedAt   *time.Time          `json:"ended_at,omitempty"`
}

// Child names the run of a sub-DAG.
type Child struct {
	DagID models.DagID `json:"dag_id"`
	RunID models.RunID `json:"run_id"`
}

// TaskDetail is a task instance with its attempts.
type TaskDetail struct {
	Task
	Items    int             `json:"items,omitempty" doc:"How many a mapped task has, when it is named without an index"`
	Item     json.RawMessage `json:"item,omitempty"`
	Attempts []Attempt       `json:"attempts"`
	// Step is the built-in step that the task runs, if any.
	Step dag.StepName `json:"-"`
}

// LastAttempt returns the newest attempt, or the zero Attempt if there is none.
func (t *TaskDetail) LastAttempt() Attempt {
	if len(t.Attempts) == 0 {
		return Attempt{}
	}
	return t.Attempts[len(t.Attempts)-1]
}

// Get describes one task instance, with all its attempts and what it waits for.
func (o Tasks) Get(ctx context.Context, ref TaskRef) (TaskDetail, error) {
	return o.describe(ctx, ref, true)
}

// GetStored describes a task instance like Get, but leaves WaitingFor empty, which saves loading all open runs.
func (o Tasks) GetStored(ctx context.Context, ref TaskRef) (TaskDetail, error) {
	return o.describe(ctx, ref, false)
}

func (o Tasks) describe(ctx context.Context, ref TaskRef, withWaits bool) (TaskDetail, error) {
	found, err := o.findTask(ctx, ref, wholeOrItem, models.RoleRead)
	if err != nil {
		return TaskDetail{}, err
	}
	v := o.viewer(ctx)
	tasks := []Task{v.task(found.row, found.task)}
	attempts, err := o.store.Attempts.List(ctx, found.row.InstanceKey)
	if err == nil && withWaits {
		_, err = o.addWaits(ctx, found.run, tasks)
	}
	return TaskDetail{
		Task: tasks[0], Items: found.row.Items, Item: maskedValue(found.row.Item),
		Attempts: mapRows(attempts, v.attempt), Step: found.task.StepName(),
	}, err
}

func (v viewer) attempt(a *models.Attempt) Attempt {
	return Attempt{
		Try: a.Number, State: a.State, Reason: v.reason(a.Cause), ExitCode: a.ExitCode, Worker: a.Worker, Outputs: maskedObject(a.Outputs),
		Version: a.Version, QueuedAt: a.QueuedAt, StartedAt: a.StartedAt, EndedAt: a.EndedAt, Child: v.child(a),
	}
}

func (v viewer) child(a *models.Attempt) *Child {
	if a.Child == "" || !v.shows(a.Child) {
		return nil
	}
	return &Child{DagID: a.Child, RunID: plan.ChildRunID(a)}
}

// Item is one instance of a mapped task.
type Item struct {
	Task
	Item json.RawMessage
}

// Items lists the items of a mapped task by index. If state is not "", it lists only the items in that state.
func (o Tasks) Items(ctx context.Context, ref TaskRef, state models.TaskState, paging Paging) (page Page[Item], err error) {
	ref.Index = Index{}
	found, err := o.findTask(ctx, ref, wholeOrItem, models.RoleRead)
	// The paging cursor is an item's index plus 1, because store.Window takes 0 to mean that there is no cursor.
	window, cursorErr := paging.window(nil)
	if err := cmp.Or(err, cursorErr); err != nil {
		return page, err
	}
	rows, err := o.store.Tasks.Items(ctx, found.row, state, int(max(0, window.Before)), window.Limit)
	v := o.viewer(ctx)
	return newPage(&paging, rows, func(row *models.TaskInstance) int { return row.MapIndex + 1 }, func(row *models.TaskInstance) Item {
		return Item{Task: v.task(row, found.task), Item: maskedValue(row.Item)}
	}), err
}
