package ops

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// TaskRef names a task of a run, or one item of it.
type TaskRef struct {
	RunRef
	TaskID models.TaskID `path:"task_id"`
	Index  Index         `query:"index" doc:"The item of a mapped task"`
}

// Name returns the name of the instance within its run.
func (r TaskRef) Name() TaskName {
	return nameOf(models.InstanceKey{TaskID: r.TaskID, MapIndex: r.Index.mapIndex()})
}

// TaskName names a task instance within its run.
type TaskName struct {
	TaskID   models.TaskID `json:"task_id"`
	MapIndex *int          `json:"map_index,omitempty"`
}

func nameOf(key models.InstanceKey) TaskName {
	if key.MapIndex == models.NoIndex {
		return TaskName{TaskID: key.TaskID}
	}
	return TaskName{TaskID: key.TaskID, MapIndex: &key.MapIndex}
}

func (n TaskName) key(run models.RunKey) models.InstanceKey {
	key := models.InstanceKey{RunKey: run, TaskID: n.TaskID, MapIndex: models.NoIndex}
	if n.MapIndex != nil {
		key.MapIndex = *n.MapIndex
	}
	return key
}

func (n TaskName) String() string { return plan.InstanceName(n.key(0)) }

// In returns the reference to this instance in a run.
func (n TaskName) In(run RunRef) TaskRef {
	ref := TaskRef{RunRef: run, TaskID: n.TaskID}
	if n.MapIndex != nil {
		ref.Index = Index{item: *n.MapIndex, given: true}
	}
	return ref
}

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
		TaskName: nameOf(row.InstanceKey), State: row.State, Tries: row.Tries, Outputs: object(row.Outputs),
		Kind: task.Kind(), Group: task.Group, Reason: v.reason(row.Reason), Excused: row.Excused, StartedAt: row.StartedAt, EndedAt: row.EndedAt,
	}
}

// wholeTasks returns one Task for each of a graph's, in their order. One that has no instance is pending.
func (v viewer) wholeTasks(graph *dag.Graph, instances []models.TaskInstance) []Task {
	tasks := views(graph.Tasks, func(task *dag.Task) Task {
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

// foundTask is a task instance with its run and its definition there.
type foundTask struct {
	*foundRun
	task *dag.Task
	row  *models.TaskInstance
}

// indexRule says whether a mapped task may be named without an index.
type indexRule bool

const (
	wholeOrItem  indexRule = false
	itemIfMapped indexRule = true
)

func (o *core) findTask(ctx context.Context, ref TaskRef, rule indexRule, roles ...models.Role) (*foundTask, error) {
	in, err := o.findRun(ctx, ref.RunRef, roles...)
	if err != nil {
		return nil, err
	}
	if err := checkTask(in.graph, ref.TaskID); err != nil {
		return nil, err
	}
	found := &foundTask{foundRun: in, task: in.graph.Task(ref.TaskID)}
	key := models.InstanceKey{RunKey: in.run.Key, TaskID: ref.TaskID, MapIndex: models.NoIndex}
	if found.row, err = o.store.Tasks.Get(ctx, key); err != nil {
		return nil, gone(err)
	}
	switch items := found.row.Items; {
	case !ref.Index.given && items > 0 && rule == itemIfMapped:
		return nil, o.askForIndex(ctx, found.row)
	case !ref.Index.given:
		return found, nil
	case !found.task.Mapped():
		return nil, errNotMapped(ref.TaskID)
	case items == 0:
		return nil, refuse(NotFound, "task %s has no items: its state is %s", ref.TaskID, found.row.State)
	case ref.Index.item >= items:
		return nil, refuse(NotFound, "task %s has no item %d: give an index from 0 to %d", ref.TaskID, ref.Index.item, items-1)
	}
	key.MapIndex = ref.Index.item
	found.row, err = o.store.Tasks.Get(ctx, key)
	return found, gone(err)
}

// askForIndex names the first items that failed, as those are most often the ones that are looked for.
func (o *core) askForIndex(ctx context.Context, whole *models.TaskInstance) error {
	const named = 5
	failed, err := o.store.Tasks.Items(ctx, whole, models.TaskFailed, 0, named)
	if err != nil {
		return err
	}
	hint := ""
	if len(failed) > 0 {
		hint = ", such as that of a failed one: " + dag.Join(views(failed, func(item *models.TaskInstance) string { return fmt.Sprint(item.MapIndex) }))
	}
	return invalidf("index", "task %s runs once for each item: give an index from 0 to %d%s", whole.TaskID, whole.Items-1, hint)
}

func errNotMapped(id models.TaskID) error {
	return invalidf("index", "task %s has no for_each: leave the index out", id)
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

// Child is the run of a sub-DAG.
type Child struct {
	DagID models.DagID `json:"dag_id"`
	RunID models.RunID `json:"run_id"`
}

// TaskDetail is a task instance with its history.
type TaskDetail struct {
	Task
	Items    int             `json:"items,omitempty" doc:"How many a mapped task has, when it is named without an index"`
	Item     json.RawMessage `json:"item,omitempty"`
	Attempts []Attempt       `json:"attempts"`
}

// Get describes one task instance, with every attempt that it has had and what it waits for.
func (o Tasks) Get(ctx context.Context, ref TaskRef) (TaskDetail, error) {
	found, detail, err := o.taskDetail(ctx, ref)
	if err != nil {
		return detail, err
	}
	tasks := []Task{detail.Task}
	err = o.explain(ctx, found.run, &Run{}, tasks)
	detail.Task = tasks[0]
	return detail, err
}

// GetStored is Task without WaitingFor, which costs a reading of all open runs.
func (o Tasks) GetStored(ctx context.Context, ref TaskRef) (TaskDetail, error) {
	_, detail, err := o.taskDetail(ctx, ref)
	return detail, err
}

func (o Tasks) taskDetail(ctx context.Context, ref TaskRef) (*foundTask, TaskDetail, error) {
	found, err := o.findTask(ctx, ref, wholeOrItem, models.RoleRead)
	if err != nil {
		return nil, TaskDetail{}, err
	}
	attempts, err := o.store.Attempts.List(ctx, found.row.InstanceKey)
	v := o.viewer(ctx)
	return found, TaskDetail{
		Task: v.task(found.row, found.task), Items: found.row.Items, Item: json.RawMessage(dag.Masked(found.row.Item)),
		Attempts: views(attempts, v.attempt),
	}, err
}

func (v viewer) attempt(a *models.Attempt) Attempt {
	return Attempt{
		Try: a.Number, State: a.State, Reason: v.reason(a.Reason), ExitCode: a.ExitCode, Worker: a.Worker, Outputs: object(a.Outputs),
		Version: a.Version, QueuedAt: a.QueuedAt, StartedAt: a.StartedAt, EndedAt: a.EndedAt, Child: v.child(a),
	}
}

func (v viewer) child(a *models.Attempt) *Child {
	if a.Child == "" || !v.shows(a.Child) {
		return nil
	}
	return &Child{DagID: a.Child, RunID: plan.ChildRunID(a)}
}
