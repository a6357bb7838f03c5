package fromoozie

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/conf"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
)

// text translates text with ${...} in it.
func (u *unit) text(written string) (text convert.Text) {
	for _, part := range u.parse(written) {
		if part.Node == nil {
			text = convert.Concat(text, convert.Literal(part.Source))
		} else {
			text = convert.Concat(text, u.asText(u.value(part.Node)))
		}
	}
	return text
}

func (u *unit) parse(written string) []el.Part {
	template, err := el.Parse(written)
	if err != nil {
		u.refuse("%v", err)
		return nil
	}
	return template.Parts
}

// condition translates the case of a decision.
func (u *unit) condition(written string) string {
	if parts := u.parse(strings.TrimSpace(written)); len(parts) == 1 && parts[0].Node != nil {
		return u.as(boolKind, u.value(parts[0].Node))
	}
	return u.as(boolKind, textOf(u.text(written)))
}

func (u *unit) value(node el.Node) (v value) {
	if result, err := (el.Part{Node: node}).Value(constants()); err == nil {
		return constant(result)
	}
	switch node := node.(type) {
	case el.Variable:
		v = textOf(u.property(node.Name, false))
	case el.Call:
		v = u.call(node)
	case el.Operation:
		v = u.operation(node)
	}
	// Half of what a template takes leaves room for what is put round it.
	const maxLength = 4 << 10
	if len(v.code) > maxLength || slices.ContainsFunc(v.text, func(p convert.Part) bool { return p.Kind == convert.ExpressionPart && len(p.Source) > maxLength }) {
		return u.refuse("an expression would be too long")
	}
	return v
}

// name returns an argument that must be the same in every run.
func (u *unit) name(node el.Node) string {
	result, err := el.Part{Node: node}.Value(u.fixedEnv())
	if err != nil {
		u.refuse("an argument must be known before a run: %v", err)
	}
	return el.ToText(result)
}

func (u *unit) call(c el.Call) value {
	arg := func(i int) convert.Text { return u.asText(u.value(c.Args[i])) }
	switch signature(c) {
	case "wf:conf/1", "coord:conf/1":
		return orNull(textOf(u.property(u.name(c.Args[0]), true)))
	case "wf:user/0", "coord:user/0":
		return textOf(u.property(conf.User, false))
	case "concat/2":
		return textOf(convert.Concat(arg(0), arg(1)))
	case "trim/1":
		return codef(textKind, "trim(%s)", codeOf(arg(0)))
	case "firstNotNull/2":
		first := u.value(c.Args[0])
		if first.kind == nullKind {
			return u.value(c.Args[1])
		} else if first.isNull == "" {
			return first
		}
		return u.choose(first.isNull, u.value(c.Args[1]), textOf(first.text))
	case "replaceAll/3":
		pattern, replacement := u.name(c.Args[1]), u.name(c.Args[2])
		if compiled, err := regexp.Compile(pattern); err == nil && !strings.ContainsAny(replacement, `$\`) {
			if plain, complete := compiled.LiteralPrefix(); complete && plain != "" && !strings.ContainsAny(pattern, "^$") {
				return codef(textKind, "replace(%s, %q, %q)", codeOf(arg(0)), plain, replacement)
			}
		}
		return u.refuse("no template replaces by a regular expression: do it in a script")
	case "timestamp/0":
		u.notef(convert.Changed, "timestamp() is now the run's logical date, and not the clock")
		return nominal
	}
	if v, known := u.function(c); known {
		return v
	}
	return u.refuse("no template gives %s: work it out in a task before this one, and read that task's outputs", c.Name)
}

func signature(c el.Call) string { return c.Name + "/" + strconv.Itoa(len(c.Args)) }

func (u *unit) operation(o el.Operation) value {
	if o.Operator == el.Index {
		if data, isCall := o.Operands[0].(el.Call); isCall && signature(data) == "wf:actionData/1" {
			// The key travels as a second argument, as no value is a whole map.
			return u.call(el.Call{Name: data.Name, Args: []el.Node{data.Args[0], o.Operands[1]}})
		}
		u.value(o.Operands[0])
		return u.refuse("only wf:actionData has keys: for a property with a dot in its name, write wf:conf('a.b')")
	}
	var v []value
	for _, operand := range o.Operands {
		v = append(v, u.value(operand))
	}
	switch o.Operator {
	case el.Choose:
		return u.choose(u.as(boolKind, v[0]), v[1], v[2])
	case el.Not:
		return codef(boolKind, "!%s", grouped(u.as(boolKind, v[0])))
	case "&&", "||":
		return codef(boolKind, "%s %s %s", grouped(u.as(boolKind, v[0])), o.Operator, grouped(u.as(boolKind, v[1])))
	case el.Empty:
		return codef(boolKind, `%s == ""`, grouped(u.as(textKind, v[0])))
	case el.Negate:
		return u.calculate("-", constant(int64(0)), v[0])
	case "+=":
		return textOf(convert.Concat(u.asText(v[0]), u.asText(v[1])))
	case "==", "!=", "<", ">", "<=", ">=":
		return u.relate(o.Operator, v[0], v[1])
	default:
		return u.calculate(o.Operator, v[0], v[1])
	}
}

func (u *unit) choose(condition string, yes, no value) value {
	k := yes.kind
	if k != no.kind || k == nullKind {
		k = textKind
	}
	v := codef(k, "%s ? %s : %s", condition, grouped(u.as(k, yes)), grouped(u.as(k, no)))
	if yes.isNull+no.isNull != "" || yes.kind == nullKind || no.kind == nullKind {
		return orNull(v)
	}
	return v
}

// calculate takes text for a whole number, unless its default is a decimal one.
func (u *unit) calculate(operator el.Operator, a, b value) value {
	decimal := func(v value) bool {
		return v.kind == floatKind || slices.ContainsFunc(v.text, func(part convert.Part) bool {
			usual, _ := u.usual(part)
			return strings.ContainsAny(usual, ".eE")
		})
	}
	k := intKind
	if operator == "/" || decimal(a) || decimal(b) {
		k = floatKind
	}
	if k == floatKind && operator == "%" {
		return u.refuse("no template gives the remainder of a decimal number")
	}
	return codef(k, "%s %s %s", grouped(u.as(k, a)), operator, grouped(u.as(k, b)))
}

// relate compares as numbers if either is one, else as booleans if either is one, and else as text. Null is unlike all.
func (u *unit) relate(operator el.Operator, a, b value) value {
	equality, k := operator == "==" || operator == "!=", textKind
	if a.kind == nullKind || b.kind == nullKind {
		isNull := cmp.Or(a.isNull, b.isNull, "false")
		switch operator {
		case "!=":
			return codef(boolKind, "%s", negated(isNull))
		case "==", "<=", ">=":
			return codef(boolKind, "%s", isNull)
		default:
			return constant(false)
		}
	}
	for _, stronger := range []kind{boolKind, intKind, floatKind} {
		if a.kind == stronger || b.kind == stronger {
			k = stronger
		}
	}
	if k == boolKind && !equality {
		return u.refuse("no template orders true and false")
	}
	code := fmt.Sprintf("%s %s %s", grouped(u.as(k, a)), operator, grouped(u.as(k, b)))
	for i, pair := range [][2]value{{a, b}, {b, a}} {
		other, isLiteral := literal(pair[1].text)
		switch isNull := pair[0].isNull; {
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

// zeroIsAsNull reports whether 0, which null is read as, compares with a fixed number as null does. It then needs no test.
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

// negated takes a value's isNull.
func negated(isNull string) string {
	for _, null := range []string{"nil", `""`} {
		if operand, found := strings.CutSuffix(isNull, " == "+null); found {
			return operand + " != " + null
		}
	}
	return "!" + isNull
}
