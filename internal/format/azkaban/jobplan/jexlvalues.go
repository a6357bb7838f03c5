package jobplan

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/tideway-scheduler/tideway/internal/format/java"
)

var (
	errTooLarge   = errors.New("a number does not fit in 64 bits")
	errDivideZero = errors.New("it divides by zero")
	errLongString = errors.New("it makes a string that is too long")
)

// arithmetic applies a binary operator as JEXL 2 does: null counts as 0, a string that looks like a number is a number,
// and + joins text only when it cannot add.
func arithmetic(operator byte, left, right value) (value, error) {
	a, leftOK := toNumber(left)
	b, rightOK := toNumber(right)
	if !leftOK || !rightOK {
		if operator != '+' {
			return nil, fmt.Errorf("%c needs numbers", operator)
		}
		return checkLength(toString(left) + toString(right))
	}
	x, leftWhole := a.(int64)
	y, rightWhole := b.(int64)
	if leftWhole && rightWhole {
		return wholeArithmetic(operator, big.NewInt(x), big.NewInt(y))
	}
	return floatArithmetic(operator, toFloat(a), toFloat(b))
}

// negate accepts only numbers. Unlike the binary operators it converts nothing, so that $(ls --all) fails.
func negate(operand value) (value, error) {
	switch operand.(type) {
	case int64, float64:
		return arithmetic('*', int64(-1), operand)
	default:
		return nil, errors.New("- needs a number")
	}
}

func wholeArithmetic(operator byte, x, y *big.Int) (value, error) {
	switch {
	case operator == '+':
		x.Add(x, y)
	case operator == '-':
		x.Sub(x, y)
	case operator == '*':
		x.Mul(x, y)
	case y.Sign() == 0:
		return nil, errDivideZero
	case operator == '/':
		x.Quo(x, y)
	default:
		x.Mod(x, y) // The result is never negative, as with Java's BigInteger.mod.
	}
	if !x.IsInt64() {
		return nil, errTooLarge
	}
	return x.Int64(), nil
}

func floatArithmetic(operator byte, x, y float64) (value, error) {
	switch {
	case operator == '+':
		x += y
	case operator == '-':
		x -= y
	case operator == '*':
		x *= y
	case y == 0:
		return nil, errDivideZero
	case operator == '/':
		x /= y
	default:
		x = math.Mod(x, y)
	}
	if math.IsInf(x, 0) {
		return nil, errTooLarge
	}
	return x, nil
}

// toNumber converts a value to an int64 or a float64, if it is numeric.
func toNumber(v value) (value, bool) {
	switch v := v.(type) {
	case nil:
		return int64(0), true
	case int64, float64:
		return v, true
	case string:
		if v == "" {
			return int64(0), true
		}
		if strings.ContainsAny(v, ".eE") {
			// Java does not read 1_0.5 as a number, so refuse underscores whatever ParseFloat makes of them.
			f, err := strconv.ParseFloat(v, 64)
			return f, err == nil && !strings.Contains(v, "_")
		}
		n, err := strconv.ParseInt(v, 10, 64)
		return n, err == nil
	default:
		return nil, false
	}
}

func toFloat(number value) float64 {
	if n, ok := number.(int64); ok {
		return float64(n)
	}
	f, _ := number.(float64)
	return f
}

func checkLength(text string) (value, error) {
	if len(text) > maxExpressionSize {
		return nil, errLongString
	}
	return text, nil
}

// toString is Java's toString, except that null gives "".
func toString(v value) string {
	switch v := v.(type) {
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return java.FormatDouble(v)
	case time.Time:
		return v.Format(java.JodaLayout)
	default:
		return ""
	}
}

func callMethod(receiver value, name string, args []value) (value, error) {
	if name == "toString" && len(args) == 0 && receiver != nil {
		return toString(receiver), nil
	}
	switch receiver := receiver.(type) {
	case time.Time:
		return callDate(receiver, name, args)
	case dateProperty:
		return receiver.call(name, args)
	case string:
		return callString(receiver, name, args)
	default:
		return nil, unsupportedMethod(name)
	}
}

func unsupportedMethod(name string) error {
	return &tokenError{"a method is not supported, or not with these arguments", name}
}

func callString(s, name string, args []value) (value, error) {
	if len(args) == 0 {
		switch name {
		case "length":
			return int64(len(utf16.Encode([]rune(s)))), nil
		case "trim":
			return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' }), nil
		case "toUpperCase":
			return strings.ToUpper(s), nil
		case "toLowerCase":
			return strings.ToLower(s), nil
		}
	}
	if n, ok := ints(args); ok && name == "substring" && (len(n) == 1 || len(n) == 2) {
		units := utf16.Encode([]rune(s)) // Java indexes a string by UTF-16 units.
		n = append(n, len(units))
		if n[0] < 0 || n[0] > n[1] || n[1] > len(units) {
			return nil, errors.New("substring reaches outside its string")
		}
		return string(utf16.Decode(units[n[0]:n[1]])), nil
	}
	if name == "replace" && len(args) == 2 {
		old, replacement := toString(args[0]), toString(args[1])
		if len(s)+strings.Count(s, old)*(len(replacement)-len(old)) > maxExpressionSize {
			return nil, errLongString
		}
		return strings.ReplaceAll(s, old, replacement), nil
	}
	return nil, unsupportedMethod(name)
}

// ints converts arguments to Java ints, and reports false if any argument is not one.
func ints(args []value) ([]int, bool) {
	numbers := make([]int, len(args))
	for i, arg := range args {
		n, ok := arg.(int64)
		if !ok || n < math.MinInt32 || n > math.MaxInt32 {
			return nil, false
		}
		numbers[i] = int(n)
	}
	return numbers, true
}
