package job

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/javanumber"
)

var (
	errTooLarge   = errors.New("a number does not fit in 64 bits")
	errDivideZero = errors.New("it divides by zero")
	errLongString = errors.New("it makes a string that is too long")
)

// arithmetic follows JEXL 2: null counts as 0, a string that looks like a number
// is one, and + joins text only when it cannot add.
func arithmetic(operator byte, left, right value) (value, error) {
	a, leftOK := toNumber(left)
	b, rightOK := toNumber(right)
	if !leftOK || !rightOK {
		if operator != '+' {
			return nil, fmt.Errorf("%c needs numbers", operator)
		}
		return bounded(display(left) + display(right))
	}
	x, leftWhole := a.(int64)
	y, rightWhole := b.(int64)
	if leftWhole && rightWhole {
		return wholeArithmetic(operator, big.NewInt(x), big.NewInt(y))
	}
	return floatArithmetic(operator, toFloat(a), toFloat(b))
}

// negate converts nothing, unlike the binary operators, so $(ls --all) fails.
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
		x.Mod(x, y) // Never negative, like Java's BigInteger.mod.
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

// toNumber returns an int64 or a float64.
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
			// Go would also read 1_0.5, which is text to Java.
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

func bounded(text string) (value, error) {
	if len(text) > maxExpressionSize {
		return nil, errLongString
	}
	return text, nil
}

// display is Java's toString, with null as no text.
func display(v value) string {
	switch v := v.(type) {
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return javanumber.Double(v)
	case time.Time:
		return v.Format(isoLayout)
	default:
		return ""
	}
}
