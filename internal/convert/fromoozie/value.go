package fromoozie

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
)

// valueKind is the type of a translated expression. It is always known, since all properties are text.
type valueKind int

const (
	textKind valueKind = iota
	nullKind
	boolKind
	intKind
	floatKind
	// timeKind is a time. Oozie holds it as text, whereas the code gives a time value with the same date and clock.
	timeKind
)

const timeFormat = "%Y-%m-%dT%H:%MZ"

// value is a translated expression.
type value struct {
	kind valueKind
	// text is set if kind is textKind, and code for any other kind.
	text convert.Text
	code string
	// isNull is the condition under which a text value is null, or "" if it never is. A null text reads as empty.
	isNull string
	// output is set if the text is nothing but one output of a task. It is the expression that reads that output.
	output string
}

func textOf(text convert.Text) value { return value{text: text} }

// codef returns a value of kind k whose code is formatted as by fmt.Sprintf.
func codef(k valueKind, format string, args ...any) value {
	code := fmt.Sprintf(format, args...)
	if k == textKind {
		return textOf(convert.Expression(code))
	}
	return value{kind: k, code: code}
}

// orNull marks a text value as null whenever it is empty.
func orNull(v value) value {
	v.isNull = grouped(codeOf(v.text)) + ` == ""`
	return v
}

func constant(v el.Value) value {
	switch v := v.(type) {
	case nil:
		return value{kind: nullKind}
	case bool:
		return codef(boolKind, "%t", v)
	case int64:
		return codef(intKind, "%d", v)
	case float64:
		return codef(floatKind, "%s", el.ToText(v))
	default:
		return textOf(convert.Literal(el.ToText(v)))
	}
}

// literal returns text as a string, and reports false if it has expressions.
func literal(text convert.Text) (string, bool) {
	if len(text) == 0 {
		return "", true
	}
	return text[0].Source, !text.Has(convert.ExpressionPart)
}

func codeOf(text convert.Text) string {
	// A template would add two numeric outputs instead of joining them, unless the first is made a string.
	if len(text) > 1 && strings.HasPrefix(text[0].Source, "tasks") && !text[:2].Has(convert.LiteralPart) {
		text = slices.Clone(text)
		text[0].Source = "string(" + text[0].Source + ")"
	}
	return text.Code(grouped)
}

var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// grouped wraps code in parentheses if it has a top-level operator. A space outside brackets and strings is taken as
// the sign of an operator.
func grouped(code string) string {
	depth := 0
	for _, c := range quoted.ReplaceAllString(code, "") {
		switch {
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		case c == ' ' && depth == 0:
			return "(" + code + ")"
		}
	}
	return code
}

func (t *translator) asText(v value) convert.Text {
	switch v.kind {
	case textKind, nullKind:
		return v.text
	case timeKind:
		return convert.Expression(fmt.Sprintf("strftime(%s, %q)", v.code, timeFormat))
	case floatKind:
		t.notef(convert.Changed, "a decimal number is no longer written as Java does: 2.0 becomes 2")
	default:
	}
	if _, err := strconv.Atoi(v.code); err == nil || v.code == "true" || v.code == "false" {
		return convert.Literal(v.code)
	}
	return convert.Expression("string(" + v.code + ")")
}

// coerce converts a value by the rules of EL, and returns its code.
func (t *translator) coerce(k valueKind, v value) string {
	switch {
	case k == textKind:
		return codeOf(t.asText(v))
	case v.kind == k || k == floatKind && v.kind == intKind:
		return v.code
	case v.kind == nullKind && k == boolKind:
		return "false"
	case v.kind == nullKind:
		return "0"
	case v.kind != textKind:
		return t.cannotConvert("an expression takes a value for one of another type").code
	case k == boolKind:
		return "lower(" + codeOf(v.text) + `) == "true"`
	}
	code := codeOf(v.text)
	if v.output != "" {
		code = v.output + " ?? 0"
	} else if v.isNull != "" {
		code = grouped(code) + ` == "" ? "0" : ` + grouped(code)
	}
	if k == intKind {
		return "int(" + code + ")"
	}
	return "float(" + code + ")"
}
