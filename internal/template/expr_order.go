package template

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

var (
	// yearAndMonth matches the beginning of a date, or a month alone such as 2026-03.
	yearAndMonth = lazy.Regexp(`^\d{4}[-/]\d`)
	zoneSuffix   = lazy.Regexp(`(?i):\d.*(Z|UTC|GMT|[+-][\d:]+)\s*$`)
)

// orderKeys returns the keys by which values are ordered. Outputs and variables are always text, so text that holds a
// number or a date is ordered as that number or date.
func (e *evaluation) orderKeys(values []any) ([]any, error) {
	var steps dag.Steps
	for _, value := range values {
		if text, isText := value.(string); isText {
			steps += stepsToParse/2 + stepsToRead(text, copyWeight)
		}
	}
	if err := e.budget.Spend(steps + dag.Steps(len(values))); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(values, looksLikeDate) {
		if err := e.budget.Spend(4 * steps); err != nil {
			return nil, err
		}
		return e.dateKeys(values), nil
	}
	keys := slices.Clone(values)
	for i, value := range values {
		text, isText := value.(string)
		if !isText {
			continue
		}
		if whole, ok := wholeNumber(text); ok {
			keys[i] = whole
		} else if number, ok := readNumber(text); ok {
			keys[i] = fraction{number}
		}
	}
	return keys, nil
}

func looksLikeDate(value any) bool {
	text, isText := value.(string)
	_, isTime := value.(time.Time)
	return isTime || isText && yearAndMonth().MatchString(text)
}

// dateKeys parses the values as times. If any is no date, all stay text, so that ds >= "2026-03" works.
func (e *evaluation) dateKeys(values []any) []any {
	// Texts that all lack a zone are read in UTC, where no clock change can reorder them.
	zone := time.UTC
	if slices.ContainsFunc(values, namesInstant) {
		zone = e.zone()
	}
	keys := slices.Clone(values)
	for i, value := range values {
		if text, isText := value.(string); isText {
			t, _, err := timetable.ParseDate(text, zone)
			if err != nil {
				return values
			}
			keys[i] = t
		}
	}
	return keys
}

func namesInstant(value any) bool {
	text, isText := value.(string)
	return !isText || zoneSuffix().MatchString(text)
}

// compare orders two values of one kind.
func (e *evaluation) compare(left, right any) (int, error) {
	if err := e.budget.Spend(stepsToCompare(left, right)); err != nil {
		return 0, err
	}
	if reflect.TypeOf(left) == reflect.TypeOf(right) {
		switch l := left.(type) {
		case int:
			return cmp.Compare(l, right.(int)), nil
		case float64:
			return cmp.Compare(l, right.(float64)), nil
		case string:
			return cmp.Compare(l, right.(string)), nil
		case time.Time:
			return l.Compare(right.(time.Time)), nil
		case duration:
			return l.compare(right.(duration)), nil
		}
	}
	if !isNumber(left) || !isNumber(right) {
		return 0, models.Quotef("cannot put %s and %s in order: make both numbers or dates, or order them as text with string()", dag.Describe(left), dag.Describe(right))
	}
	if order := cmp.Compare(infinity(left), infinity(right)); order != 0 {
		return order, nil
	}
	x, leftErr := exact(left)
	y, rightErr := exact(right)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return 0, err
	}
	return x.Cmp(y), nil
}

// infinity returns NaN and the infinities as they are, and 0 for anything else.
func infinity(number any) float64 {
	if float, ok := number.(float64); ok && (math.IsNaN(float) || math.IsInf(float, 0)) {
		return float
	}
	return 0
}

func isNaN(value any) bool { return math.IsNaN(infinity(value)) }

// order implements <, <=, > and >=.
func (e *evaluation) order(arguments []any) (_ any, err error) {
	keys := arguments[:2]
	if arguments[3] == false {
		if keys, err = e.orderKeys(keys); err != nil {
			return nil, err
		}
	}
	order, err := e.compare(keys[0], keys[1])
	switch operator := arguments[2].(string); {
	case err != nil || isNaN(keys[0]) || isNaN(keys[1]):
		return false, err
	case order == 0:
		return strings.HasSuffix(operator, "="), nil
	default:
		return (order < 0) == (operator[0] == '<'), nil
	}
}

// extreme returns the implementation of max() if sign is 1, and of min() if sign is -1.
func extreme(sign int) func(*evaluation, []any) (any, error) {
	return func(e *evaluation, arguments []any) (any, error) {
		values := e.flatten(arguments)
		if len(values) == 0 {
			return nil, nil
		}
		keys, err := e.orderKeys(values)
		if err != nil {
			return nil, err
		}
		best := 0
		for i := 1; i < len(keys); i++ {
			order, err := e.compare(keys[i], keys[best])
			if err != nil {
				return nil, err
			}
			if order == sign {
				best = i
			}
		}
		return values[best], nil
	}
}

func (e *evaluation) sort(arguments []any) (any, error) {
	return e.sortBy(append([]any{arguments[0], arguments[0], false}, arguments[1:]...))
}

// sortBy implements sortBy(). Its arguments are the list, the keys, whether to compare as text, and a direction.
func (e *evaluation) sortBy(arguments []any) (any, error) {
	list, err := listOf(arguments[0])
	if err != nil {
		return nil, err
	}
	sign := 1
	switch {
	case len(arguments) == 3 || arguments[3] == "asc":
	case arguments[3] == "desc":
		sign = -1
	default:
		return nil, models.Quotef(`cannot sort in the order of %s: use "asc" or "desc"`, dag.Describe(arguments[3]))
	}
	return e.sorted(list, arguments[1].([]any), arguments[2] == true, sign)
}

// sorted sorts list by its keys, and is stable. Where numbers and text are mixed, as among file names, numbers come
// first.
func (e *evaluation) sorted(list, keys []any, asText bool, sign int) (_ []any, err error) {
	if !asText {
		keys, err = e.orderKeys(keys)
	}
	if err = cmp.Or(err, e.budget.Spend(stepsToSort(len(list)))); err != nil {
		return nil, err
	}
	places := make([]int, len(list))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int {
		_, leftIsText := keys[a].(string)
		_, rightIsText := keys[b].(string)
		switch {
		case err != nil:
			return 0
		case isNumber(keys[a]) && rightIsText:
			return -sign
		case leftIsText && isNumber(keys[b]):
			return sign
		}
		var order int
		order, err = e.compare(keys[a], keys[b])
		return cmp.Or(sign*order, a-b)
	})
	result := make([]any, len(list))
	for i, place := range places {
		result[i] = list[place]
	}
	return result, err
}
