package yaml

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// operand describes a key that is copied into an object.
func operand[V any](name, doc string, value form[V]) key[dag.Values] {
	return define(name, doc, value, func(into *dag.Values, v V) {
		if *into == nil {
			*into = dag.Values{}
		}
		(*into)[name] = v
	})
}

// unexpanded refuses a path that counts on a shell to expand its beginning.
func unexpanded[V any](fm form[V]) form[V] {
	return refine(fm, func(r *reader, f field, path V) V {
		if first, _, _ := strings.Cut(f.text, "/"); slices.Contains([]string{"~", "$HOME", "${HOME}", "$PWD", "${PWD}"}, first) {
			r.errorf(f.node, "%s is not expanded here: write the full path, or keep its beginning in {{ vars.NAME }}", first)
		}
		return path
	})
}

var (
	pathDatum = unexpanded(filled(textDatum))
	modeDatum = ifFixed(textDatum, scalar(shape{says: "three or four octal digits, such as 755"}, func(text string) (string, bool) {
		return text, (len(text) == 3 || len(text) == 4) && strings.Trim(text, "01234567") == ""
	}))

	fsKeys = newTable("fs", strayBesideKind,
		operand("delete", "A file or folder to delete.", pathDatum).elsewhere("rm", "remove"),
		operand("mkdir", "A folder to create, with its parents.", pathDatum),
		operand("touch", "A file to create, or to mark as changed.", pathDatum).elsewhere("touchz"),
		operand("move", "A file or folder to move.", object("a mapping with from and to", newTable("move", nil,
			operand("from", "What is moved.", pathDatum).must().elsewhere("source", "src"),
			operand("to", "Where it goes.", pathDatum).must().elsewhere("target", "dest"),
		))).elsewhere("mv", "rename"),
		operand("chmod", "Permissions to set.", object("a mapping with path and mode", newTable("chmod", nil,
			operand("path", "The file or folder.", pathDatum).must(),
			operand("mode", "The permissions, in octal.", modeDatum).must().elsewhere("permissions"),
			operand("recursive", "Whether everything below a folder is changed too.", boolean),
		))),
	)

	// operations splits a mapping into its operations, in the order they were written.
	operations = refine(object(`an operation, as in "mkdir: out"`, fsKeys), func(_ *reader, f field, all dag.Values) (list []dag.Value) {
		for _, e := range f.entries {
			if operands, ok := all[e.key.text]; ok {
				list = append(list, dag.Values{e.key.text: operands})
			}
		}
		return list
	})

	fsStep = simpleStep(dag.FSStep, "operations", dataTemplate(nonEmpty(refine(
		listOf(`an operation, as in "mkdir: out", or a list of them`, operations),
		func(_ *reader, _ field, lists [][]dag.Value) []dag.Value { return slices.Concat(lists...) }))))
)
