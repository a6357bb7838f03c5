package yaml

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
)

var (
	itemsShape   = shape{says: "a list, or a template that gives one", scalar: dag.StringParam, items: &anyShape}
	literalItems = freeData(itemsShape, asWritten)
	// The items do not exist yet while their list is worked out.
	itemsForm = scoped(filled(form[dag.Expr]{itemsShape, readItems}),
		func(names *template.Names) { names.Planner, names.Mapped = true, false })
)

func readItems(r *reader, f field) (dag.Expr, bool) {
	name := f.text[:max(0, strings.IndexAny(f.text, ".["))]
	switch {
	case len(f.items) > dag.MaxItems:
		r.errorf(f.node, "for_each lists %d items: use at most %d, by giving each item more of the work", len(f.items), dag.MaxItems)
		return dag.Expr{}, false
	case f.kind == listNode:
		return literalItems.convert(r, f)
	case hasTemplate(f.text):
		return r.once(f.node, "items", func() (dag.Expr, bool) { return r.compileScalar(f.node, template.CompileValue) })
	case name == "tasks" || name == "params" || name == "vars":
		r.errorf(f.node, `for_each takes a template, not a bare expression: write "{{ %.80s }}"`, f.text)
		return dag.Expr{}, false
	default:
		return template.LiteralData([]dag.Value{asWritten(f.node)}), true
	}
}
