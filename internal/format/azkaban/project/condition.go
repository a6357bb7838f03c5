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

// Macro is the part of a condition that asks how the direct parents ended.
type Macro string

// The macros. Each is decided only when every parent has finished.
const (
	AllSuccess Macro = "all_success"
	AllDone    Macro = "all_done"
	AllFailed  Macro = "all_failed"
	OneSuccess Macro = "one_success"
	OneFailed  Macro = "one_failed"
)

var macros = []Macro{AllSuccess, AllDone, AllFailed, OneSuccess, OneFailed}

// Condition decides whether a node runs. Only ParseCondition makes one.
type Condition struct {
	// Source is the text without blanks round it.
	Source string
	// Macro is AllSuccess if the text has none.
	Macro Macro
	// Jobs are those whose output it reads, sorted and each once.
	Jobs []string
	Root *Term
}

// outputs returns a value that a job has put out.
type outputs = func(job, key string) (string, bool)

// Term is a part of a condition: an operator with its operands, the output of a job, or a constant.
type Term struct {
	// Operator is as it is written. ! has no Right.
	Operator    string
	Left, Right *Term
	Job, Key    string
	constant    value
}

// Constant returns a string, a float64 or a bool, or nil if the term is no constant. A macro is true.
func (t *Term) Constant() any {
	switch constant := t.constant.(type) {
	case text:
		return string(constant)
	case numeral:
		return float64(constant)
	case boolean:
		return bool(constant)
	default:
		return nil
	}
}

// Evaluate reports whether the node runs, given that its parents have met its macro, which counts as true in the text.
// An output that is missing reads as the text "null", and a result that is not a boolean is false.
func (c *Condition) Evaluate(output func(job, key string) (string, bool)) bool {
	return c.Root.evaluate(output) == boolean(true)
}

// value is an operand with the conversions of JavaScript, in which Azkaban runs conditions.
type value interface {
	truthy() bool
	number() float64
}

type (
	text    string
	numeral float64
	boolean bool
)

func (t text) truthy() bool    { return t != "" }
func (n numeral) truthy() bool { return n != 0 }
func (b boolean) truthy() bool { return bool(b) }

func (n numeral) number() float64 { return float64(n) }

func (b boolean) number() float64 {
	if b {
		return 1
	}
	return 0
}

const decimalSyntax = `(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?`

var (
	decimalText     = regexp.MustCompile(`^[+-]?(?:Infinity|` + decimalSyntax + `)$`)
	hexadecimalText = regexp.MustCompile(`^0[xX][[:xdigit:]]+$`)
)

func (t text) number() float64 {
	digits := strings.TrimFunc(string(t), func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
	switch {
	case digits == "":
		return 0
	case hexadecimalText.MatchString(digits):
		digits += "p0"
	case !decimalText.MatchString(digits):
		return math.NaN()
	}
	// Only the range can be wrong, and then the result is the infinity that JavaScript gives too.
	number, _ := strconv.ParseFloat(digits, 64)
	return number
}

// compare compares two texts by their UTF-16 units, and anything else as numbers.
func compare(operator string, left, right value) boolean {
	var a, b float64
	leftText, leftOK := left.(text)
	if rightText, rightOK := right.(text); leftOK && rightOK {
		a = float64(slices.Compare(utf16.Encode([]rune(leftText)), utf16.Encode([]rune(rightText))))
	} else {
		a, b = left.number(), right.number()
	}
	switch operator {
	case "==":
		return a == b
	case "!=":
		return a != b
	case "<":
		return a < b
	case "<=":
		return a <= b
	case ">":
		return a > b
	default:
		return a >= b
	}
}

// evaluate gives, for && and ||, one of their operands, which may be no boolean.
func (t *Term) evaluate(output outputs) value {
	switch {
	case t.constant != nil:
		return t.constant
	case t.Operator == "":
		if found, ok := output(t.Job, t.Key); ok {
			return text(found)
		}
		return text("null")
	}
	switch first := t.Left.evaluate(output); {
	case t.Operator == "!":
		return boolean(!first.truthy())
	case t.Operator != "&&" && t.Operator != "||":
		return compare(t.Operator, first, t.Right.evaluate(output))
	case first.truthy() == (t.Operator == "||"):
		return first
	default:
		return t.Right.evaluate(output)
	}
}
