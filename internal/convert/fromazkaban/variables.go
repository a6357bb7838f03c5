package fromazkaban

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
)

// Variable implements jobplan.Placeholders. It returns a placeholder for a property that a run's parameter or a
// parent's output could set.
func (j *jobPlanner) Variable(name, value string, defined bool) (string, bool) {
	parents, own := j.overriders(name)
	if !defined {
		return j.mark(j.undefined(name, parents)), true
	}
	if !j.mayVary(name) || isBuiltIn(name) || jobplan.IsSecret(name) {
		return "", false
	}
	parents = slices.DeleteFunc(parents, func(parent *node) bool { return !parent.code.mentions(jobplan.OutputFileVariable) })
	p := placeholder{name: name, defaultText: value, hasDefault: true}
	_, declared := j.flow.root.Parameters[name]
	// A property becomes a parameter if its value is plain text, or if the flow declares it as a parameter.
	isPlain := !hasMark(value) && !strings.Contains(j.written[name], "$") && !convert.LooksLikeTemplate(value)
	parameter := !own && dag.CheckName(name) == nil && (isPlain || declared)
	otherwise, expressible := j.expression(value)
	switch read := convert.Member("params", name); {
	case parameter && isPlain:
		p.param, otherwise = convert.Param{Name: name, Default: value}, read
	case !parameter && len(parents) == 0:
		return "", false
	case !expressible:
		p.kind, p.source = untranslatable, "no expression gives the value of "+name
		return j.mark(p), true
	case parameter:
		// A parameter's default cannot be a template, so the expression holds the fallback.
		p.param, p.inner, otherwise = convert.Param{Name: name}, value, fmt.Sprintf(`%s != "" ? %[1]s : %s`, read, otherwise)
	default:
		p.inner = value
	}
	p.source = firstOutput(parents, name, enclose(otherwise, len(parents) > 0))
	return j.mark(p), true
}

var singleTerm = regexp.MustCompile(`^(?:[\w.]+|"[^"]*")$`)

// enclose puts parentheses around an operand that may need them.
func enclose(source string, isOperand bool) string {
	if isOperand && !singleTerm.MatchString(source) {
		return "(" + source + ")"
	}
	return source
}

// overriders returns the jobs whose outputs would override a property, the highest precedence first. own is set if the
// job, or a node that embeds it, sets the key itself, which overrides a parameter.
func (j *jobPlanner) overriders(name string) (jobs []*node, own bool) {
	if _, declared := j.flow.root.Parameters[name]; declared && j.flow.site.Eager {
		return nil, false
	}
	for at := j.node; at != nil; at = at.parentFlow.embeddedBy {
		if _, own := at.Own[name]; own {
			return jobs, true
		}
		jobs = append(jobs, jobsOf(at.parents...)...)
	}
	return jobs, false
}

// undefined returns the placeholder for a property that only a parent's output or a run's parameter can supply.
func (j *jobPlanner) undefined(name string, parents []*node) placeholder {
	parents = slices.DeleteFunc(parents, func(parent *node) bool { return !parent.mayHaveOutputs() })
	p := placeholder{name: name, param: convert.Param{Name: name}}
	read := convert.Member("params", name)
	const whole = "Its value is no longer split at spaces"
	switch {
	case slices.ContainsFunc(parents, func(parent *node) bool { return parent.code.hasKey(name) }):
		p.param, p.source = convert.Param{}, firstOutput(parents, name, "")
	case len(parents) > 0:
		p.source, p.mayBeUnset = firstOutput(parents, name, read), true
		p.note = fmt.Sprintf("${%s} is not defined, so it is a parent's output or else a parameter, and the task fails without either. %s", name, whole)
	case j.flow.Quartz != "":
		p.source, p.mayBeUnset = read, true
		p.note = fmt.Sprintf("${%s} is not defined, so it is a parameter, and scheduled runs fail until that has a default. %s", name, whole)
	default:
		p.source, p.param.Required = read, true
		p.note = fmt.Sprintf("${%s} is not defined, so each run needs --param %[1]s=VALUE; if the server defined it, convert with --azkaban-properties. %s", name, whole)
	}
	return p
}

// wholeArithmetic matches whole numbers joined by +, - and *. Placeholders are replaced with 0 before it is matched.
var wholeArithmetic = regexp.MustCompile(`^\s*-?\d+(?:\s*[-+*]\s*\d+)*\s*$`)

// Expression implements jobplan.Placeholders. It returns placeholders for a $(...) that reads the clock or another
// placeholder.
func (j *jobPlanner) Expression(source string) (string, bool) {
	if !hasMark(source) && !clockPattern.MatchString(source) {
		return "", false
	}
	if number, ok := j.integer(source); ok {
		return j.mark(placeholder{source: number, inner: source}), true
	}
	marked, ok := j.date(source)
	if !ok {
		marked = j.mark(placeholder{kind: untranslatable, written: source, source: "no template gives what its $(...) computes as the job starts; compute that in the task's script"})
	}
	return marked, true
}

var leadingZeros = regexp.MustCompile(`\b0+(\d)`)

// integer translates arithmetic on whole numbers and placeholders.
func (ps *placeholders) integer(source string) (string, bool) {
	text := ps.value(source)
	var shape, translated strings.Builder
	for _, part := range text {
		if part.Kind == convert.LiteralPart {
			shape.WriteString(part.Source)
			translated.WriteString(leadingZeros.ReplaceAllString(part.Source, "$1"))
		} else {
			shape.WriteString(" 0 ")
			translated.WriteString("int(" + part.Source + ")")
		}
	}
	return strings.TrimSpace(translated.String()), wholeArithmetic.MatchString(shape.String()) && !text.Has(convert.VariablePart)
}

// positionOf returns where a property that a job sees is written, or else where the job is.
func (f *flowTranslator) positionOf(n *node, key string) dag.Position {
	for at := n; at != nil; at = at.parentFlow.embeddedBy {
		if property, ok := at.Own[key]; ok {
			return property.At
		}
	}
	inherited, _ := n.Inherited.Lookup(key)
	return cmp.Or(f.root.Parameters[key].At, f.root.Config[key].At, inherited.At, n.At)
}
