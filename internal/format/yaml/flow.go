package yaml

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

// knownTask reads the id of a task of the same DAG.
var knownTask = refine(taskID, func(r *reader, f field, id models.TaskID) models.TaskID {
	if !r.scope.names.Tasks[id] {
		r.errorf(f.node, "%s names the unknown task %q: %s", f.name, id, r.suggestTask(id))
	}
	return id
})

// suggestTask looks for the task that was meant, for as long as that is quick.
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
			func(e *dag.Edge, v models.TaskID) { e.From = v }).must().elsewhere("id", "task_id"),
		define("when", "The result of the upstream task that takes this edge.", oneOf(words(dag.OnSuccess, dag.OnFailure, dag.OnAlways)),
			func(e *dag.Edge, v dag.EdgeCondition) { e.When = v }).elsewhere("on", "condition"),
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

// isTeardown reports whether the value of `teardown` makes its task one, and whether it names a setup.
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

// branch is a case of a switch.
type branch struct {
	condition dag.Expr
	then      []placed[models.TaskID]
}

var (
	followed = listOf("a task id, or a list of them", withPlace(knownTask))
	caseKeys = newTable("a case", nil,
		define("if", "The condition of the case.", condition,
			func(b *branch, v dag.Expr) { b.condition = v }).elsewhere("when", "case", "elif"),
		define("then", "The tasks to follow when the condition is true.", followed,
			func(b *branch, v []placed[models.TaskID]) { b.then = v }).elsewhere("to"),
		define("else", "The tasks to follow when no condition is true.", followed,
			func(b *branch, v []placed[models.TaskID]) { b.then = v }).elsewhere("default", "otherwise"),
	)
	switchForm = refine(nonEmpty(listOf("a list of cases, each with if and then",
		withPlace(refine(object("a mapping with if and then, or with else", caseKeys), checkCase)))), checkCaseOrder)
)

func checkCase(r *reader, f field, b branch) branch {
	hasIf, hasThen := f.given("if") != nil, f.given("then") != nil
	switch {
	case f.given("else") != nil && (hasIf || hasThen):
		r.errorf(f.key("else"), `else is a case of its own: begin its line with "- "`)
	case hasIf && !hasThen:
		r.errorf(f.node, `this case has no "then": name the tasks to follow, or write [] for none`)
	case !hasIf && (hasThen || f.get("else") == nil):
		r.errorf(f.node, `this case has no "if": add the condition, or write "else" with the tasks to follow`)
	}
	return b
}

func checkCaseOrder(r *reader, _ field, cases []placed[branch]) []placed[branch] {
	for _, c := range cases[:len(cases)-1] {
		if c.node.given("if") == nil {
			r.errorf(c.node, "the cases after an else can never be chosen: move it to the end")
		}
	}
	return cases
}

func (t *taskDraft) setSwitch(cases []placed[branch]) {
	for _, c := range cases {
		compiled := dag.Case{If: c.value.condition}
		for _, next := range c.value.then {
			compiled.Then = append(compiled.Then, next.value)
		}
		compiled.Then = distinct(compiled.Then)
		t.Switch, t.follows = append(t.Switch, compiled), append(t.follows, c.value.then...)
	}
}

// subDag is the value of `dag`.
type subDag struct {
	id     placed[dag.Expr]
	params map[string]dag.Expr
}

var subDagForm = planned(shorthand("id", object("a DAG's id, or a mapping with id and params", newTable("dag", strayBesideKind,
	define("id", "The DAG to run.", withPlace(ifFixed(textTemplate, dagID)),
		func(s *subDag, v placed[dag.Expr]) { s.id = v }).must().elsewhere("trigger_dag_id", "dag_id"),
	// A scalar stays text, which the other DAG reads in the type of its parameter.
	define("params", "The parameters of its run.", mapOf("a mapping of parameters to values",
		func(r *reader, key *node) bool { return r.validName(key, "the parameter name") },
		either("any value", valueTemplate, freeData(anyShape, asWritten))),
		func(s *subDag, v map[string]dag.Expr) { s.params = v }).elsewhere("conf"),
))))

func (t *taskDraft) setSubDag(s subDag) {
	t.SubDag, t.targetAt = &dag.SubDag{ID: s.id.value, Params: s.params}, s.id.node
}

var (
	itemsShape   = shape{says: "a list, or a template that gives one", scalar: dag.StringParam, items: &anyShape}
	literalItems = freeData(itemsShape, asWritten)
	// The items do not exist yet while their list is worked out.
	itemsForm = scoped(filled(form[dag.Expr]{itemsShape, readItems}),
		func(names *template.Names) { names.Planner, names.Mapped = true, false })
)

func readItems(r *reader, f field) (dag.Expr, bool) {
	name := f.text[:max(0, strings.IndexAny(f.text, ".["))]
	switch {
	case len(f.items) > dag.MaxItems:
		r.errorf(f.node, "for_each lists %d items: use at most %d, by giving each item more of the work", len(f.items), dag.MaxItems)
		return dag.Expr{}, false
	case f.kind == listNode:
		return literalItems.convert(r, f)
	case hasTemplate(f.text):
		return r.once(f.node, "items", func() (dag.Expr, bool) { return r.compileScalar(f.node, template.CompileValue) })
	case name == "tasks" || name == "params" || name == "vars":
		r.errorf(f.node, `for_each takes a template, not a bare expression: write "{{ %.80s }}"`, f.text)
		return dag.Expr{}, false
	default:
		return template.LiteralData([]dag.Value{asWritten(f.node)}), true
	}
}
