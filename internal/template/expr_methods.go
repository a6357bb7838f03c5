package template

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// method rewrites a call such as logical_date.AddDate(0, -1, 0).
func (r *rewriter) method(n *ast.CallNode, method *ast.MemberNode) ast.Node {
	receiver := r.rewrite(method.Node, method.Optional)
	name, _ := literalText(method.Property)
	_, ofTime := reflect.TypeFor[time.Time]().MethodByName(name)
	_, ofDuration := reflect.TypeFor[time.Duration]().MethodByName(name)
	switch _, isBuiltin := builtin.Index[name]; {
	case name == "Local":
		return r.fail(n, `Local() differs from machine to machine: name the zone, as in In(timezone("UTC"))`)
	case ofTime || ofDuration:
	case isBuiltin || name == "strftime" || name == "start_of":
		return r.fail(n, "%s is a function, not a method: write %[1]s(x, ...) in place of x.%[1]s(...)", name)
	default:
		return r.fail(n, "unknown method %q: %s", name, foreignWordHintOr(name, "only times and durations have methods, such as AddDate and Unix"))
	}
	r.checkLiterals(name, n.Arguments)
	arguments := r.each(n.Arguments)
	if name == "AddDate" && len(arguments) == 3 && r.err == nil && r.readsDay(n.Arguments[2]) {
		arguments[2] = callTo("$toDay", arguments[2])
	}
	callee := &ast.MemberNode{Node: receiver, Property: method.Property, Optional: method.Optional, Method: true}
	callee.SetLocation(method.Location())
	return &ast.CallNode{Callee: callee, Arguments: arguments}
}

// methodCall returns the receiver of node, if that calls the named method.
func methodCall(node ast.Node, name string) (receiver ast.Node, ok bool) {
	if call, ok := node.(*ast.CallNode); ok {
		if method, ok := call.Callee.(*ast.MemberNode); ok {
			called, _ := literalText(method.Property)
			return method.Node, called == name
		}
	}
	return nil, false
}

// readsDay reports whether node is computed from a call of Day(), directly or through a variable bound by let.
func (r *rewriter) readsDay(node ast.Node) bool {
	return ast.Find(node, func(part ast.Node) bool {
		name, isName := part.(*ast.IdentifierNode)
		_, isDay := methodCall(part, "Day")
		return isDay || isName && slices.Contains(r.dayLocals, name.Value)
	}) != nil
}

// daysToMonthDay marks a days argument of AddDate that is computed from Day(), as in t.AddDate(0, -1, 1 - t.Day()). The
// author aims at a fixed day of the month, so addDate must not first clamp the date to the end of a shorter month.
type daysToMonthDay struct{ days any }

// method calls a method. call holds the receiver, the method's name, whether the receiver may be nil, and arguments.
func (e *evaluation) method(call []any) (any, error) {
	receiver, name, arguments := call[0], call[1].(string), call[3:]
	if receiver == nil && call[2] == true {
		return nil, nil
	}
	var method reflect.Value
	if receiver != nil {
		method = reflect.ValueOf(receiver).MethodByName(name)
	}
	if !method.IsValid() {
		return nil, models.Quotef("%s has no method %s: convert text with date() or duration()", dag.Describe(receiver), name)
	}
	if wanted := method.Type().NumIn(); wanted != len(arguments) {
		return nil, fmt.Errorf("%s takes %s", name, dag.Count(wanted, "argument"))
	}
	switch name {
	case "AddDate":
		return addDate(receiver.(time.Time), arguments)
	case "Add":
		return e.timeArithmetic(receiver, arguments[0], "+")
	case "Sub":
		return e.timeArithmetic(receiver, arguments[0], "-")
	case "Truncate", "Round":
		return roundTo(receiver, arguments[0], name == "Round")
	case "Abs":
		return e.timeArithmetic(receiver, receiver.(duration).compare(duration{}), "*")
	case "Format":
		if err := checkLayout(arguments[0].(string)); err != nil {
			return nil, err
		}
	}
	values := make([]reflect.Value, len(arguments))
	for i, argument := range arguments {
		if wanted := method.Type().In(i); argument == nil || !reflect.TypeOf(argument).AssignableTo(wanted) {
			return nil, models.Quotef("%s needs %s, not %s", name, typeName(wanted.String()), dag.Describe(argument))
		}
		values[i] = reflect.ValueOf(argument)
	}
	return method.Call(values)[0].Interface(), nil
}

func addDate(t time.Time, arguments []any) (any, error) {
	var counts [3]int
	for i, argument := range arguments {
		if marked, ok := argument.(daysToMonthDay); ok {
			argument = marked.days
		}
		var err error
		if counts[i], err = stepCount("AddDate", argument); err != nil {
			return nil, err
		}
	}
	years, months, days := counts[0], counts[1], counts[2]
	if _, ok := arguments[2].(daysToMonthDay); ok {
		return timetable.WithDay(t, 12*years+months, t.Day()+days), nil
	}
	return timetable.AddDate(t, years, months, days), nil
}

// roundTo rounds a time or a duration down, or to the nearest multiple of a size.
func roundTo(value, multiple any, nearest bool) (any, error) {
	size, ok := multiple.(duration)
	if !ok {
		return nil, models.Quotef(`cannot round to %s: give a duration, such as duration("1h")`, dag.Describe(multiple))
	}
	if t, isTime := value.(time.Time); isTime && nearest {
		return timetable.Round(t, size.Duration), nil
	} else if isTime {
		return timetable.Truncate(t, size.Duration), nil
	}
	length, unit := value.(duration).lengths(size)
	rounded := timetable.CalendarDuration{Elapsed: length.Truncate(unit)}
	if nearest {
		rounded.Elapsed = length.Round(unit)
	}
	if size.inDays {
		rounded.Days, rounded.Elapsed = int(rounded.Elapsed/day), rounded.Elapsed%day
	}
	return writtenDuration(rounded), nil
}
