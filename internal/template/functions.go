package template

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// function is one that we add to expr-lang, or put in place of its own.
type function struct {
	// usage is empty for a function that only the rewriter may call.
	usage       string
	least, most int
	// result is nil when it varies.
	result reflect.Type
	call   func(e *evaluation, arguments []any) (any, error)
}

var functions = sync.OnceValue(func() map[string]function {
	text, list := reflect.TypeFor[string](), reflect.TypeFor[[]any]()
	return map[string]function{
		"ds_add":   {"ds_add(ds, days)", 2, 2, text, (*evaluation).addDays},
		"strftime": {`strftime(time, "%Y-%m-%d"), with a zone after it if wanted`, 2, 3, text, (*evaluation).strftime},
		"file":     {"file(x)", 1, 1, text, (*evaluation).file},

		// Those of expr-lang depend on the order of a map or on the machine, or write and read values unlike a template.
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

		"$name":   {call: (*evaluation).name},
		"$member": {call: (*evaluation).member},
		"$task":   {call: (*evaluation).task},
		"$var":    {call: (*evaluation).variable},
		"$secret": {call: (*evaluation).secret},
		"$texts":  {call: (*evaluation).texts},
		"$equal":  {call: (*evaluation).equal},
		"$admit":  {call: func(e *evaluation, a []any) (any, error) { return e.admit(a[0]) }},
	}
})

var functionTable = sync.OnceValue(func() conf.FunctionsTable {
	table := conf.FunctionsTable{}
	for name, f := range functions() {
		if f.result == nil {
			f.result = reflect.TypeFor[any]()
		}
		table[name] = &builtin.Function{
			Name:     name,
			Func:     func(arguments ...any) (any, error) { return f.call(arguments[0].(*evaluation), arguments[1:]) },
			Validate: func([]reflect.Type) (reflect.Type, error) { return f.result, nil },
		}
	}
	return table
})

func functionNames() []string {
	names := append([]string{"ds_add", "strftime", "file", string(markRaw), string(markIdent)}, builtin.Names...)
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
	return func(_ *evaluation, arguments []any) (any, error) {
		object := arguments[0].(dag.Values)
		list := make([]any, 0, len(object))
		for _, key := range slices.Sorted(maps.Keys(object)) {
			list = append(list, pick(key, object[key]))
		}
		return list, nil
	}
}

// unique takes linear time, for the sake of lists as long as a for_each.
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
	return string(text), err
}

func (*evaluation) decode(arguments []any) (any, error) {
	text := arguments[0].(string)
	value, err := dag.DecodeValue(models.JSON(text))
	if err != nil {
		return nil, fmt.Errorf("%s is not JSON: %w", dag.Describe(text), err)
	}
	return value, nil
}

// texts lets join take any list.
func (e *evaluation) texts(arguments []any) (any, error) {
	list := arguments[0].([]any)
	texts := make([]string, len(list))
	for i, value := range list {
		var err error
		if texts[i], err = e.format(value); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// equal stands for == and, when its last argument is false, for !=. It refuses "0" == 0: outputs are often
// text, and a condition that is quietly false would skip a task.
func (*evaluation) equal(arguments []any) (any, error) {
	left, right := arguments[0], arguments[1]
	if spells(left, right) || spells(right, left) {
		return nil, fmt.Errorf("cannot compare %s with %s: convert one side with int(), float() or string()",
			dag.Describe(left), dag.Describe(right))
	}
	return runtime.Equal(left, right) == arguments[2], nil
}

// spells reports whether value is text that reads as the type of other.
func spells(value, other any) bool {
	text, ok := value.(string)
	if !ok {
		return false
	}
	switch other.(type) {
	case int, float64:
		_, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		return err == nil
	case bool:
		return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
	default:
		return false
	}
}

// wholeNumber reads a number, or text that holds one.
func wholeNumber(value any) (int, bool) {
	switch v := value.(type) {
	case int:
		return v, true
	case float64:
		const exact = 1 << 53
		return int(v), -exact <= v && v <= exact && float64(int(v)) == v
	case string:
		number, err := strconv.Atoi(strings.TrimSpace(v))
		return number, err == nil
	default:
		return 0, false
	}
}
