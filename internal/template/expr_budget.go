package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

const (
	// maxMemory bounds the bytes of all values made while evaluating one source.
	maxMemory = 128 << 20
	// valueSize and objectSize are roughly the bytes that Go needs for a value and for a small map.
	valueSize  = 16
	objectSize = 128
	maxDepth   = 1000
)

var errTooLarge = dag.Limitf("the values take more than %d MiB to work out: move the work to a task", maxMemory>>20)

// budgetVisitor wraps each node that builds a value in a call of evaluation.charge, which enforces maxMemory. The
// budget of expr-lang is not enough: it ignores loop iterations, and shared values such as the x in [x, x].
type budgetVisitor struct{}

func (budgetVisitor) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.ArrayNode, *ast.MapNode:
		chargeFor(node)
	case *ast.PredicateNode:
		chargeFor(&n.Node)
	case *ast.BuiltinNode:
		// concat allocates before it checks the budget, and the others may go through far more than they give.
		if n.Name == "concat" || n.Name == "flatten" || n.Name == "fromPairs" || n.Name == "merge" {
			for i := range n.Arguments {
				chargeFor(&n.Arguments[i])
			}
		}
		chargeFor(node)
	case *ast.CallNode:
		switch name := calledName(n); {
		case name == "$method":
			// A method's receiver is not charged: charge copies it to a plain type, breaking Weekday().String().
			if receiver, ok := n.Arguments[1].(*ast.CallNode); ok && calledName(receiver) == "$charge" {
				n.Arguments[1] = receiver.Arguments[1]
			}
			chargeFor(node)
		case name == "$add" || name == "$sortBy" || !strings.HasPrefix(name, "$"):
			chargeFor(node)
		}
	case *ast.BinaryNode:
		if n.Operator == ".." {
			chargeFor(node)
		}
	}
}

func chargeFor(node *ast.Node) {
	if calledName(*node) != "$charge" {
		replace(node, callTo("$charge", *node))
	}
}

func (e *evaluation) spend(bytes int) error {
	if e.spent += bytes; e.spent > maxMemory {
		return errTooLarge
	}
	return e.budget.Spend(dag.StepsFor(bytes))
}

// charge counts value against the budget, and returns a copy made of the types of dag.Value. Fractions, times,
// durations and zones are kept.
func (e *evaluation) charge(value any) (dag.Value, error) { return copier{evaluation: e}.copy(value) }

// plain counts value against the memory budget, and returns a copy that has only types that JSON can hold.
func (e *evaluation) plain(value any) (dag.Value, error) {
	return copier{evaluation: e, plain: true}.copy(value)
}

// format returns the text that a template puts in place of value.
func (e *evaluation) format(value any) (string, error) {
	if text, ok := value.(string); ok {
		return text, nil
	}
	value, err := e.plain(value)
	if err != nil {
		return "", err
	}
	text, err := dag.FormatValue(value)
	return text, cmp.Or(err, e.budget.Spend(stepsToEncode(text)))
}

type copier struct {
	*evaluation
	plain bool
	depth int
}

func (c copier) copy(value any) (dag.Value, error) {
	if c.depth++; c.depth > maxDepth {
		return nil, fmt.Errorf("a value is nested more than %d levels deep: flatten it", maxDepth)
	}
	if err := c.spend(valueSize); err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case nil, bool, int:
		return value, nil
	case string:
		return value, c.spend(len(v))
	case json.Number:
		return value, c.spend(len(v))
	case []byte:
		return string(v), c.spend(len(v))
	case float64, fraction, time.Time, duration, *time.Location:
		if c.plain {
			return plainScalar(value)
		}
		return value, nil
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return int(v.Int()), nil
	case v.CanUint():
		return int(v.Uint()), nil
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		return c.list(v)
	case v.Kind() == reflect.Map:
		return c.object(v)
	default:
		return nil, fmt.Errorf("a %T is not a value that a template can give", value)
	}
}

func plainScalar(value any) (dag.Value, error) {
	switch v := value.(type) {
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, errNotFinite
		}
		return v, nil
	case fraction:
		return v.rounded()
	case time.Time:
		return dag.FormatValue(v)
	default:
		return fmt.Sprint(v), nil
	}
}

func (c copier) list(from reflect.Value) (dag.Value, error) {
	if c.spent+from.Len()*valueSize > maxMemory {
		return nil, errTooLarge
	}
	if err := c.budget.Spend(stepsToMakeList); err != nil {
		return nil, err
	}
	list := make([]dag.Value, from.Len())
	for i := range list {
		var err error
		if list[i], err = c.copy(from.Index(i).Interface()); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (c copier) object(from reflect.Value) (dag.Value, error) {
	object := make(dag.Values, from.Len())
	for entries := from.MapRange(); entries.Next(); {
		key, err := c.format(entries.Key().Interface())
		if err != nil {
			return nil, err
		}
		if err := c.spend(valueSize + len(key)); err != nil {
			return nil, err
		}
		if err := c.budget.Spend(stepsToIndex); err != nil {
			return nil, err
		}
		if object[key], err = c.copy(entries.Value().Interface()); err != nil {
			return nil, err
		}
	}
	if len(object) < from.Len() {
		return nil, errors.New("two keys of an object are the same as text: convert them with string()")
	}
	return object, c.spend(objectSize)
}
