package yaml

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

// scope is the context in which the templates of one DAG are compiled. It also collects the tasks that they read.
type scope struct {
	names template.Names
	// shell is the program, with its arguments, that runs the scripts of the current task.
	shell []string
	// literal leaves {{ }} alone, as `template: false` asks.
	literal bool
	// unchecked is set while defaults are read on their own, outside any task. Templates are not compiled then, because
	// the names that they may use are not known yet.
	unchecked bool
	reads     []taskRead
	compiled  map[usage]compilation
	// source is the DAG's own file, and events are the events that it names under `when`.
	source *source
	events []eventUse
}

// taskRead records that the template in a node reads the state or the outputs of a task.
type taskRead struct {
	task    models.TaskID
	outputs bool
	in      *node
}

// usage is the key of the cache of compiled templates. It holds all that can change the result within one DAG.
type usage struct {
	node                                            *node
	purpose, shell                                  string
	mapped, planner, outputs, notification, literal bool
}

type compilation struct {
	expr  dag.Expr
	ok    bool
	reads []taskRead
}

// newScope takes the names of tasks and parameters from the keys as they are written, so that an invalid task or
// parameter causes no further errors where it is used.
func newScope(root *node) *scope {
	s := &scope{compiled: map[usage]compilation{}}
	if params := root.get("params"); params != nil {
		for _, e := range params.entries {
			s.names.Params = append(s.names.Params, e.key.text)
		}
	}
	if tasks := root.get("tasks"); tasks != nil {
		s.names.Tasks = make(template.TaskSet, len(tasks.entries))
		for _, e := range tasks.entries {
			s.names.Tasks[models.TaskID(e.key.text)] = true
		}
	}
	return s
}

// compileOnce compiles a value that many tasks share, through defaults or an alias, only for the first of those tasks.
func (r *reader) compileOnce(n *node, purpose string, compile func() (dag.Expr, bool)) (dag.Expr, bool) {
	s := r.scope
	if s.unchecked {
		return compile()
	}
	use := usage{n, purpose, strings.Join(s.shell, " "), s.names.Mapped, s.names.Planner, s.names.Outputs, s.names.Notification, s.literal}
	c, known := s.compiled[use]
	if known {
		s.reads = append(s.reads, c.reads...)
		return c.expr, c.ok
	}
	before := len(s.reads)
	c.expr, c.ok = compile()
	c.reads = slices.Clone(s.reads[before:])
	s.compiled[use] = c
	return c.expr, c.ok
}

// compileShared compiles a scalar like compileScalar, but caches the result for other tasks that share the scalar.
func (r *reader) compileShared(n *node, purpose string, compile compiler) (dag.Expr, bool) {
	return r.compileOnce(n, purpose, func() (dag.Expr, bool) { return r.compileScalar(n, compile) })
}

type compiler func(source string, names template.Names) (dag.Expr, []template.Fault)

// compileScalar compiles a scalar, reports its problems at their exact columns, and notes the tasks that it reads.
func (r *reader) compileScalar(n *node, compile compiler) (dag.Expr, bool) {
	if r.scope.unchecked {
		return dag.Literal(n.text), true
	}
	expr, faults := compile(n.text, r.scope.names)
	ok := true
	for _, fault := range faults {
		list := &r.warnings
		if !fault.Warning {
			list, ok = &r.errors, false
			r.errorCount++
		}
		if !list.full {
			list.addf(n.within(fault.Offset), "%s", fault.Message)
		}
	}
	if ok && r.inspector != nil {
		r.inspector.inspectTemplate(n, expr)
	}
	if ok && strings.Contains(n.text, "tasks") {
		outputs := template.OutputReferences(expr)
		for _, id := range template.TaskReferences(expr) {
			r.scope.reads = append(r.scope.reads, taskRead{id, slices.Contains(outputs, id), n})
		}
	}
	return expr, ok
}

func hasTemplate(text string) bool { return strings.Contains(text, "{{") }

// isFixed reports whether a scalar is the same in every run, and so can be checked now.
func (r *reader) isFixed(n *node) bool { return r.scope.literal || !hasTemplate(n.text) }

// templated returns a form for text that may hold {{ }}. Under `template: false` it calls literal in place of compile.
func templated(expected string, compile compiler, literal func(string) dag.Expr) form[dag.Expr] {
	return form[dag.Expr]{shape{expected: expected, scalar: dag.StringParam}, func(r *reader, f field) (dag.Expr, bool) {
		switch {
		case r.scope.literal:
			return literal(f.text), true
		case !hasTemplate(f.text):
			return r.compileScalar(f.node, compile)
		default:
			return r.compileShared(f.node, expected, compile)
		}
	}}
}

// nonBlank refuses a scalar that is empty.
func nonBlank[V any](fm form[V]) form[V] {
	return form[V]{fm.shape, func(r *reader, f field) (value V, ok bool) {
		if f.kind == scalarNode && strings.TrimSpace(f.text) == "" {
			r.errorf(f.node, "%s is empty: give it a value, or remove it", f.name)
			return value, false
		}
		return fm.convert(r, f)
	}}
}

// ifFixed returns a form that reads a template with fm. Text without {{ }} is known now, so it must also pass plain.
func ifFixed[V, W any](fm form[V], plain form[W]) form[V] {
	fm.expected = plain.expected
	return form[V]{fm.shape, func(r *reader, f field) (value V, ok bool) {
		if r.isFixed(f.node) {
			if _, ok := plain.convert(r, f); !ok {
				return value, false
			}
		}
		return fm.convert(r, f)
	}}
}

// scoped wraps a form so that change adjusts the names that templates may use, only while that form reads its value.
func scoped[V any](fm form[V], change func(names *template.Names)) form[V] {
	return form[V]{fm.shape, func(r *reader, f field) (V, bool) {
		outer := r.scope.names
		change(&r.scope.names)
		value, ok := fm.convert(r, f)
		r.scope.names = outer
		return value, ok
	}}
}

// inPlanner wraps the form of a value that the scheduler evaluates, where templates cannot use files or secrets.
func inPlanner[V any](fm form[V]) form[V] {
	return scoped(fm, func(names *template.Names) { names.Planner = true })
}

var (
	textTemplate  = templated("text", template.CompileText, dag.Literal)
	valueTemplate = templated("a value", template.CompileValue, dag.Literal)

	condition = inPlanner(nonBlank(form[dag.Expr]{
		shape{expected: "a condition", scalar: dag.StringParam},
		func(r *reader, f field) (dag.Expr, bool) {
			return r.compileShared(f.node, "a condition", compileCondition)
		},
	}))
)

// compileCondition compiles a condition, and also accepts YAML's yes, no, on and off for true and false.
func compileCondition(source string, names template.Names) (dag.Expr, []template.Fault) {
	if truth, ok := parseBool(strings.TrimSpace(source)); ok {
		source = strconv.FormatBool(truth)
	}
	return template.CompileCondition(source, names)
}
