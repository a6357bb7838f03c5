package yaml

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// operand describes a key of a file operation, whose value is stored under the key's name.
func operand[V any](name, doc string, value form[V]) key[dag.Values] {
	return define(name, doc, value, func(into *dag.Values, v V) {
		if *into == nil {
			*into = dag.Values{}
		}
		(*into)[name] = v
	})
}

var (
	modeLeaf = ifFixed(textLeaf, scalar(shape{expected: "three or four octal digits, such as 755"}, func(text string) (string, bool) {
		return text, (len(text) == 3 || len(text) == 4) && strings.Trim(text, "01234567") == ""
	}))

	fsKeys = newTable("fs", adviseInKind,
		operand("delete", "A file or folder to delete, or a glob.", globLeaf).calledElsewhere("rm", "remove"),
		operand("mkdir", "A folder to create, with its parents.", pathLeaf),
		operand("touch", "A file to create, or to mark as changed. A glob marks its matches.", globLeaf).calledElsewhere("touchz"),
		operand("move", "A file or folder to move.", object("a mapping with from and to", newTable("move", nil,
			operand("from", "What is moved: a path or a glob.", globLeaf).mandatory().calledElsewhere("source", "src"),
			operand("to", "Where it goes.", pathLeaf).mandatory().calledElsewhere("target", "dest"),
		))).calledElsewhere("mv", "rename"),
		operand("chmod", "Permissions to set.", object("a mapping with path and mode", newTable("chmod", nil,
			operand("path", "The file or folder, or a glob.", globLeaf).mandatory(),
			operand("mode", "The permissions, in octal.", modeLeaf).mandatory().calledElsewhere("permissions"),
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

	operationList = globTemplate(nonEmpty(refine(
		listOf(`an operation, as in "mkdir: out", or a list of them`, operations),
		func(_ *reader, _ field, lists [][]dag.Value) []dag.Value { return slices.Concat(lists...) })))

	fsStep = refine(simpleStep(dag.FSStep, "operations", operationList), func(_ *reader, _ field, c dag.Command) dag.Command {
		setInput(c.Step, "globs", template.LiteralData(true))
		return c
	})
)
