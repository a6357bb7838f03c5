package template

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/vm/runtime"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// equal implements == and !=. It fails where the result would be false only because an output is text, as in "1" == 1,
// since a condition that is quietly false skips a task.
func (e *evaluation) equal(arguments []any) (any, error) {
	left, right := arguments[0], arguments[1]
	equal, err := e.same(left, right)
	if err == nil && !equal && arguments[3] == false && holdSameNumber(left, right) {
		err = fmt.Errorf("%.60q and %.60q are the same number but not the same text: compare with float() around both, or with string() around one", left, right)
	}
	return equal == (arguments[2] == "=="), err
}

// holdSameNumber reports whether two texts hold the same number, as 10.5 and 10.50 do. A leading zero, as in 007, marks
// a code or an id, which is text.
func holdSameNumber(left, right any) bool {
	var numbers [2]*big.Rat
	for i, value := range []any{left, right} {
		text, _ := value.(string)
		number, ok := readNumber(text)
		if !ok || len(text) > 1 && text[0] == '0' && isDigit(text[1]) {
			return false
		}
		numbers[i] = number
	}
	return numbers[0].Cmp(numbers[1]) == 0
}

func (e *evaluation) same(left, right any) (equal bool, err error) {
	if err := e.budget.Spend(stepsToCompare(left, right)); err != nil {
		return false, err
	}
	sameElement := func(a, b any) bool {
		equal, err = e.same(a, b)
		return equal
	}
	switch l := left.(type) {
	case string:
		if r, ok := right.(string); ok {
			return l == r, nil
		}
	case []any:
		r, ok := right.([]any)
		equal = ok && slices.EqualFunc(l, r, sameElement)
		return equal, err
	case dag.Values:
		r, ok := right.(dag.Values)
		// The keys are sorted so that the outcome does not depend on the order of a map.
		equal = ok && len(l) == len(r) && !slices.ContainsFunc(slices.Sorted(maps.Keys(l)), func(key string) bool {
			other, found := r[key]
			return !found || !sameElement(l[key], other)
		})
		return equal, err
	}
	switch {
	case readsAsTypeOf(left, right) || readsAsTypeOf(right, left):
		return false, models.Quotef("cannot compare %s with %s: convert one side with int(), float(), date() or string()", dag.Describe(left), dag.Describe(right))
	case isNumber(left) && isNumber(right) || isTemporal(left) && reflect.TypeOf(left) == reflect.TypeOf(right):
		order, err := e.compare(left, right)
		return order == 0 && !isNaN(left), err
	default:
		return runtime.Equal(left, right), nil
	}
}

// readsAsTypeOf reports whether value is text that reads as the type of other.
func readsAsTypeOf(value, other any) bool {
	text, ok := value.(string)
	if !ok {
		return false
	}
	switch other.(type) {
	case bool:
		return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
	case time.Time:
		_, _, err := timetable.ParseDate(text, time.UTC)
		return err == nil
	default:
		return isNumber(other) && holdsNumber(text)
	}
}

// contains implements the operator in. If no element matches, it returns any error that == gave for an element.
func (e *evaluation) contains(arguments []any) (any, error) {
	switch whole := arguments[1].(type) {
	case nil:
		return false, nil
	case dag.Values:
		key, err := e.format(arguments[0])
		_, found := whole[key]
		return found, err
	case []any:
		if found, indexed, err := e.lookUpIn(whole, arguments[0]); indexed || err != nil {
			return found, err
		}
		var refusal error
		for _, element := range whole {
			equal, err := e.same(arguments[0], element)
			if equal && err == nil {
				return true, nil
			}
			if err != nil && dag.IsOverLimit(err) {
				return false, err
			}
			refusal = cmp.Or(refusal, err)
		}
		return false, refusal
	default:
		return nil, models.Quotef("in needs a list or an object, not %s: use fromJSON() for JSON text, or contains for part of a text", dag.Describe(whole))
	}
}
