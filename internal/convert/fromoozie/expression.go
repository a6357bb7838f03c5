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
func (t *translator) text(written string) (text convert.Text) {
	for _, part := range t.parse(written) {
		text = convert.Concat(text, t.part(part))
	}
	return text
}

func (t *translator) part(part el.Part) convert.Text {
	if part.Node == nil {
		return convert.Literal(part.Source)
	}
	return t.asText(t.value(part.Node))
}

func (t *translator) parse(written string) []el.Part {
	template, err := el.Parse(written)
	if err != nil {
		t.cannotConvert("%v", err)
		return nil
	}
	return template.Parts
}

// condition translates a <case> of a decision. The case holds only if its text is exactly "true". coerce does not fit
// here, since it ignores upper and lower case.
func (t *translator) condition(written string) string {
	var v value
	if parts := t.parse(written); len(parts) == 1 && parts[0].Node != nil {
		v = t.value(parts[0].Node)
	} else {
		v = textOf(t.text(written))
	}
	if v.kind == boolKind {
		return v.code
	}
	text := t.asText(v)
	if fixed, isLiteral := literal(text); isLiteral {
		return strconv.FormatBool(strings.TrimSpace(fixed) == "true")
	}
	return grouped(codeOf(text)) + ` == "true"`
}

func (t *translator) value(node el.Node) (v value) {
	if result, err := (el.Part{Node: node}).Value(constants()); err == nil {
		return constant(result)
	}
	switch node := node.(type) {
	case el.Variable:
		v = textOf(t.property(node.Name, false))
	case el.Call:
		v = t.call(node)
	case el.Operation:
		v = t.operation(node)
	}
	// maxLength is half the length that a template allows, to leave room for the code around the expression.
	const maxLength = 4 << 10
	if len(v.code) > maxLength || slices.ContainsFunc(v.text, func(p convert.Part) bool { return p.Kind == convert.ExpressionPart && len(p.Source) > maxLength }) {
		return t.cannotConvert("an expression would be too long")
	}
	return v
}

// staticArgument evaluates an argument that must be the same in every run.
func (t *translator) staticArgument(node el.Node) string {
	result, err := el.Part{Node: node}.Value(t.staticEnv())
	if err != nil {
		t.cannotConvert("an argument must be known before a run: %v", err)
	}
	return el.ToText(result)
}

func (t *translator) call(c el.Call) value {
	arg := func(i int) convert.Text { return t.asText(t.value(c.Args[i])) }
	switch signature(c) {
	case "wf:conf/1", "coord:conf/1":
		return orNull(textOf(t.property(t.staticArgument(c.Args[0]), true)))
	case "wf:user/0", "coord:user/0":
		return textOf(t.property(job.UserName, false))
	case "concat/2":
		return textOf(convert.Concat(arg(0), arg(1)))
	case "trim/1":
		return codef(textKind, "trim(%s)", codeOf(arg(0)))
	case "firstNotNull/2":
		first := t.value(c.Args[0])
		if first.kind == nullKind {
			return t.value(c.Args[1])
		} else if first.isNull == "" {
			return first
		}
		return t.choose(first.isNull, t.value(c.Args[1]), textOf(first.text))
	case "replaceAll/3":
		pattern, replacement := t.staticArgument(c.Args[1]), t.staticArgument(c.Args[2])
		if compiled, err := regexp.Compile(pattern); err == nil && !strings.ContainsAny(replacement, `$\`) {
			if plain, complete := compiled.LiteralPrefix(); complete && plain != "" && !strings.ContainsAny(pattern, "^$") {
				return codef(textKind, "replace(%s, %q, %q)", codeOf(arg(0)), plain, replacement)
			}
		}
		return t.cannotConvert("no template replaces by a regular expression: do it in a script")
	case "timestamp/0":
		t.notef(convert.Changed, "timestamp() is now the run's logical date, and not the clock")
		return nominal
	default:
		return t.function(c)
	}
}

func (t *translator) unknownFunction(c el.Call) value {
	return t.cannotConvert("no template gives %s: work it out in a task before this one, and read that task's outputs", c.Name)
}

func signature(c el.Call) string { return c.Name + "/" + strconv.Itoa(len(c.Args)) }

// isCall reports whether a node is a call with that signature.
func isCall(node el.Node, wanted string) bool {
	call, _ := node.(el.Call)
	return signature(call) == wanted
}
