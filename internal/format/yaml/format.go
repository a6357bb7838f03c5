// Package yaml turns the text of DAG files into compiled DAGs. It does no file I/O.
//
// A file is loaded into nodes (node*.go), laid over its defaults, and read through tables of keys (table.go). Each key
// has a form, which checks and converts its value (form*.go). The tables start at dagKeys (dag*.go) and taskKeys
// (task*.go), and each kind of task has its own (kind_*.go). Error messages and the JSON Schema come from the same
// tables, so a new key is one entry in a table and one row in docs/dag-files.md. The checks across tasks are in
// check_*.go.
package yaml

import (
	"bytes"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Format is the dag.FileFormat of Tideway's own DAG files. The zero value has no defaults.
type Format struct {
	// defaults holds the defaults files that apply, from the root of the DAG folder down to the DAG's own folder.
	defaults []*Defaults
}

func (Format) Name() string { return "yaml" }

func (Format) Defines(path string) bool { return dag.IsYAML(path) }

func (f Format) Read(files dag.FileSet) dag.Parsed {
	return Parse(files.Files[0].Path, files.Files[0].Content, f.defaults)
}

func (f Format) WithDefaults(file dag.File) (dag.FileFormat, []dag.Problem) {
	defaults, problems := parseDefaults(file.Path, file.Content)
	return Format{defaults: append(slices.Clip(f.defaults), defaults)}, problems
}

func (Format) SyntaxErrors(file dag.File) []dag.Problem {
	// Parse ignores syntax errors in a file that does not look like a DAG file, so append a valid DAG to the text.
	problems := Parse(file.Path, append(slices.Clip(file.Content), "\n---\nid: probe\ntasks:\n  probe:\n    run: date\n"...), nil).Errors
	lines := bytes.Count(bytes.TrimRight(file.Content, "\n"), []byte("\n")) + 1
	for i := range problems {
		if problems[i].Line > lines {
			problems[i].Line, problems[i].Column = lines, 0
		}
	}
	return problems
}

// Defaults is a parsed defaults file. It never changes, so goroutines may share it.
type Defaults struct {
	// root is nil for a file that is empty or cannot be read.
	root   *node
	errors []dag.Problem
}

// parseDefaults reads a defaults file. The result is never nil, and can be given to Parse even if there
// are errors. What depends on a DAG, such as the names in a template, is checked by Parse.
func parseDefaults(file string, content []byte) (*Defaults, []dag.Problem) {
	r := newReader()
	root := r.singleMapping(file, content, shape{expected: "a mapping of DAG keys", keys: dagKeys.infos})
	if root != nil {
		if id := root.given("id"); id != nil {
			r.errorf(id, "DAGs cannot share an id: move it to the DAG's own file")
		}
		if root.given("tasks") != nil {
			r.errorf(root.key("tasks"), `DAGs cannot share tasks: move them to the DAG's own file, or put shared task keys under "defaults"`)
		}
		root = root.without(func(e entry) bool { return e.key.text == "id" || e.key.text == "tasks" || isExtension(e.key) })
		r.scope = &scope{unchecked: true}
		dagKeys.read(r, newDagDraft(&dag.Definition{DAG: newDAG("")}), root)
	}
	return &Defaults{root: root, errors: r.errors.sorted()}, r.errors.report(file)
}

func (Format) ReadPools(file dag.File) ([]models.Pool, []dag.Problem) {
	r := newReader()
	slots := integer(models.UnlimitedSlots, maxCount)
	root := r.singleMapping(file.Path, file.Content, shape{expected: `a mapping of pool names to slots, as in "warehouse: 4"`, values: &slots.shape})
	if root == nil {
		return nil, r.errors.report(file.Path)
	}
	var pools []models.Pool
	for _, e := range root.entries {
		if !r.validName(e.key, "the pool name") {
			continue
		}
		if e.value.kind == mappingNode {
			r.errorf(e.key, `%q holds a mapping: write each pool at the top level with its slots, as in "warehouse: 4"`, e.key.text)
		} else if count, ok := slots.read(r, field{e.value, "the slots of " + e.key.text}); ok {
			pools = append(pools, models.Pool{Name: models.PoolName(e.key.text), Slots: count, FromFile: true})
		}
	}
	return pools, r.errors.report(file.Path)
}
