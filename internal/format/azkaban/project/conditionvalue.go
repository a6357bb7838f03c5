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
