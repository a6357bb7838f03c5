package yaml

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/template"
)

var (
	pathLeaf = onePath(textLeaf)
	globLeaf = refine(unexpanded(nonBlank(textLeaf)), func(r *reader, f field, glob dag.Value) dag.Value {
		// Only the syntax of the glob is checked. Other errors in a path show only once its templates are rendered.
		if at, err := filesys.Parse(r.typedText(f)); err == nil {
			if err := (filesys.Pattern{Cluster: at.Cluster, Glob: at.Path}).CheckSyntax(); err != nil {
				r.errorf(f.node, "%v", err)
			}
		}
		return glob
	})

	// shellExpansion matches $NAME, ${...} and $(...). It does not match a name with lower-case letters, as in
	// Outer$Inner.class or data_$folder$.
	shellExpansion = lazy.Regexp(`\$(\{\w[^}]*\}|\(\w[^)]*\)|[A-Z][A-Z0-9_]*\b)`)
)

// globTemplate is dataTemplate for globs. Only typed wildcards match: a * that comes from a template is plain text.
func globTemplate[V any](fm form[V]) form[dag.Expr] {
	return refine(dataTemplate(fm), func(_ *reader, _ field, data dag.Expr) dag.Expr { return template.AsGlobs(data) })
}

// typedText returns the text of a scalar without its templates.
func (r *reader) typedText(f field) string {
	if r.isFixed(f.node) {
		return f.text
	}
	return template.TypedText(f.text)
}

// onePath wraps a form so that it refuses a glob. Use it for a path that a task creates, which must be a single path.
func onePath[V any](fm form[V]) form[V] {
	return refine(unexpanded(nonBlank(fm)), func(r *reader, f field, path V) V {
		if dag.HasWildcard(r.typedText(f)) {
			r.errorf(f.node, `%s is one path, and cannot be a glob: if the wildcard is part of the name, write it as in {{ "*" }}`, f.name)
		}
		return path
	})
}

// unexpanded wraps a form so that it refuses a path with ~ or $NAME, since no shell will expand the path.
func unexpanded[V any](fm form[V]) form[V] {
	return refine(fm, func(r *reader, f field, path V) V {
		if first, _, _ := strings.Cut(f.text, "/"); slices.Contains([]string{"~", "$HOME", "${HOME}", "$PWD", "${PWD}"}, first) {
			r.errorf(f.node, "%s is not expanded here: write the full path, or keep its beginning in {{ vars.NAME }}", first)
		} else if expansion := shellExpansion().FindString(r.typedText(f)); expansion != "" {
			r.errorf(f.node, `%s is not expanded here: use a template such as {{ vars.NAME }}, or write {{ "$" }} for a dollar sign`, expansion)
		}
		return path
	})
}
