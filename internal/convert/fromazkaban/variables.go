package fromazkaban

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/job"
)

// unknowns puts holes in the place of a job's variables and expressions. It is a job.Unknowns.
type unknowns struct {
	*holes
	flow    *flow
	node    *node
	written job.Properties
	// opens reports whether a property that is defined may become a hole.
	opens func(name string) bool
}

// Variable makes a hole of what a run or a parent could set.
func (u *unknowns) Variable(name, value string, defined bool) (string, bool) {
	parents, own := u.overriders(name)
	if !defined {
		return u.mark(u.undefined(name, parents)), true
	}
	if !u.opens(name) || isBuiltIn(name) || job.IsSecret(name) {
		return "", false
	}
	parents = slices.DeleteFunc(parents, func(p *node) bool { return !p.code.mentions(job.OutputFileVariable) })
	h := hole{name: name, usual: value, hasUsual: true}
	_, declared := u.flow.root.Parameters[name]
	fixed := !hasMark(value) && !strings.Contains(u.written[name], "$") && !convert.LooksLikeTemplate(value)
	parameter := !own && dag.CheckName(name) == nil && (fixed || declared)
	otherwise, expressible := u.expression(value)
	switch read := convert.Member("params", name); {
	case parameter && fixed:
		h.param, otherwise = convert.Param{Name: name, Default: value}, read
	case !parameter && len(parents) == 0:
		return "", false
	case !expressible:
		h.kind, h.source = faultyHole, "no expression gives the value of "+name
		return u.mark(h), true
	case parameter:
		// A default is no template.
		h.param, h.inner, otherwise = convert.Param{Name: name}, value, fmt.Sprintf(`%s != "" ? %[1]s : %s`, read, otherwise)
	default:
		h.inner = value
	}
	h.source = firstOf(parents, name, enclose(otherwise, len(parents) > 0))
	return u.mark(h), true
}

var singleTerm = regexp.MustCompile(`^(?:[\w.]+|"[^"]*")$`)

// enclose puts parentheses around an operand that may need them.
func enclose(source string, isOperand bool) string {
	if isOperand && !singleTerm.MatchString(source) {
		return "(" + source + ")"
	}
	return source
}

// overriders returns the jobs whose outputs would beat a property, the strongest first. own says that the key of
// the job, or of a node that embeds it, would beat a parameter.
func (u *unknowns) overriders(name string) (jobs []*node, own bool) {
	if _, declared := u.flow.root.Parameters[name]; declared && u.flow.site.Eager {
		return nil, false
	}
	for at := u.node; at != nil; at = at.level.outer {
		if _, own := at.Own[name]; own {
			return jobs, true
		}
		jobs = append(jobs, jobsOf(at.parents)...)
	}
	return jobs, false
}

// undefined returns the hole for a property that only a parent or a run can give.
func (u *unknowns) undefined(name string, parents []*node) hole {
	parents = slices.DeleteFunc(parents, func(p *node) bool { return !p.mayHaveOutputs() })
	h := hole{name: name, param: convert.Param{Name: name}}
	read := convert.Member("params", name)
	const whole = "Its value is no longer split at spaces"
	switch {
	case slices.ContainsFunc(parents, func(p *node) bool { return p.code.hasKey(name) }):
		h.param, h.source = convert.Param{}, firstOf(parents, name, "")
	case len(parents) > 0:
		h.source, h.mayBeUnset = firstOf(parents, name, read), true
		h.remark = fmt.Sprintf("${%s} is not defined, so it is a parent's output or else a parameter, and the task fails without either. %s", name, whole)
	case u.flow.Quartz != "":
		h.source, h.mayBeUnset = read, true
		h.remark = fmt.Sprintf("${%s} is not defined, so it is a parameter, and scheduled runs fail until that has a default. %s", name, whole)
	default:
		h.source, h.param.Required = read, true
		h.remark = fmt.Sprintf("${%s} is not defined, so each run needs --param %[1]s=VALUE; if the server defined it, convert with --azkaban-properties. %s", name, whole)
	}
	return h
}

// wholeArithmetic matches sums and products, once each mark has become a digit.
var wholeArithmetic = regexp.MustCompile(`^\s*-?\d+(?:\s*[-+*]\s*\d+)*\s*$`)

// Expression makes holes of a $(...) that reads the clock or another hole.
func (u *unknowns) Expression(source string) (string, bool) {
	if !hasMark(source) && !clockPattern.MatchString(source) {
		return "", false
	}
	if number, ok := u.integer(source); ok {
		return u.mark(hole{source: number, inner: source}), true
	}
	marked, ok := u.date(source)
	if !ok {
		marked = u.mark(hole{kind: faultyHole, written: source, source: "no template gives what its $(...) computes as the job starts; compute that in the task's script"})
	}
	return marked, true
}

var leadingZeros = regexp.MustCompile(`\b0+(\d)`)

// integer translates arithmetic on whole numbers and holes.
func (hs *holes) integer(source string) (string, bool) {
	text := hs.value(source)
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
func (f *flow) positionOf(n *node, key string) dag.Position {
	for at := n; at != nil; at = at.level.outer {
		if property, ok := at.Own[key]; ok {
			return property.At
		}
	}
	inherited, _ := n.Inherited.Lookup(key)
	return cmp.Or(f.root.Parameters[key].At, f.root.Config[key].At, inherited.At, n.At)
}
