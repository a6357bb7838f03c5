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
		t.value(o.Operands[0]) // If the operand cannot be converted either, its reason is the one to report.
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

// choose translates condition ? yes : no. Branches of different kinds are both turned into text.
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
	if a.kind == nullKind || b.kind == nullKind {
		return relateToNull(operator, cmp.Or(a.isNull, b.isNull, strconv.FormatBool(a.kind == b.kind)))
	}
	c := comparison{operator: operator, kind: textKind}
	for _, stronger := range []valueKind{boolKind, intKind, floatKind} {
		if a.kind == stronger || b.kind == stronger {
			c.kind = stronger
		}
	}
	if c.kind == boolKind && !c.isEquality() {
		return t.cannotConvert("no template orders true and false")
	}
	left := t.coerce(c.kind, a)
	if c.kind == textKind && (!c.isEquality() || a.output != "" && b.output != "") {
		// A template would compare numeric strings as numbers, and Oozie does not.
		left = "string(" + left + ")"
	}
	c.code = fmt.Sprintf("%s %s %s", grouped(left), operator, grouped(t.coerce(c.kind, b)))
	c.allowForNull(a, b, 1)
	c.allowForNull(b, a, -1)
	return codef(boolKind, "%s", c.code)
}

// relateToNull translates a comparison with the constant null. isNull is the code that tests the other side for null.
func relateToNull(operator el.Operator, isNull string) value {
	switch operator {
	case "!=":
		return codef(boolKind, "%s", negated(isNull))
	case "==", "<=", ">=":
		return codef(boolKind, "%s", isNull)
	default:
		return constant(false)
	}
}

// comparison is the code that compares two operands as values of one kind.
type comparison struct {
	operator el.Operator
	kind     valueKind
	code     string
}

func (c *comparison) isEquality() bool { return c.operator == "==" || c.operator == "!=" }

// allowForNull corrects the code for an operand that may be null. The code reads a null as "" or 0, whereas in Oozie
// every comparison with null is false, except !=. sign is 1 for the left operand and -1 for the right.
func (c *comparison) allowForNull(operand, other value, sign float64) {
	text, isLiteral := literal(other.text)
	number, err := strconv.ParseFloat(other.code, 64)
	switch {
	case c.isEquality() && operand.output != "" && other.kind == textKind && isLiteral && text == "":
		// A missing output is null and must not equal "", so compare the output without its default of "".
		c.code = fmt.Sprintf(`(%s ?? nil) %s ""`, operand.output, c.operator)
	case operand.isNull == "":
	case c.isEquality() && c.kind == textKind && (isLiteral && text != "" || other.isNull != ""):
		// No correction is needed: the other side is non-empty text, or is a value whose null is also read as "".
	case err == nil && el.Compare(c.operator, 0, sign*number) == (c.operator == "!="):
		// No correction is needed: against this number, 0 gives the result that null gives in Oozie.
	case c.operator == "!=":
		c.code = operand.isNull + " || " + c.code
	default:
		c.code = negated(operand.isNull) + " && " + c.code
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
