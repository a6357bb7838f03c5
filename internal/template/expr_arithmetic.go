package template

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

const convertHint = "convert one side with int(), float() or string(); key=value outputs and vars are text"

// add implements +. It refuses "9" + "10" unless the author has said that these are text, since either 19 or 910 may be
// meant.
func (e *evaluation) add(arguments []any) (any, error) {
	left, leftIsText := arguments[0].(string)
	right, rightIsText := arguments[1].(string)
	if !leftIsText || !rightIsText {
		return e.compute(arguments)
	}
	if arguments[3] == false && holdsNumber(left) && holdsNumber(right) {
		return nil, fmt.Errorf("%.60q + %.60q could be a sum or text: add with int() or float() around both, or join with string() around one", left, right)
	}
	return left + right, nil
}

func holdsNumber(text string) bool {
	_, ok := readNumber(text)
	return ok
}

// compute implements the operators of arithmetic, except for + between two strings, which add handles.
func (e *evaluation) compute(arguments []any) (any, error) {
	left, right, operator := arguments[0], arguments[1], arguments[2].(string)
	if isTemporal(left) || isTemporal(right) {
		return e.timeArithmetic(left, right, operator)
	}
	return e.arithmetic(left, right, operator)
}

func isTemporal(value any) bool {
	switch value.(type) {
	case time.Time, duration:
		return true
	default:
		return false
	}
}

// arithmetic applies an operator to two numbers, exactly.
func (e *evaluation) arithmetic(left, right any, operator string) (any, error) {
	if result, ok := smallArithmetic(left, right, operator); ok {
		return result, nil
	}
	x, leftErr := exact(left)
	y, rightErr := exact(right)
	if leftErr != nil || rightErr != nil {
		return nil, cmp.Or(leftErr, rightErr)
	}
	if y.Sign() == 0 && (operator == "/" || operator == "%") {
		return nil, errNotFinite
	}
	result, integers := new(big.Rat), isInteger(left) && isInteger(right)
	switch operator {
	case "+":
		return e.number(result.Add(x, y), integers)
	case "-":
		return e.number(result.Sub(x, y), integers)
	case "*":
		return e.number(result.Mul(x, y), integers)
	case "/":
		return e.number(result.Quo(x, y), false)
	case "%":
		return e.number(result.Sub(x, result.Mul(y, truncated(result.Quo(x, y)))), integers)
	default:
		return e.power(x, y)
	}
}

// smallArithmetic is a fast path that avoids big.Rat for ints of up to 32 bits, whose results cannot overflow.
func smallArithmetic(left, right any, operator string) (int, bool) {
	x, leftIsInt := left.(int)
	y, rightIsInt := right.(int)
	switch {
	case !leftIsInt || !rightIsInt || min(x, y) < math.MinInt32 || max(x, y) > math.MaxInt32:
		return 0, false
	case operator == "+":
		return x + y, true
	case operator == "-":
		return x - y, true
	case operator == "*":
		return x * y, true
	case operator == "%" && y != 0:
		return x % y, true
	default:
		return 0, false
	}
}

// power is exact for a whole exponent of moderate size. A root, or 1.001 ** 1000, has too many digits, and is computed
// as a float64.
func (e *evaluation) power(base, exponent *big.Rat) (any, error) {
	if base.Sign() == 0 && exponent.Sign() < 0 {
		return nil, errNotFinite
	}
	times := new(big.Int).Abs(exponent.Num())
	if most := maxBits / max(base.Num().BitLen(), base.Denom().BitLen()); exponent.IsInt() && times.Cmp(big.NewInt(int64(most))) <= 0 {
		result := new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), times, nil), new(big.Int).Exp(base.Denom(), times, nil))
		if exponent.Sign() < 0 {
			result.Inv(result)
		}
		return e.number(result, false)
	}
	x, _ := base.Float64()
	y, _ := exponent.Float64()
	if result := math.Pow(x, y); math.Abs(result) < maxExactFloat {
		return result, nil
	}
	return nil, errors.New("the power cannot be worked out to its last whole digit: move the work to a task")
}

// shiftLeft implements bitshl(). The built-in function would drop the bits that pass the 64th.
func (e *evaluation) shiftLeft(arguments []any) (any, error) {
	bits, ok := arguments[1].(int)
	if !ok || bits < 0 || bits > maxBits || !isInteger(arguments[0]) {
		return nil, models.Quotef("cannot shift %s by %s: give two whole numbers, the second from 0 to %d", dag.Describe(arguments[0]), dag.Describe(arguments[1]), maxBits)
	}
	number, err := exact(arguments[0])
	if err != nil {
		return nil, err
	}
	return e.number(new(big.Rat).SetInt(new(big.Int).Lsh(number.Num(), uint(bits))), true)
}
