package template

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// notificationName is the name that only the templates under notify can read.
const notificationName = "notification"

// runName describes a template name such as ds or run_id, whose value comes straight from the dag.Scope.
type runName struct {
	kind reflect.Type
	read func(*dag.Scope) any
	// inert is set if the value is a date, a number or an id, which cannot inject code.
	inert bool
}

func nameOf[T any](inert bool, read func(*dag.Scope) T) runName {
	return runName{kind: reflect.TypeFor[T](), inert: inert, read: func(s *dag.Scope) any { return read(s) }}
}

var runNames = sync.OnceValue(func() map[string]runName {
	return map[string]runName{
		"ds":                  nameOf(true, func(s *dag.Scope) string { return s.LogicalDate.Format(time.DateOnly) }),
		"ds_nodash":           nameOf(true, func(s *dag.Scope) string { return s.LogicalDate.Format("20060102") }),
		"ts":                  nameOf(true, func(s *dag.Scope) string { return s.LogicalDate.Format(dag.TimeLayout) }),
		"logical_date":        nameOf(true, func(s *dag.Scope) time.Time { return s.LogicalDate }),
		"data_interval_start": nameOf(true, func(s *dag.Scope) time.Time { return s.IntervalStart }),
		"data_interval_end":   nameOf(true, func(s *dag.Scope) time.Time { return s.IntervalEnd }),
		"try_number":          nameOf(true, func(s *dag.Scope) int { return s.Try }),
		"dag_id":              nameOf(true, func(s *dag.Scope) string { return string(s.DagID) }),
		"task_id":             nameOf(true, func(s *dag.Scope) string { return string(s.TaskID) }),
		"run_id":              nameOf(false, func(s *dag.Scope) string { return string(s.RunID) }),
		notificationName:      nameOf(false, func(s *dag.Scope) dag.Values { return s.Notification }),
	}
})

func allNames() []string {
	// The most useful names come first, since a message lists only the first few.
	return slices.Concat([]string{"params", "tasks", "vars", "secrets"}, slices.Sorted(maps.Keys(runNames())), []string{"item", "index", "outputs"})
}

type useKind int

const (
	useUnknown useKind = iota
	useParam
	useTaskState
	useTaskOutputs
	useItem
	useOutputs
	useSecret
	useVariable
	useFile
	useNotification
)

// use is a place where an expression names a parameter, a task or something else that depends on the DAG.
type use struct {
	kind useKind
	name string
	// position is the offset in the expression, in characters and not bytes.
	position int
	// optional is set if ?? or ?. gives the name a default.
	optional bool
}

func (r *rewriter) note(kind useKind, name string, at ast.Node, optional bool) {
	if r.err == nil {
		r.uses = append(r.uses, use{kind: kind, name: name, position: at.Location().From, optional: optional})
	}
}

func (r *rewriter) name(n *ast.IdentifierNode, optional bool) ast.Node {
	if slices.Contains(r.locals, n.Value) {
		return &ast.IdentifierNode{Value: n.Value}
	}
	lookUp := callTo("$name", &ast.StringNode{Value: n.Value}, flag(optional))
	if n.Value == notificationName {
		r.note(useNotification, n.Value, n, optional)
		return lookUp
	}
	if known, ok := runNames()[n.Value]; ok {
		lookUp.SetType(known.kind)
		return lookUp
	}
	switch n.Value {
	case "params":
	case "item", "index":
		r.note(useItem, n.Value, n, optional)
	case "outputs":
		r.note(useOutputs, n.Value, n, optional)
	case "tasks":
		return r.fail(n, "tasks cannot be read as a whole: name one, as in tasks.ID.outputs")
	case "vars", "secrets":
		return r.fail(n, "%s cannot be read as a whole: name one, as in %[1]s.NAME ?? nil", n.Value)
	default:
		return r.unknownName(n, optional)
	}
	return lookUp
}

func (r *rewriter) unknownName(n *ast.IdentifierNode, optional bool) ast.Node {
	before := r.source[:byteOffset(r.source, n.Location().From)]
	if path := before[len(strings.TrimRightFunc(before, dag.IsNameRune)):]; strings.HasSuffix(path, "-") && strings.Contains(path, ".") {
		key := path[strings.LastIndex(path, ".")+1:] + n.Value
		return r.fail(n, "unknown name %q: - subtracts, so write a key that holds one as [%q]", n.Value, key)
	}
	if optional && foreignWordHint(n.Value) == "" {
		r.note(useUnknown, n.Value, n, true)
		return &ast.NilNode{}
	}
	if slices.Contains([]string{"date", "day", "today", "run_date"}, n.Value) {
		return r.fail(n, "unknown name %q: write ds, the logical date as text", n.Value)
	}
	return r.fail(n, "unknown name %q: %s", n.Value, foreignWordHintOr(n.Value, dag.Suggest(n.Value, allNames())))
}

// check returns the warnings and at most one error of the expression, given the names that its DAG has.
func (x *expression) check(names Names) []Fault {
	var faults []Fault
	for _, u := range x.uses {
		if fault := u.check(names); fault.Message != "" {
			fault.Offset = byteOffset(x.source, u.position)
			if faults = append(faults, fault); !fault.Warning {
				break
			}
		}
	}
	if _, failed := firstError(faults); !failed && x.fault != nil {
		faults = append(faults, *x.fault)
	}
	if len(faults) == 0 {
		return nil
	}
	// An id such as load-data is parsed as a subtraction. That mistake causes the other faults, so it is reported
	// alone.
	if fault, ok := unquotedID(x.source, "tasks", func(id string) bool { return names.Tasks[models.TaskID(id)] }); ok {
		return []Fault{fault}
	}
	if fault, ok := unquotedID(x.source, "params", func(id string) bool { return slices.Contains(names.Params, id) }); ok {
		return []Fault{fault}
	}
	return faults
}

func (u use) check(names Names) Fault {
	switch id := models.TaskID(u.name); {
	case u.kind == useUnknown:
		return u.unknown("name", dag.Suggest(u.name, allNames()))
	case u.kind == useParam && !slices.Contains(names.Params, u.name):
		if len(names.Params) == 0 {
			return u.unknown("parameter", "declare it under params")
		}
		return u.unknown("parameter", dag.Suggest(u.name, names.Params))
	case (u.kind == useTaskState || u.kind == useTaskOutputs) && !names.Tasks[id]:
		return u.unknown("task", dag.Suggest(id, slices.Sorted(maps.Keys(names.Tasks))))
	case u.kind == useItem && !names.Mapped && !u.optional:
		return Fault{Message: notMapped(u.name)}
	case u.kind == useOutputs && !names.Outputs && !u.optional:
		return Fault{Message: "outputs exists only in the poll and cancel of an external task: read another task's as tasks.ID.outputs"}
	case u.kind == useSecret && names.Planner:
		return Fault{Message: "secrets cannot be used here, since the scheduler evaluates this and stores the result: read the secret in a task"}
	case u.kind == useNotification && !names.Notification:
		return Fault{Message: "notification exists only under notify: use another name"}
	case u.kind == useFile && (names.Planner || names.Notification):
		return Fault{Message: noFiles}
	default:
		return Fault{}
	}
}

const noFiles = "file() cannot be used here, since the scheduler evaluates this and writes no files: pass the value itself"

func notMapped(name string) string {
	return name + " exists only in the items of a task with for_each: add for_each, or use another name"
}

func (u use) unknown(noun, fix string) Fault {
	if u.optional {
		return warningAt(0, "unknown %s %q, so the default is always used: %s", noun, u.name, fix)
	}
	return faultAt(0, "unknown %s %q: %s", noun, u.name, fix)
}

// unquotedID returns a fault if source has an id such as tasks.load-data, which must be written tasks["load-data"].
func unquotedID(source, root string, exists func(string) bool) (Fault, bool) {
	for at := 0; ; {
		found := strings.Index(source[at:], root+".")
		if found < 0 {
			return Fault{}, false
		}
		at += found + len(root) + 1
		id := source[at:min(len(source), at+dag.MaxNameLength*utf8.UTFMax)]
		id = id[:len(id)-len(strings.TrimLeftFunc(id, dag.IsNameRune))]
		for id != "" && !exists(id) {
			id = id[:max(0, strings.LastIndexAny(id, ".-"))]
		}
		if id != "" && (strings.ContainsAny(id, ".-") || isDigit(id[0])) {
			return faultAt(at, "%q cannot follow a dot: write %s[%[1]q]", id, root), true
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
