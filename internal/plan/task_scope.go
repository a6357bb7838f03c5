package plan

import (
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// maxReadOutputs bounds the outputs of one task that the planner decodes for expressions. Only the items of a mapped
// task can have that many between them.
const maxReadOutputs = 32 << 20

// evaluate returns the value of an expression for a task instance. The last argument, such as dag.Languages.Bool,
// chooses the type of that value.
func evaluate[T any](s *State, ti *instance, e dag.Expr, as func(dag.Languages, dag.Expr, *dag.Scope) (T, error)) (T, error) {
	scope, err := s.scopeOf(ti)
	if err != nil {
		var none T
		return none, err
	}
	return as(s.languages, e, scope)
}

func (s *State) scopeOf(ti *instance) (*dag.Scope, error) {
	r, sealer := ti.run, s.sealerOf(ti.run)
	if r.scope == nil {
		zone, err := timetable.LoadZone(r.graph.Schedule.Zone)
		if err != nil {
			return nil, err
		}
		if r.scope, err = dag.NewScope(&r.row, zone, models.AttemptKey{}, sealer); err != nil {
			return nil, err
		}
		r.scope.Run, r.scope.Graph, r.scope.Budget = &r.row, r.graph, &s.budget
		s.spend(r, dag.Steps(len(r.row.Params)))
		r.scope.Task = func(id models.TaskID) (dag.TaskResult, bool, error) { return s.lookUp(r, id, sealer) }
		r.scope.Var = func(name string) (string, bool, error) {
			value, found := s.variables[name]
			return value, found, nil
		}
	}
	scope := *r.scope
	scope.TaskID, scope.Index, scope.Try = ti.row.TaskID, ti.row.MapIndex, ti.row.Tries+1
	if !ti.isItem() {
		return &scope, nil
	}
	s.spend(r, dag.Steps(len(ti.row.Item)))
	var err error
	scope.Item, err = dag.OpenValue(sealer, ti.row.Item)
	return &scope, err
}

// lookUp charges the decoding to the pass and not to the expression, whose result must not depend on what is cached.
func (s *State) lookUp(r *run, id models.TaskID, opener dag.Opener) (dag.TaskResult, bool, error) {
	t := r.task(id)
	switch {
	case t == nil:
		return dag.TaskResult{}, false, nil
	case t.result != nil:
		return *t.result, true, nil
	}
	items, size := make([]models.JSON, t.whole.row.Items), 0
	for i, item := range t.liveItems() {
		items[i], size = item.row.Outputs, size+len(item.row.Outputs)
	}
	s.spend(r, dag.Steps(len(items)))
	if size > maxReadOutputs {
		return dag.TaskResult{State: t.whole.row.State, Unreadable: dag.Limitf(
			"the outputs of task %s take more than the %d MiB that the scheduler reads: read them in a task, and output what is needed", id, maxReadOutputs>>20)}, true, nil
	}
	s.spend(r, dag.Steps(size+len(t.whole.row.Outputs)))
	result, err := ResultOf(t.Task, &t.whole.row, items, opener)
	if err == nil && result.State.Finished() {
		t.result = &result
	}
	return result, true, err
}

// ResultOf returns a task's result as expressions read it. whole is the task's instance with NoIndex, and items holds
// the outputs of its items.
func ResultOf(t *dag.Task, whole *models.TaskInstance, items []models.JSON, opener dag.Opener) (dag.TaskResult, error) {
	var err error
	result := dag.TaskResult{State: whole.State, Reason: whole.Cause.String()}
	result.Sealed = dag.IsSealed(whole.Outputs) || slices.ContainsFunc(items, dag.IsSealed)
	if whole.EndedAt != nil && whole.State.Finished() {
		result.EndedAt = *whole.EndedAt
	}
	if t.Mapped() {
		list := make([]dag.Value, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			list[i], err = dag.OpenValues(opener, items[i])
		}
		result.Outputs = list
	} else {
		result.Outputs, err = dag.OpenValues(opener, whole.Outputs)
	}
	if err != nil {
		return result, fmt.Errorf("read the outputs of task %s: %w", t.ID, err)
	}
	return result, nil
}
