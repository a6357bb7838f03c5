package fromoozie

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
)

func (t *translator) operation(o el.Operation) value {
	if o.Operator == el.Index {
		if data, _ := o.Operands[0].(el.Call); signature(data) == "wf:actionData/1" {
			// The key is passed as a second argument, since a value cannot hold a whole map.
			return t.call(el.Call{Name: data.Name, Args: []el.Node{data.Args[0], o.Operands[1]}})
		}
		t.value(o.Operands[0])
		return t.cannotConvert("only wf:actionData has keys: for a property with a dot in its name, write wf:conf('a.b')")
	}
	var v []value
	for _, operand := range o.Operands {
		v = append(v, t.value(operand))
	}
	switch o.Operator {
	case el.Choose:
		return t.choose(t.coerce(boolKind, v[0]), v[1], v[2])
	case el.Not:
		return codef(boolKind, "!%s", grouped(t.coerce(boolKind, v[0])))
	case "&&", "||":
		return codef(boolKind, "%s %s %s", grouped(t.coerce(boolKind, v[0])), o.Operator, grouped(t.coerce(boolKind, v[1])))
	case el.Empty:
		return codef(boolKind, `%s == ""`, grouped(t.coerce(textKind, v[0])))
	case el.Negate:
		return t.calculate("-", constant(int64(0)), v[0])
	case "+=":
		return textOf(convert.Concat(t.asText(v[0]), t.asText(v[1])))
	case "==", "!=", "<", ">", "<=", ">=":
		return t.relate(o.Operator, v[0], v[1])
	default:
		return t.calculate(o.Operator, v[0], v[1])
	}
}

func (t *translator) choose(condition string, yes, no value) value {
	k := yes.kind
	if k != no.kind || k == nullKind {
		k = textKind
	}
	v := codef(k, "%s ? %s : %s", condition, grouped(t.coerce(k, yes)), grouped(t.coerce(k, no)))
	if yes.isNull+no.isNull != "" || yes.kind == nullKind || no.kind == nullKind {
		return orNull(v)
	}
	return v
}

// calculate translates arithmetic. It reads text as a whole number, unless the text's default is a decimal number.
func (t *translator) calculate(operator el.Operator, a, b value) value {
	decimal := func(v value) bool {
		return v.kind == floatKind || slices.ContainsFunc(v.text, func(part convert.Part) bool {
			byDefault, _ := t.defaultValue(part)
			return strings.ContainsAny(byDefault, ".eE")
		})
	}
	k := intKind
	if operator == "/" || decimal(a) || decimal(b) {
		k = floatKind
	}
	if k == floatKind && operator == "%" {
		return t.cannotConvert("no template gives the remainder of a decimal number")
	}
	return codef(k, "%s %s %s", grouped(t.coerce(k, a)), operator, grouped(t.coerce(k, b)))
}

// relate translates a comparison: as numbers if either side is a number, else as booleans if either is a boolean, and
// else as text. Null equals only null.
func (t *translator) relate(operator el.Operator, a, b value) value {
	equality, k := operator == "==" || operator == "!=", textKind
	if a.kind == nullKind || b.kind == nullKind {
		isNull := cmp.Or(a.isNull, b.isNull, strconv.FormatBool(a.kind == b.kind))
		switch operator {
		case "!=":
			return codef(boolKind, "%s", negated(isNull))
		case "==", "<=", ">=":
			return codef(boolKind, "%s", isNull)
		default:
			return constant(false)
		}
	}
	for _, stronger := range []valueKind{boolKind, intKind, floatKind} {
		if a.kind == stronger || b.kind == stronger {
			k = stronger
		}
	}
	if k == boolKind && !equality {
		return t.cannotConvert("no template orders true and false")
	}
	left := t.coerce(k, a)
	if k == textKind && (!equality || a.output != "" && b.output != "") {
		// A template would compare numeric strings as numbers, and Oozie does not.
		left = "string(" + left + ")"
	}
	code := fmt.Sprintf("%s %s %s", grouped(left), operator, grouped(t.coerce(k, b)))
	for i, pair := range [][2]value{{a, b}, {b, a}} {
		other, isLiteral := literal(pair[1].text)
		switch isNull := pair[0].isNull; {
		case equality && pair[0].output != "" && pair[1].kind == textKind && isLiteral && other == "":
			code = fmt.Sprintf(`(%s ?? nil) %s ""`, pair[0].output, operator)
		case isNull == "", equality && k == textKind && (isLiteral && other != "" || pair[1].isNull != ""):
		case zeroIsAsNull(operator, pair[1], i == 1):
		case operator == "!=":
			code = isNull + " || " + code
		default:
			code = negated(isNull) + " && " + code
		}
	}
	return codef(boolKind, "%s", code)
}

// zeroIsAsNull reports whether comparing 0 with a constant gives the same result as comparing null. A null is read as
// 0, so it then needs no test of its own.
func zeroIsAsNull(operator el.Operator, other value, otherIsFirst bool) bool {
	n, err := strconv.ParseFloat(other.code, 64)
	if otherIsFirst {
		n = -n
	}
	switch operator {
	case "<":
		return err == nil && n <= 0
	case "<=":
		return err == nil && n < 0
	case ">":
		return err == nil && n >= 0
	case ">=":
		return err == nil && n > 0
	default:
		return err == nil && n != 0
	}
}

// negated returns the opposite of a value's isNull condition.
func negated(isNull string) string {
	for _, null := range []string{"nil", `""`} {
		if operand, found := strings.CutSuffix(isNull, " == "+null); found {
			return operand + " != " + null
		}
	}
	return "!" + isNull
}
