package el

import (
	"cmp"
	"errors"
	"fmt"
	"math"
)

func (o Operation) evaluate(env *Env) (Value, error) {
	left, err := o.Operands[0].evaluate(env)
	if err != nil {
		return nil, o.explain(err)
	}
	switch o.Operator {
	case Choose, Not, "&&", "||":
		return o.decide(left, env)
	case Negate:
		return calculate("*", int64(-1), left)
	case Empty:
		entries, isMap := left.(Map)
		return left == nil || left == "" || isMap && len(entries) == 0, nil
	default:
	}
	right, err := o.Operands[1].evaluate(env)
	if err != nil {
		return nil, err
	}
	switch o.Operator {
	case Index:
		return index(left, right)
	case "+=":
		return ToText(left) + ToText(right), nil
	case "==", "!=", "<", ">", "<=", ">=":
		return relate(o.Operator, left, right)
	default:
		return calculate(o.Operator, left, right)
	}
}

// explain improves the error for ${a.b}, where a property with a dot in its name has been parsed as an index into a.
func (o Operation) explain(err error) error {
	undefined, ok := errors.AsType[*UndefinedError](err)
	if !ok || o.Operator != Index {
		return err
	}
	if member, isName := o.Operands[1].(Literal); isName {
		undefined.Meant = cmp.Or(undefined.Meant, undefined.Name) + "." + ToText(member.Value)
	}
	return err
}

// decide evaluates !, &&, || and ?:. It skips the operands that cannot change the result.
func (o Operation) decide(first Value, env *Env) (Value, error) {
	holds, err := toBool(first)
	switch {
	case err != nil || o.Operator == Not:
		return !holds, err
	case o.Operator == Choose && holds:
		return o.Operands[1].evaluate(env)
	case o.Operator == Choose:
		return o.Operands[2].evaluate(env)
	case holds == (o.Operator == "||"):
		return holds, nil
	}
	second, err := o.Operands[1].evaluate(env)
	if err != nil {
		return nil, err
	}
	return toBool(second)
}

func index(container, key Value) (Value, error) {
	entries, isMap := container.(Map)
	if !isMap && container != nil {
		return nil, fmt.Errorf("%s has no keys: for a property with a dot in its name, write wf:conf('a.b')", describe(container))
	}
	if value, found := entries[ToText(key)]; found {
		return value, nil
	}
	return nil, nil
}

// both applies convert to the left and the right operand, and returns the first error.
func both[T any](convert func(Value) (T, error), left, right Value) (a, b T, err error) {
	a, errLeft := convert(left)
	b, errRight := convert(right)
	return a, b, cmp.Or(errLeft, errRight)
}

func calculate(operator Operator, left, right Value) (Value, error) {
	if left == nil && right == nil {
		return int64(0), nil
	}
	if operator == "/" || isFloating(left) || isFloating(right) {
		a, b, err := both(toFloat, left, right)
		return map[Operator]float64{"+": a + b, "-": a - b, "*": a * b, "/": a / b, "%": math.Mod(a, b)}[operator], adviseJoining(operator, err)
	}
	switch a, b, err := both(toInt, left, right); {
	case err != nil || operator != "%":
		return map[Operator]int64{"+": a + b, "-": a - b, "*": a * b}[operator], adviseJoining(operator, err)
	case b == 0:
		return nil, errors.New("there is no remainder of a division by 0")
	default:
		return a % b, nil
	}
}

func adviseJoining(operator Operator, err error) error {
	if err != nil && operator == "+" {
		return fmt.Errorf("%w: + only adds, and concat(a, b) joins text", err)
	}
	return err
}

// relate compares two values as numbers if either is a number, else as booleans if either is a boolean, and else as text.
func relate(operator Operator, left, right Value) (Value, error) {
	switch {
	case left == nil && right == nil:
		return Compare(operator, 0, 0), nil
	case left == nil || right == nil:
		return operator == "!=", nil
	case is[float64](left) || is[float64](right):
		a, b, err := both(toFloat, left, right)
		return Compare(operator, a, b), err
	case is[int64](left) || is[int64](right):
		a, b, err := both(toInt, left, right)
		return Compare(operator, a, b), err
	case is[bool](left) || is[bool](right):
		a, b, err := both(toBool, left, right)
		return Compare(operator, ToText(a), ToText(b)), err
	default:
		return Compare(operator, ToText(left), ToText(right)), nil
	}
}

// Compare applies one of the operators ==, !=, <, >, <= and >=.
func Compare[T cmp.Ordered](operator Operator, a, b T) bool {
	return map[Operator]bool{"==": a == b, "!=": a != b, "<": a < b, ">": a > b, "<=": a <= b, ">=": a >= b}[operator]
}
