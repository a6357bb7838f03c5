package fromoozie

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

// text translates text with ${...} in it.
func (u *unit) text(written string) (text convert.Text) {
	for _, part := range u.parse(written) {
		text = convert.Concat(text, u.part(part))
	}
	return text
}

func (u *unit) part(part el.Part) convert.Text {
	if part.Node == nil {
		return convert.Literal(part.Source)
	}
	return u.asText(u.value(part.Node))
}

func (u *unit) parse(written string) []el.Part {
	template, err := el.Parse(written)
	if err != nil {
		u.refuse("%v", err)
		return nil
	}
	return template.Parts
}

// condition translates the case of a decision. Unlike an operand, it does not hold for TRUE.
func (u *unit) condition(written string) string {
	var v value
	if parts := u.parse(written); len(parts) == 1 && parts[0].Node != nil {
		v = u.value(parts[0].Node)
	} else {
		v = textOf(u.text(written))
	}
	if v.kind == boolKind {
		return v.code
	}
	text := u.asText(v)
	if fixed, isLiteral := literal(text); isLiteral {
		return strconv.FormatBool(strings.TrimSpace(fixed) == "true")
	}
	return grouped(codeOf(text)) + ` == "true"`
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
		return textOf(u.property(job.UserName, false))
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

// isCall reports whether a node is a call with that signature.
func isCall(node el.Node, wanted string) bool {
	call, _ := node.(el.Call)
	return signature(call) == wanted
}
