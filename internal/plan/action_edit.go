package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// runEdit is a copy of a run's rows, which an action changes and then turns into a RunPlan.
type runEdit struct {
	run      models.DagRun
	graph    *dag.Graph
	rows     map[models.InstanceKey]*models.TaskInstance
	attempts []models.Attempt
	// changed lists the rows to write. Their open attempts are stopped.
	changed   []*models.TaskInstance
	isChanged map[models.InstanceKey]bool
}

func newRunEdit(facts RunFacts) *runEdit {
	r := &runEdit{
		run: facts.Run, graph: facts.Graph, attempts: facts.Attempts,
		rows: make(map[models.InstanceKey]*models.TaskInstance, len(facts.Instances)), isChanged: map[models.InstanceKey]bool{},
	}
	rows := slices.Clone(facts.Instances)
	for i := range rows {
		r.rows[rows[i].InstanceKey] = &rows[i]
	}
	return r
}

// whole returns the instance that stands for task i as a whole, and not for one of its items. It creates the instance
// if the task is new to the run.
func (r *runEdit) whole(i int) *models.TaskInstance {
	fresh := newInstance(r.run.Key, r.graph.Tasks[i].ID, models.NoIndex)
	if r.rows[fresh.InstanceKey] == nil {
		r.rows[fresh.InstanceKey] = r.change(&fresh)
	}
	return r.rows[fresh.InstanceKey]
}

func (r *runEdit) items(whole *models.TaskInstance) []*models.TaskInstance {
	items := make([]*models.TaskInstance, 0, whole.Items)
	for key := whole.InstanceKey; key.MapIndex+1 < whole.Items; {
		if key.MapIndex++; r.rows[key] != nil {
			items = append(items, r.rows[key])
		}
	}
	return items
}

func (r *runEdit) live() []*models.TaskInstance {
	if r.graph.Unreadable != nil {
		return slices.Collect(maps.Values(r.rows))
	}
	var rows []*models.TaskInstance
	for i := range r.graph.Tasks {
		rows = append(append(rows, r.whole(i)), r.items(r.whole(i))...)
	}
	return rows
}

func (r *runEdit) change(row *models.TaskInstance) *models.TaskInstance {
	if !r.isChanged[row.InstanceKey] {
		r.isChanged[row.InstanceKey], r.changed = true, append(r.changed, row)
	}
	return row
}

// clearTask resets task i to pending, with its items and block members. A mapped task will evaluate its list again.
func (r *runEdit) clearTask(i int) {
	whole := r.whole(i)
	for _, item := range r.items(whole) {
		reset(r.change(item))
	}
	reset(r.change(whole))
	for _, member := range r.graph.Members(i) {
		r.clearTask(member)
	}
	r.reopenBlocks(i)
}

// reopen sets a mapped task or a block running again, so that it takes its result from its items or members anew.
func (r *runEdit) reopen(whole *models.TaskInstance) {
	row := r.change(whole)
	row.State, row.Cause, row.Excused, row.EndedAt = models.TaskRunning, nil, false, nil
}

// reset makes an instance pending with all its retries. Tries is kept, since attempt numbers are never reused.
func reset(row *models.TaskInstance) {
	*row = models.TaskInstance{InstanceKey: row.InstanceKey, State: models.TaskPending, Tries: row.Tries, Item: row.Item}
}

// plan turns the edits into a RunPlan. A finished run is queued again, and its timeout restarts if any task will run.
func (r *runEdit) plan(stopCause *models.Cause) RunPlan {
	plan := RunPlan{Run: r.run, RunChanged: true}
	for _, row := range r.changed {
		plan.Instances = append(plan.Instances, *row)
	}
	for i := range r.attempts {
		a := &r.attempts[i]
		if a.State.Open() && a.StopCause == nil && (r.isChanged[a.InstanceKey] || r.graph.Task(a.TaskID) == nil) {
			plan.Stops = append(plan.Stops, Stop{Attempt: a.AttemptKey, Cause: stopCause})
		}
	}
	if run := &plan.Run; run.State.Finished() {
		run.State, run.Cause, run.Outputs, run.EndedAt = models.RunQueued, nil, "", nil
		run.Reruns++
		run.DeadlineWatch = cmp.Or(run.DeadlineWatch, models.DeadlineWaived)
		if slices.ContainsFunc(r.changed, func(row *models.TaskInstance) bool { return !row.State.Finished() }) {
			run.StartedAt = nil
		}
	}
	return plan
}

func (r *runEdit) find(key models.InstanceKey) (int, *models.TaskInstance, error) {
	i, ok := r.graph.Index(key.TaskID)
	if !ok {
		return 0, nil, wrongState("this version of DAG %s has no task %s", r.run.DagID, key.TaskID)
	}
	if whole := r.whole(i); key.MapIndex >= whole.Items {
		return 0, nil, wrongState("task %s has %d items, and none with index %d", key.TaskID, whole.Items, key.MapIndex)
	}
	return i, r.rows[key], nil
}
