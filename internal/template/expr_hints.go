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

// foreignWordHint says what to write in place of a name, function or method that people know from Airflow, Jinja or Go.
func foreignWordHint(word string) string {
	switch word {
	case "macros":
		return `there are no macros: write ds_add(ds, -1) or strftime(logical_date, "%Y%m%d")`
	case "ti", "task_instance", "xcom_pull":
		return "read another task's output as tasks.ID.outputs.KEY, and the attempt as try_number"
	case "execution_date":
		return "write logical_date"
	case "next_execution_date", "next_ds", "next_ds_nodash":
		return `write data_interval_end, or strftime(data_interval_end, "%Y-%m-%d")`
	case "prev_execution_date", "prev_ds", "prev_ds_nodash", "yesterday_ds", "yesterday_ds_nodash":
		return "write ds_add(ds, -1) for the day before, or data_interval_start"
	case "tomorrow_ds", "tomorrow_ds_nodash":
		return "write ds_add(ds, 1)"
	case "ts_nodash", "ts_nodash_with_tz":
		return `write strftime(logical_date, "%Y%m%dT%H%M%S")`
	case "dag_run":
		return "for dag_run.conf, declare the value under params and write params.NAME; the run's id is run_id"
	case "dag":
		return "write dag_id"
	case "task":
		return "write task_id, or tasks.ID for another task"
	case "var":
		return "write vars.NAME"
	case "conn":
		return "there are no connections: write secrets.NAME or vars.NAME"
	case "default":
		return `write x ?? "fallback"`
	case "tojson", "to_json":
		return "write toJSON(x)"
	case "length":
		return "write len(x)"
	case "str":
		return "write string(x)"
	case "timedelta":
		return `write duration("1d")`
	case "isoformat", "ds_format", "format":
		return `write strftime(t, "%Y-%m-%d"); a time on its own is written in ISO form`
	case "None", "null":
		return "write nil"
	case "True", "False":
		return "write " + strings.ToLower(word)
	case "json", "range", "end", "printf", "println":
		return goTemplateHint
	default:
		return ""
	}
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
