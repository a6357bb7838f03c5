package template

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/expr-lang/expr/file"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

const (
	literalBracesHint = `to keep the braces as text, set template: false or write {{ "{{" }}`
	goTemplateHint    = "this looks like another program's template; " + literalBracesHint
	jinjaTagHint      = "{% %} is Jinja, which is not read here: choose with {{ test ? a : b }}, " +
		"repeat with {{ join(map(list, ...), \" \") }}, or set template: false"
)

// foreignWords says what to write in place of the names, functions and methods that people know from Airflow, Jinja or
// Go.
var foreignWords = []struct {
	words []string
	hint  string
}{
	{[]string{"macros"}, `there are no macros: write ds_add(ds, -1) or strftime(logical_date, "%Y%m%d")`},
	{[]string{"ti", "task_instance", "xcom_pull"}, "read another task's output as tasks.ID.outputs.KEY, and the attempt as try_number"},
	{[]string{"execution_date"}, "write logical_date"},
	{[]string{"next_execution_date", "next_ds", "next_ds_nodash"}, `write data_interval_end, or strftime(data_interval_end, "%Y-%m-%d")`},
	{[]string{"prev_execution_date", "prev_ds", "prev_ds_nodash", "yesterday_ds", "yesterday_ds_nodash"}, "write ds_add(ds, -1) for the day before, or data_interval_start"},
	{[]string{"tomorrow_ds", "tomorrow_ds_nodash"}, "write ds_add(ds, 1)"},
	{[]string{"ts_nodash", "ts_nodash_with_tz"}, `write strftime(logical_date, "%Y%m%dT%H%M%S")`},
	{[]string{"dag_run"}, "for dag_run.conf, declare the value under params and write params.NAME; the run's id is run_id"},
	{[]string{"dag"}, "write dag_id"},
	{[]string{"task"}, "write task_id, or tasks.ID for another task"},
	{[]string{"var"}, "write vars.NAME"},
	{[]string{"conn"}, "there are no connections: write secrets.NAME or vars.NAME"},
	{[]string{"default"}, `write x ?? "fallback"`},
	{[]string{"tojson", "to_json"}, "write toJSON(x)"},
	{[]string{"length"}, "write len(x)"},
	{[]string{"str"}, "write string(x)"},
	{[]string{"timedelta"}, `write duration("1d")`},
	{[]string{"isoformat", "ds_format", "format"}, `write strftime(t, "%Y-%m-%d"); a time on its own is written in ISO form`},
	{[]string{"None", "null"}, "write nil"},
	{[]string{"True"}, "write true"},
	{[]string{"False"}, "write false"},
	{[]string{"json", "range", "end", "printf", "println"}, goTemplateHint},
}

func foreignWordHint(word string) string {
	for _, foreign := range foreignWords {
		if slices.Contains(foreign.words, word) {
			return foreign.hint
		}
	}
	return ""
}

func foreignWordHintOr(word, fix string) string { return cmp.Or(foreignWordHint(word), fix) }

// syntaxHint suggests a fix for an expression that does not parse.
func syntaxHint(source string) string {
	code := strings.TrimSpace(withoutStrings(source))
	words := strings.FieldsFunc(code, func(r rune) bool { return r != '_' && !unicode.In(r, unicode.Letter, unicode.Digit) })
	switch {
	case strings.HasPrefix(code, "{{") || strings.HasSuffix(code, "}}"):
		return "write the expression without {{ }} inside it"
	case strings.HasPrefix(code, ".") || code == "else" || (strings.Contains(code, " .") && !strings.Contains(code, ", .")):
		return goTemplateHint
	case strings.HasPrefix(code, "-") || strings.HasSuffix(code, "-"):
		return "write {{ }} without - beside the braces"
	}
	for _, word := range words {
		if hint := foreignWordHint(word); hint != "" {
			return hint
		}
	}
	switch {
	case strings.Contains(strings.ReplaceAll(code, "||", ""), "|"):
		return "a function after | needs parentheses, as in x | upper()"
	case slices.Index(words, "if") > 0:
		return "write test ? a : b"
	case slices.Contains(words, "is"):
		return "write (x ?? nil) != nil to ask whether x exists"
	case strings.Contains(code, "~"):
		return "join text with +"
	case strings.Contains(code, " = "):
		return "compare with =="
	default:
		return "correct the expression; " + literalBracesHint
	}
}

// runHint removes the excerpt of the source from an error of expr-lang's machine, and adds a fix to common errors.
func runHint(err error) error {
	located, ok := errors.AsType[*file.Error](err)
	if !ok {
		return err
	}
	message := dag.Shorten(oneLine(located.Message), 400)
	switch {
	case message == "memory budget exceeded":
		return errTooLarge
	case strings.HasPrefix(message, "invalid operation: ") && strings.Contains(message, "string"):
		return fmt.Errorf("%s: %s", message, convertHint)
	case strings.HasPrefix(message, "interface conversion: interface {} is "):
		found, wanted, _ := strings.Cut(strings.TrimPrefix(message, "interface conversion: interface {} is "), ", not ")
		return fmt.Errorf("found %s where %s is needed: convert or compare the value", typeName(found), typeName(wanted))
	case strings.HasPrefix(message, "reflect: call of reflect.Value.Len"):
		return errors.New("a function that goes through a list was given something else: for JSON text, use fromJSON()")
	default:
		return rewordedError{message, located.Prev}
	}
}

// rewordedError keeps its cause, so that a caller can tell a failed look-up from a wrong expression.
type rewordedError struct {
	message string
	cause   error
}

func (e rewordedError) Error() string { return e.message }
func (e rewordedError) Unwrap() error { return e.cause }

func typeName(goType string) string {
	return cmp.Or(map[string]string{
		"string": "text", "int": "a number", "float64": "a number", "bool": "true or false", "nil": "nothing",
		"[]interface {}": "a list", "map[string]interface {}": "an object", "time.Time": "a time",
		"json.Number": "a number", "template.fraction": "a number", "template.duration": "a duration", "*time.Location": "a timezone()",
	}[goType], goType)
}
