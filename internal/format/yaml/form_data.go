package yaml

import (
	"encoding/json"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

var (
	anyShape = shape{expected: "any value", open: true}
	textLeaf = leafOf(asText)
	textList = listOf("text, or a list of texts", textLeaf)
)

// scalarRule decides the type of a scalar in a place that accepts any type.
type scalarRule func(n *node) dag.Value

// asText is the scalarRule that keeps every scalar as text, even if it looks like a number or a boolean.
func asText(n *node) dag.Value { return n.text }

// asJSON is the scalarRule that gives nulls, booleans and valid JSON numbers their types. Anything else is text.
func asJSON(n *node) dag.Value {
	switch n.tag {
	case nullTag:
		return nil
	case boolTag:
		return strings.EqualFold(n.text, "true")
	case intTag, floatTag:
		if _, isNumber := dag.ParseDecimal(n.text); isNumber && json.Valid([]byte(n.text)) {
			number, _ := dag.DecodeValue(models.JSON(n.text))
			return number
		}
	}
	return n.text
}

// asWritten is like asJSON, but keeps a number as text if a template would print it differently, as with 1.10.
func asWritten(n *node) dag.Value {
	value := asJSON(n)
	if printed, _ := dag.FormatValue(value); dag.TypeOf(value) == dag.NumberParam && printed != n.text {
		return n.text
	}
	return value
}

// data reads lists and mappings of any depth, and calls leaf for each scalar.
func (r *reader) data(f field, leaf func(*reader, field) (dag.Value, bool)) (dag.Value, bool) {
	if _, ok := shaped(anyShape).read(r, f); !ok || r.stopped() {
		return nil, false
	}
	ok := true
	read := func(n *node) dag.Value {
		value, valid := r.data(field{n, f.name}, leaf)
		ok = ok && valid
		return value
	}
	switch f.kind {
	case listNode:
		items := make([]dag.Value, 0, len(f.items))
		for _, item := range f.items {
			if !item.isBlank() {
				items = append(items, read(item))
			}
		}
		return items, ok
	case mappingNode:
		values := make(dag.Values, len(f.entries))
		for _, e := range f.entries {
			values[e.key.text] = read(e.value)
		}
		return values, ok
	default:
		return leaf(r, f)
	}
}

// leafOf returns the form for a scalar inside a list or a mapping. dataTemplate compiles the whole structure later, but
// the scalar's template is also compiled here, so that its errors get a line and a column.
func leafOf(rule scalarRule) form[dag.Value] {
	return form[dag.Value]{textShape, func(r *reader, f field) (dag.Value, bool) {
		ok := true
		if hasTemplate(f.text) {
			_, ok = valueTemplate.read(r, f)
		}
		return rule(f.node), ok
	}}
}

// freeData returns a form for nested data of shape s, whose strings may hold templates. rule gives scalars their types.
func freeData(s shape, rule scalarRule) form[dag.Expr] {
	leaf := leafOf(rule)
	return dataTemplate(form[dag.Value]{s, func(r *reader, f field) (dag.Value, bool) { return r.data(f, leaf.convert) }})
}

// dataTemplate compiles a list or a mapping, whose scalars were read by leafOf, into one expression.
func dataTemplate[V any](fm form[V]) form[dag.Expr] {
	compiled := refine(fm, func(r *reader, f field, value V) dag.Expr {
		if r.scope.literal || r.scope.unchecked {
			return template.LiteralData(value)
		}
		expr, faults := template.CompileData(value, r.scope.names)
		for _, fault := range faults {
			if !fault.Warning {
				r.errorf(f.node, "%s", fault.Message)
			}
		}
		return expr
	})
	return form[dag.Expr]{fm.shape, func(r *reader, f field) (dag.Expr, bool) {
		return r.compileOnce(f.node, "data of "+f.name, func() (dag.Expr, bool) { return compiled.convert(r, f) })
	}}
}
