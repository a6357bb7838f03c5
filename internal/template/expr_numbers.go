package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// maxExactFloat is the size up to which a float64 holds every whole number.
	maxExactFloat = 1 << 53
	// maxBits bounds the numerator and the denominator of a result. A decimal digit takes 3.32 bits.
	maxBits = dag.MaxDigits * 10 / 3
)

var (
	errTooManyDigits = fmt.Errorf("a number has more than %d digits: move the work to a task", dag.MaxDigits)
	errNotFinite     = errors.New("the result is not a finite number: look for a division by zero")
)

// fraction is a number whose decimal digits may never end. It stays exact while an expression is evaluated, so that
// 1 / 3 * 3 is 1.
type fraction struct{ *big.Rat }

// rounded gives the nearest float64, unless that would change digits before the point.
func (f fraction) rounded() (dag.Value, error) {
	nearest, _ := f.Float64()
	if math.Abs(nearest) >= maxExactFloat {
		return nil, fmt.Errorf("the digits of %s never end: use floor(), ceil() or round()", dag.Shorten(f.FloatString(3), 60))
	}
	return nearest, nil
}

func isNumber(value any) bool {
	switch value.(type) {
	case int, float64, json.Number, fraction:
		return true
	default:
		return false
	}
}

// exact returns the value of a number. A float64 stands for the digits that it is written with, so 0.1 is a tenth.
func exact(value any) (*big.Rat, error) {
	var text string
	switch v := value.(type) {
	case int:
		return big.NewRat(int64(v), 1), nil
	case fraction:
		return v.Rat, nil
	case json.Number:
		text = string(v)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("%v is not a finite number", v)
		}
		text = strconv.FormatFloat(v, 'e', -1, 64)
	case string:
		return nil, models.Quotef("cannot compute with %s: %s", dag.Describe(v), convertHint)
	default:
		return nil, models.Quotef("cannot compute with %s: it is not a number", dag.Describe(v))
	}
	number, ok := dag.ParseDecimal(text)
	if !ok {
		return nil, errTooManyDigits
	}
	return number, nil
}

// number converts an exact result back to a value. Unless integer is set, a whole number becomes a float64 where that
// loses nothing, so that SQL gets 2.0 and not 2.
func (e *evaluation) number(result *big.Rat, integer bool) (any, error) {
	bits := max(result.Num().BitLen(), result.Denom().BitLen())
	if bits > maxBits {
		return nil, errTooManyDigits
	}
	if err := cmp.Or(e.spend(valueSize+bits), e.budget.Spend(stepsToCompute)); err != nil {
		return nil, err
	}
	places, ends := result.FloatPrec()
	if !ends {
		return fraction{result}, nil
	}
	value := dag.NumberValue(json.Number(result.FloatString(places)))
	if whole, ok := value.(int); ok && !integer && -maxExactFloat <= whole && whole <= maxExactFloat {
		return float64(whole), nil
	}
	return value, nil
}

func isInteger(value any) bool { return dag.TypeOf(value) == dag.IntegerParam }

// readNumber reads text that holds a number and nothing else but spaces, which programs such as wc put before it.
func readNumber(text string) (*big.Rat, bool) { return dag.ParseDecimal(strings.TrimSpace(text)) }

// wholeNumber reads a number that an int can hold, or text that holds one.
func wholeNumber(value any) (int, bool) {
	switch v := value.(type) {
	case int:
		return v, true
	case float64:
		return int(v), -maxExactFloat <= v && v <= maxExactFloat && float64(int(v)) == v
	case string:
		number, err := strconv.Atoi(strings.TrimSpace(v))
		return number, err == nil
	default:
		return 0, false
	}
}

func (e *evaluation) toInt(arguments []any) (any, error) {
	switch v := arguments[0].(type) {
	case int:
		return v, nil
	case duration:
		return int(v.Duration), nil
	case string:
		if number, ok := readNumber(v); ok && number.IsInt() {
			return e.number(number, true)
		}
		return nil, notSuchANumber("int", v)
	}
	number, err := exact(arguments[0])
	if err != nil {
		return nil, err
	}
	return e.number(truncated(number), true)
}

func (e *evaluation) toFloat(arguments []any) (any, error) {
	text, isText := arguments[0].(string)
	if !isText {
		return rounding(func(number *big.Rat) *big.Rat { return number })(e, arguments)
	}
	if number, ok := readNumber(text); ok {
		return e.number(number, false)
	}
	if special, err := strconv.ParseFloat(text, 64); err == nil && (math.IsNaN(special) || math.IsInf(special, 0)) {
		return special, nil
	}
	return nil, notSuchANumber("float", text)
}

func notSuchANumber(function, text string) error {
	return fmt.Errorf("%s(%s): the value is not such a number", function, dag.Shorten(text, 60))
}

// rounding wraps an exact operation on one number, such as floor, as a function that templates can call.
func rounding(apply func(*big.Rat) *big.Rat) func(*evaluation, []any) (any, error) {
	return func(e *evaluation, arguments []any) (any, error) {
		number, err := exact(arguments[0])
		if err != nil {
			return nil, err
		}
		return e.number(apply(number), false)
	}
}

func truncated(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(x.Num(), x.Denom())) }
func floor(x *big.Rat) *big.Rat     { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }
func ceil(x *big.Rat) *big.Rat      { return new(big.Rat).Neg(floor(new(big.Rat).Neg(x))) }

// round gives the nearest whole number. A half goes away from zero, so 2.5 gives 3 and -2.5 gives -3.
func round(x *big.Rat) *big.Rat {
	return truncated(new(big.Rat).Add(x, big.NewRat(int64(x.Sign()), 2)))
}

func (e *evaluation) abs(arguments []any) (any, error) {
	number, err := exact(arguments[0])
	if err != nil {
		return nil, err
	}
	return e.number(new(big.Rat).Abs(number), isInteger(arguments[0]))
}

func (e *evaluation) sum(arguments []any) (any, error) {
	list, err := listOf(arguments[0])
	err = cmp.Or(err, e.budget.Spend(dag.Steps(len(list))))
	var total any = 0
	for i := 0; err == nil && i < len(list); i++ {
		total, err = e.arithmetic(total, list[i], "+")
	}
	return total, err
}

func (e *evaluation) mean(arguments []any) (any, error) {
	list := e.flatten(arguments)
	total, err := e.sum([]any{list})
	if err != nil {
		return nil, err
	}
	return e.arithmetic(total, max(1, len(list)), "/")
}

func (e *evaluation) median(arguments []any) (any, error) {
	list := e.flatten(arguments)
	list, err := e.sorted(list, list, false, 1)
	if err != nil || len(list) == 0 {
		return 0.0, err
	}
	return e.mean(list[(len(list)-1)/2 : len(list)/2+1])
}

// flatten lists the arguments of a function that takes values or lists of them, as max does.
func (e *evaluation) flatten(values []any) (flat []any) {
	// If this passes the budget, the next step of the evaluation fails.
	_ = e.budget.Spend(stepsPerCall * dag.Steps(len(values)))
	for _, value := range values {
		if list, ok := value.([]any); ok {
			flat = append(flat, e.flatten(list)...)
		} else {
			flat = append(flat, value)
		}
	}
	return flat
}

func listOf(value any) ([]any, error) {
	list, ok := value.([]any)
	if !ok {
		return nil, models.Quotef("%s is not a list: for JSON text, use fromJSON()", dag.Describe(value))
	}
	return list, nil
}
