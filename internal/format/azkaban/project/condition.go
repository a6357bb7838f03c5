package project

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Macro is the part of a condition that tests how the node's direct parents ended.
type Macro string

// These are Azkaban's condition macros. Each is decided only when every parent has finished.
const (
	AllSuccess Macro = "all_success"
	AllDone    Macro = "all_done"
	AllFailed  Macro = "all_failed"
	OneSuccess Macro = "one_success"
	OneFailed  Macro = "one_failed"
)

var macros = []Macro{AllSuccess, AllDone, AllFailed, OneSuccess, OneFailed}

// Condition decides whether a node runs. Create a Condition with ParseCondition.
type Condition struct {
	// Source is the text without surrounding blanks.
	Source string
	// Macro is the macro that the condition names, or AllSuccess if it names none.
	Macro Macro
	// Jobs are the jobs whose outputs the condition reads, sorted and without duplicates.
	Jobs []string
	Root *Term
}

// outputs looks up a key in the outputs of a job.
type outputs = func(job, key string) (string, bool)

// Term is a part of a condition: an operator with its operands, the output of a job, or a constant.
type Term struct {
	// Operator is the symbol as written. The operator ! has no Right.
	Operator    string
	Left, Right *Term
	Job, Key    string
	// Constant is a string, a float64 or a bool, or nil for other terms. A macro is parsed as the constant true.
	Constant any
}

// Evaluate reports whether the node runs. The caller has checked the macro, which counts as true here. As in Azkaban, a
// missing output reads as the text "null", and a result that is not a boolean is false.
func (c *Condition) Evaluate(output outputs) bool {
	return c.Root.evaluate(output) == true
}

// truthy and toNumber convert values by JavaScript's rules, because Azkaban evaluates conditions as JavaScript.
func truthy(value any) bool { return value != "" && value != 0.0 && value != false }

func toNumber(value any) float64 {
	switch value := value.(type) {
	case string:
		return parseNumber(value)
	case float64:
		return value
	}
	if value == true {
		return 1
	}
	return 0
}

const decimalSyntax = `(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?`

var (
	decimalText     = regexp.MustCompile(`^[+-]?(?:Infinity|` + decimalSyntax + `)$`)
	hexadecimalText = regexp.MustCompile(`^0[xX][[:xdigit:]]+$`)
)

func parseNumber(text string) float64 {
	digits := strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
	switch {
	case digits == "":
		return 0
	case hexadecimalText.MatchString(digits):
		digits += "p0"
	case !decimalText.MatchString(digits):
		return math.NaN()
	}
	// The only possible error is overflow, which gives the same infinity as JavaScript.
	number, _ := strconv.ParseFloat(digits, 64)
	return number
}

// compare compares two texts by their UTF-16 units, and anything else as numbers.
func compare(operator string, left, right any) bool {
	var a, b float64
	leftText, leftOK := left.(string)
	if rightText, rightOK := right.(string); leftOK && rightOK {
		a = float64(slices.Compare(utf16.Encode([]rune(leftText)), utf16.Encode([]rune(rightText))))
	} else {
		a, b = toNumber(left), toNumber(right)
	}
	return map[string]bool{"==": a == b, "!=": a != b, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b}[operator]
}

// evaluate returns the term's value. As in JavaScript, && and || give one of their operands, whatever its type.
func (t *Term) evaluate(output outputs) any {
	switch {
	case t.Constant != nil:
		return t.Constant
	case t.Operator == "":
		if found, ok := output(t.Job, t.Key); ok {
			return found
		}
		return "null"
	}
	switch first := t.Left.evaluate(output); {
	case t.Operator == "!":
		return !truthy(first)
	case t.Operator != "&&" && t.Operator != "||":
		return compare(t.Operator, first, t.Right.evaluate(output))
	case truthy(first) == (t.Operator == "||"):
		return first
	default:
		return t.Right.evaluate(output)
	}
}
