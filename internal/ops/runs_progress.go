package ops

import (
	"cmp"
	"context"

	"github.com/tideway-scheduler/tideway/models"
)

// activeShown bounds the tasks in a Progress.
const activeShown = 50

// Progress is how far a run has come. Its size does not grow with the run's.
type Progress struct {
	Run
	Counts map[models.TaskState]int `json:"counts"`
	Active []Task                   `json:"active" doc:"Some of the tasks that are past pending and not finished, without their outputs"`
}

// Progress returns how far a run has come. Explaining its waits costs a reading of all open runs.
func (o Runs) Progress(ctx context.Context, ref RunRef, explain bool) (Progress, error) {
	found, err := o.findRun(ctx, ref, models.RoleRead)
	if err != nil {
		return Progress{}, err
	}
	run, graph, v := found.run, found.graph, o.viewer(ctx)
	progress := Progress{Run: v.run(run), Active: []Task{}}
	if progress.Counts, err = o.store.Tasks.Count(ctx, run.Key); err != nil {
		return progress, err
	}
	active, err := o.store.Tasks.Active(ctx, run.Key, activeShown)
	for i := range active {
		if task := graph.Task(active[i].TaskID); task != nil {
			progress.Active = append(progress.Active, v.task(&active[i], task))
		}
	}
	if err == nil && explain {
		err = o.addWaits(ctx, run, &progress.Run, progress.Active)
	}
	return progress, err
}

// addWaits fills in what a run and these of its tasks wait for, as the planner sees it.
func (o *core) addWaits(ctx context.Context, run *models.DagRun, view *Run, tasks []Task) error {
	if run.State.Finished() {
		return nil
	}
	keys := make([]models.InstanceKey, len(tasks))
	for i := range tasks {
		keys[i] = tasks[i].key(run.Key)
	}
	waits, err := o.explainer(ctx).Waits(ctx, run.Key, keys)
	if err != nil {
		return err
	}
	for i := range tasks {
		if !tasks[i].State.Finished() {
			tasks[i].WaitingFor = waits.Tasks[i]
		}
	}
	view.WaitingFor = cmp.Or(o.noScheduler(ctx), waits.Run)
	return nil
}
