package template

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// evaluation is the state of evaluating one source. It asks the scope about each task and variable once,
// so that all holes agree and a loop costs one query.
type evaluation struct {
	scope *dag.Scope
	// A nil entry records that the task or the variable does not exist.
	tasks map[models.TaskID]dag.Values
	vars  map[string]*string
	// spent counts the bytes of all values made so far.
	spent    int
	budget   *dag.Budget
	indexes  map[listID]listIndex
	patterns map[string]pattern
	// onRead, if set, is called with each for_each item, object field and list element that an expression reads.
	onRead func(value dag.Value)
}

// hasDefault reports whether ?? or ?. follows a look-up, which the rewriter says in the look-up's last argument.
func hasDefault(arguments []any) bool { return arguments[len(arguments)-1] == true }

// absent returns the result of a look-up that found nothing: nil if it has a default, and else an error.
func absent(arguments []any, format string, args ...any) (any, error) {
	if hasDefault(arguments) {
		return nil, nil
	}
	return nil, fmt.Errorf(format, args...)
}

func (e *evaluation) read(value dag.Value) dag.Value {
	if e.onRead != nil {
		e.onRead(value)
	}
	return value
}

func (e *evaluation) name(arguments []any) (any, error) {
	switch name := arguments[0].(string); {
	case name == "params":
		return e.scope.Params, nil
	case name == "outputs":
		return e.scope.Outputs, nil
	case (name == "item" || name == "index") && e.scope.Index == models.NoIndex:
		return absent(arguments, "%s", notMapped(name))
	case name == "item":
		return e.read(e.scope.Item), nil
	case name == "index":
		return e.scope.Index, nil
	default:
		return runNames()[name].read(e.scope), nil
	}
}

func (e *evaluation) task(arguments []any) (any, error) {
	id := models.TaskID(arguments[0].(string))
	task, asked := e.tasks[id]
	if !asked && e.scope.Task != nil {
		result, found, err := e.scope.Task(id)
		if err != nil {
			return nil, fmt.Errorf("look up task %q: %w", id, err)
		}
		if result.Outputs == nil {
			result.Outputs = dag.Values{}
		}
		if found {
			task = dag.Values{"state": string(result.State), "outputs": result.Outputs}
		}
		if result.Unreadable != nil {
			// The task is not remembered, so that a later look-up of its outputs fails too.
			if stateOnly := arguments[1] == true; stateOnly {
				return task, nil
			}
			return nil, result.Unreadable
		}
		e.tasks[id] = task
	}
	if task == nil {
		return absent(arguments, "the run has no task %.250q", id)
	}
	return task, nil
}

func (e *evaluation) variable(arguments []any) (any, error) {
	name := arguments[0].(string)
	value, asked := e.vars[name]
	if !asked && e.scope.Var != nil {
		text, found, err := e.scope.Var(name)
		if err != nil {
			return nil, fmt.Errorf("look up variable %q: %w", name, err)
		}
		if found {
			value = &text
		}
		e.vars[name] = value
	}
	if value == nil {
		return absent(arguments, "no such variable %.250q: set it, or give a default with ??", name)
	}
	return *value, nil
}

func (e *evaluation) secret(arguments []any) (any, error) {
	name := arguments[0].(string)
	if e.scope.Secret != nil {
		if value, found, err := e.scope.Secret(name); found || err != nil {
			return value, err
		}
	}
	return absent(arguments, "no such secret %.250q: set it with `tideway secrets set`, or give a default with ??", name)
}

// member reads a key of an object or an element of a list.
func (e *evaluation) member(arguments []any) (any, error) {
	from, key := arguments[0], arguments[1]
	switch v := from.(type) {
	case nil:
		return absent(arguments, "cannot read %s of nothing: give a default with ??", describeKey(key))
	case dag.Values:
		return e.field(v, arguments)
	case []dag.Value:
		value, err := element(v, arguments)
		return e.read(value), err
	case string:
		return nil, models.Quotef("cannot read %s of %s: use fromJSON() for JSON text, or [from:to] for part of it", describeKey(key), dag.Describe(v))
	default:
		return nil, models.Quotef("cannot read %s of %s", describeKey(key), dag.Describe(v))
	}
}

func (e *evaluation) field(object dag.Values, arguments []any) (any, error) {
	key, err := e.format(arguments[1])
	if err != nil {
		return nil, err
	}
	if value, ok := object[key]; ok {
		return e.read(value), nil
	}
	if hasDefault(arguments) {
		return nil, nil
	}
	// The keys may be of any length, and finding a suggestion among long keys is slow.
	keys := slices.Sorted(maps.Keys(object))
	for i := range keys {
		keys[i] = dag.Shorten(keys[i], 60)
	}
	key = dag.Shorten(key, 60)
	return nil, fmt.Errorf("no such key %q (%s); if it may be absent, give a default with ??", key, dag.Suggest(key, keys))
}

func element(list []dag.Value, arguments []any) (any, error) {
	index, ok := arguments[1].(int)
	if fraction, isFloat := arguments[1].(float64); isFloat {
		index, ok = int(fraction), float64(int(fraction)) == fraction
	}
	if !ok {
		return nil, fmt.Errorf("cannot read %s of a list, such as the outputs of a task with for_each: "+
			"pick an element with [0], or all with map(list, .KEY)", describeKey(arguments[1]))
	}
	if index < -len(list) || index >= len(list) {
		return absent(arguments, "a list of %d has no element %d: give a default with ??", len(list), index)
	}
	return list[(index+len(list))%len(list)], nil
}

func describeKey(key any) string {
	if text, ok := key.(string); ok {
		return fmt.Sprintf("%.60q", text)
	}
	return fmt.Sprintf("[%.60s]", fmt.Sprint(key))
}
