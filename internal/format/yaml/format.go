// Package yaml turns the text of DAG files into compiled DAGs. It does no file I/O.
//
// A file is loaded into nodes (load.go, node.go, source.go, syntax.go), laid over its defaults (merge.go), and read
// through tables of keys (table.go), which start at dagKeys and taskKeys. Most other files hold the keys of one kind of
// task. Error messages and the JSON Schema come from the same tables, so a new key is one entry in a table and one row in
// docs/dag-files.md.
package yaml

import (
	"bytes"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Format is the dag.FileFormat of Tideway's own DAG files. The zero value has no defaults.
type Format struct {
	// defaults go from the root of the DAG folder to the nearest file.
	defaults []*Defaults
}

func (Format) Name() string { return "yaml" }

func (Format) Defines(path string) bool { return dag.IsYAML(path) }

// Read compiles one DAG file.
func (f Format) Read(files dag.ProjectFiles) dag.Parsed {
	return Parse(files.Files[0].Path, files.Files[0].Content, f.defaults)
}

func (f Format) WithDefaults(file dag.File) (dag.FileFormat, []dag.Problem) {
	defaults, problems := parseDefaults(file.Path, file.Content)
	return Format{defaults: append(slices.Clip(f.defaults), defaults)}, problems
}

func (Format) ReadPools(file dag.File) ([]models.Pool, []dag.Problem) {
	return parsePools(file.Path, file.Content)
}

func (Format) SyntaxErrors(file dag.File) []dag.Problem {
	// A valid DAG at the end makes the text a DAG file, whose syntax Parse checks.
	problems := Parse(file.Path, append(slices.Clip(file.Content), "\n---\nid: probe\ntasks:\n  probe:\n    run: date\n"...), nil).Errors
	lines := bytes.Count(bytes.TrimRight(file.Content, "\n"), []byte("\n")) + 1
	for i := range problems {
		if problems[i].Line > lines {
			problems[i].Line, problems[i].Column = lines, 0
		}
	}
	return problems
}
