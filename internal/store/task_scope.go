package store

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// Scope returns the scope for an attempt's templates. It reads a task or a variable from the database only when a
// template refers to it. Each read goes through query, which supplies the context and may retry.
func (s Tasks) Scope(
	run *models.DagRun, graph *dag.Graph, key models.AttemptKey, item models.JSON, opener dag.Opener, query func(func(context.Context) error) error,
) (*dag.Scope, error) {
	zone, err := timetable.LoadZone(graph.Schedule.Zone)
	if err != nil {
		return nil, err
	}
	scope, err := dag.NewScope(run, zone, key, opener)
	if err != nil {
		return nil, err
	}
	scope.Run, scope.Graph = run, graph
	results := map[models.TaskID]dag.TaskResult{}
	scope.Task = func(id models.TaskID) (dag.TaskResult, bool, error) {
		task := graph.Task(id)
		if result, known := results[id]; known || task == nil {
			return result, known, nil
		}
		var whole *models.TaskInstance
		var items []models.JSON
		err := query(func(ctx context.Context) (err error) {
			if whole, err = s.Get(ctx, models.InstanceKey{RunKey: run.Key, TaskID: id, MapIndex: models.NoIndex}); err == nil && whole.Items > 0 {
				items, err = s.itemOutputs(ctx, run.Key, id, whole.Items)
			}
			return err
		})
		if err == nil {
			results[id], err = plan.ResultOf(task, whole, items, opener)
		}
		return results[id], err == nil, ignoreNotFound(err)
	}
	scope.Var = func(name string) (string, bool, error) {
		var variable models.Variable
		err := query(func(ctx context.Context) (err error) {
			variable, err = s.store.Variables.Get(ctx, name)
			return err
		})
		return variable.Value, err == nil, ignoreNotFound(err)
	}
	if key.MapIndex != models.NoIndex {
		scope.Item, err = dag.OpenValue(opener, item)
	}
	return scope, err
}
