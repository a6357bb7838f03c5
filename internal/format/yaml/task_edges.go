package yaml

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// knownTask reads the id of a task of the same DAG.
var knownTask = refine(taskID, func(r *reader, f field, id models.TaskID) models.TaskID {
	if !r.scope.names.Tasks[id] {
		r.errorf(f.node, "%s names the unknown task %q: %s", f.name, id, r.suggestTask(id))
	}
	return id
})

// suggestTask suggests the task that was probably meant. It gives up once the file has used up maxComparisons.
func (r *reader) suggestTask(id models.TaskID) string {
	tasks := r.scope.names.Tasks
	var ids []models.TaskID
	for other := range tasks {
		if r.comparisons += len(id) * len(other); r.comparisons > maxComparisons {
			r.comparisons = maxComparisons
			return "correct the id, or add the task"
		}
		ids = append(ids, other)
	}
	slices.Sort(ids)
	return dag.Suggest(id, ids)
}

var (
	edgeKeys = newTable("a dependency", nil,
		define("task", "The upstream task.", knownTask,
			func(e *dag.Edge, v models.TaskID) { e.From = v }).mandatory().calledElsewhere("id", "task_id"),
		define("when", "The result of the upstream task that takes this edge.", oneOf(words(dag.OnSuccess, dag.OnFailure, dag.OnAlways)),
			func(e *dag.Edge, v dag.EdgeCondition) { e.When = v }).calledElsewhere("on", "condition"),
	)
	edgesForm = listOf("a list of task ids", withPlace(either("a task id, or a mapping with task and when",
		refine(knownTask, func(_ *reader, _ field, id models.TaskID) dag.Edge { return dag.Edge{From: id} }),
		object("", edgeKeys))))
)

func readEdges(r *reader, t *taskDraft, f field) {
	edges, ok := edgesForm.read(r, f)
	t.lacksEdges = !ok
	conditions := make(map[models.TaskID]dag.EdgeCondition, len(edges))
	for _, edge := range edges {
		if when, repeated := conditions[edge.value.From]; !repeated {
			conditions[edge.value.From] = edge.value.When
			t.addEdge(edge.value, edge.node)
		} else if when != edge.value.When {
			r.errorf(edge.node, "%q is listed twice, with different conditions: list it once, with when: always to take any result", edge.value.From)
		}
	}
}

func (t *taskDraft) addEdge(edge dag.Edge, at *node) {
	t.Upstream, t.edgesAt = append(t.Upstream, edge), append(t.edgesAt, at)
}

// isTeardown reports whether the value of `teardown` makes its task a teardown, and whether it names a setup task.
func (r *reader) isTeardown(n *node) (teardown, named bool) {
	truth, isBool := parseBool(n.text)
	if !isBool || (n.tag != boolTag && r.scope.names.Tasks[models.TaskID(n.text)]) {
		return true, true
	}
	return truth, false
}

func readTeardown(r *reader, t *taskDraft, f field) {
	teardown, named := r.isTeardown(f.node)
	if teardown {
		t.Teardown = &dag.Teardown{}
	}
	if !named {
		return
	}
	setup, ok := knownTask.read(r, f)
	if !ok {
		t.lacksEdges = true
		return
	}
	t.Teardown.Setup = setup
	if !slices.ContainsFunc(t.Upstream, func(e dag.Edge) bool { return e.From == setup }) {
		t.addEdge(dag.Edge{From: setup}, f.node)
	}
}
