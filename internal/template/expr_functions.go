package template

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// function is a function that is added to expr-lang, or replaces one of its built-in functions.
type function struct {
	// usage is empty for a function that only the rewriter may call.
	usage       string
	least, most int
	// result is the type of the result, or nil if that depends on the arguments.
	result reflect.Type
	call   func(e *evaluation, arguments []any) (any, error)
}

var functions = sync.OnceValue(func() map[string]function {
	text, list := reflect.TypeFor[string](), reflect.TypeFor[[]any]()
	integer, float := reflect.TypeFor[int](), reflect.TypeFor[float64]()
	return map[string]function{
		"ds_add":   {"ds_add(ds, days)", 2, 2, text, (*evaluation).addDays},
		"strftime": {`strftime(time, "%Y-%m-%d"), with a zone after it if wanted`, 2, 3, text, (*evaluation).strftime},
		"start_of": {`start_of(time, "month")`, 2, 2, reflect.TypeFor[time.Time](), (*evaluation).startOf},
		"file":     {"file(x)", 1, 1, text, (*evaluation).file},

		// The next functions replace built-ins of expr-lang that depend on map order or on the machine, or that format
		// and parse values differently from a template.
		"keys":     {"keys(object)", 1, 1, list, entries(func(key string, _ any) any { return key })},
		"values":   {"values(object)", 1, 1, list, entries(func(_ string, value any) any { return value })},
		"toPairs":  {"toPairs(object)", 1, 1, list, entries(func(key string, value any) any { return []any{key, value} })},
		"uniq":     {"uniq(list)", 1, 1, list, (*evaluation).unique},
		"string":   {"string(x)", 1, 1, text, func(e *evaluation, a []any) (any, error) { return e.format(a[0]) }},
		"toJSON":   {"toJSON(x)", 1, 1, text, func(e *evaluation, a []any) (any, error) { return e.encode(a[0]) }},
		"fromJSON": {"fromJSON(text)", 1, 1, nil, (*evaluation).decode},
		"date":     {"date(text), with a Go layout and a zone after it if wanted", 1, 3, reflect.TypeFor[time.Time](), (*evaluation).date},
		"duration": {`duration("1h30m")`, 1, 1, reflect.TypeFor[time.Duration](), (*evaluation).duration},
		"timezone": {`timezone("Europe/Berlin")`, 1, 1, reflect.TypeFor[*time.Location](), (*evaluation).timezone},

		// The next functions replace built-ins of expr-lang that lose digits, or that do not read "10" as a number.
		"int":    {"int(x)", 1, 1, integer, (*evaluation).toInt},
		"float":  {"float(x)", 1, 1, float, (*evaluation).toFloat},
		"type":   {"type(x)", 1, 1, text, (*evaluation).typeOf},
		"abs":    {"abs(number)", 1, 1, nil, (*evaluation).abs},
		"floor":  {"floor(number)", 1, 1, nil, rounding(floor)},
		"ceil":   {"ceil(number)", 1, 1, nil, rounding(ceil)},
		"round":  {"round(number)", 1, 1, nil, rounding(round)},
		"bitshl": {"bitshl(number, bits)", 2, 2, integer, (*evaluation).shiftLeft},
		"mean":   {"mean(list)", 1, math.MaxInt, float, (*evaluation).mean},
		"median": {"median(list)", 1, math.MaxInt, float, (*evaluation).median},
		"max":    {"max(a, b) or max(list)", 1, math.MaxInt, nil, extreme(1)},
		"min":    {"min(a, b) or min(list)", 1, math.MaxInt, nil, extreme(-1)},
		"sort":   {`sort(list) or sort(list, "desc")`, 1, 2, list, (*evaluation).sort},

		"$name":    {call: (*evaluation).name},
		"$member":  {call: (*evaluation).member},
		"$task":    {call: (*evaluation).task},
		"$var":     {call: (*evaluation).variable},
		"$secret":  {call: (*evaluation).secret},
		"$texts":   {call: (*evaluation).texts},
		"$equal":   {call: (*evaluation).equal},
		"$in":      {call: (*evaluation).contains},
		"$matches": {call: (*evaluation).matches},
		"$order":   {call: (*evaluation).order},
		"$sortBy":  {call: (*evaluation).sortBy},
		"$add":     {call: (*evaluation).add},
		"$compute": {call: (*evaluation).compute},
		"$sum":     {call: (*evaluation).sum},
		"$ratio":   {result: float, call: func(e *evaluation, a []any) (any, error) { return e.timeArithmetic(a[0], a[1], "/") }},
		"$method":  {call: (*evaluation).method},
		"$toDay":   {result: integer, call: func(_ *evaluation, a []any) (any, error) { return daysToMonthDay{a[0]}, nil }},
		"$read":    {call: (*evaluation).chargeText},
		"$charge":  {call: func(e *evaluation, a []any) (any, error) { return e.charge(a[0]) }},
	}
})

var functionTable = sync.OnceValue(func() conf.FunctionsTable {
	table := conf.FunctionsTable{}
	for name, f := range functions() {
		if f.result == nil {
			f.result = reflect.TypeFor[any]()
		}
		steps := stepsOfCall(name)
		table[name] = &builtin.Function{
			Name: name,
			Func: func(arguments ...any) (any, error) {
				e := arguments[0].(*evaluation)
				if err := e.budget.Spend(steps(arguments[1:])); err != nil {
					return nil, err
				}
				return f.call(e, arguments[1:])
			},
			Validate: func([]reflect.Type) (reflect.Type, error) { return f.result, nil },
		}
	}
	return table
})

func functionNames() []string {
	names := append([]string{"ds_add", "strftime", "start_of", "file", string(markRaw), string(markIdent)}, builtin.Names...)
	return slices.DeleteFunc(names, func(name string) bool { return name == "now" })
}

func (e *evaluation) file(arguments []any) (any, error) {
	if e.scope.WriteFile == nil {
		return nil, errors.New(noFiles)
	}
	content, err := e.format(arguments[0])
	if err != nil {
		return nil, err
	}
	// Even an empty file takes a block, and a loop must not fill the disk.
	const block = 4096
	if err := e.spend(block + len(content)); err != nil {
		return nil, err
	}
	return e.scope.WriteFile([]byte(content))
}

// entries returns a function that lists an object in the order of its keys.
func entries(pick func(key string, value any) any) func(*evaluation, []any) (any, error) {
	return func(e *evaluation, arguments []any) (any, error) {
		object := arguments[0].(dag.Values)
		if err := e.budget.Spend(stepsToSort(len(object))); err != nil {
			return nil, err
		}
		list := make([]any, 0, len(object))
		for _, key := range slices.Sorted(maps.Keys(object)) {
			list = append(list, pick(key, object[key]))
		}
		return list, nil
	}
}

// unique implements uniq() in linear time, since the list of a for_each may be long.
func (e *evaluation) unique(arguments []any) (any, error) {
	seen, list := map[string]bool{}, []any{}
	for _, value := range arguments[0].([]any) {
		key, err := e.encode(value)
		if err != nil {
			return nil, err
		}
		if !seen[key] {
			seen[key], list = true, append(list, value)
		}
	}
	return list, nil
}

func (e *evaluation) encode(value any) (string, error) {
	value, err := e.plain(value)
	if err != nil {
		return "", err
	}
	text, err := dag.EncodeValue(value)
	return string(text), cmp.Or(err, e.budget.Spend(stepsToEncode(string(text))))
}

func (*evaluation) decode(arguments []any) (any, error) {
	text := arguments[0].(string)
	value, err := dag.DecodeValue(models.JSON(text))
	if err != nil {
		return nil, fmt.Errorf("%s is not JSON: %w", dag.Describe(text), err)
	}
	return value, nil
}

// texts converts the elements of a list to text, so that join takes any list.
func (e *evaluation) texts(arguments []any) (any, error) {
	list := arguments[0].([]any)
	if err := e.budget.Spend(stepsPerCall * dag.Steps(len(list))); err != nil {
		return nil, err
	}
	texts := make([]string, len(list))
	for i, value := range list {
		var err error
		if texts[i], err = e.format(value); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// typeOf implements type(). The built-in function would give the Go names of this package's types.
func (*evaluation) typeOf(arguments []any) (any, error) {
	switch _, isDuration := arguments[0].(duration); {
	case isDuration:
		return "time.Duration", nil
	case isInteger(arguments[0]):
		return "int", nil
	case isNumber(arguments[0]):
		return "float", nil
	default:
		return builtin.Type(arguments[0]), nil
	}
}
