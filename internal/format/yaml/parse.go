package yaml

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Parse reads the DAGs of a file. file is its slash-separated path within the DAG folder. defaults holds the defaults
// files from the folder's root downwards, and their errors are reported for every DAG that they apply to.
func Parse(file string, content []byte, defaults []*Defaults) dag.Parsed {
	src := newSource(file, content)
	looksLikeDAG := src.hasKey("tasks") || src.hasKey("schedule")
	r := newReader()
	documents, invalid := load(src)
	definitions := r.readDocuments(documents, defaults)
	if invalid != nil && (looksLikeDAG || len(definitions) > 0) {
		r.errors.add(*invalid)
		if id := dag.DefaultID(file); len(documents) == 0 && !src.hasKey("id") && dag.CheckName(string(id)) == nil {
			definitions = append(definitions, dag.Definition{DAG: newDAG(id), At: src.at(1, 1)})
		}
	}
	return dag.Parsed{Definitions: definitions, Errors: r.errors.report(file), Warnings: r.warnings.report(file)}
}

func (r *reader) readDocuments(documents []*document, defaults []*Defaults) []dag.Definition {
	var definitions []dag.Definition
	lines := map[models.DagID]int{}
	first := true
	for _, doc := range documents {
		if doc.root.get("tasks") == nil && doc.root.get("schedule") == nil {
			if !doc.refused {
				r.warnOfNearMiss(doc.root)
			}
			continue
		}
		r.addLoadErrors(doc)
		id, at := r.readID(doc.root, first)
		first = false
		definition := dag.Definition{DAG: newDAG(id), At: at.at()}
		if r.inspector != nil {
			r.inspector.dag = definition.DAG
		}
		if !doc.refused && !r.stopped() {
			r.readDAG(&definition, doc.root, defaults)
		}
		if line, taken := lines[id]; taken {
			r.errorf(at, "the DAG on line %d has the id %q too: give each DAG its own id", line, id)
		} else if id != "" {
			lines[id] = at.line
			definitions = append(definitions, definition)
		}
	}
	return definitions
}

// readID returns the id of a DAG, or "" if it has none, and the node at which errors about the id are shown.
func (r *reader) readID(root *node, first bool) (models.DagID, *node) {
	if written := root.given("id"); written != nil {
		if id, ok := dagID.read(r, field{written, "id"}); ok {
			return id, written
		}
		return "", written
	}
	if !first {
		if !slices.ContainsFunc(root.entries, func(e entry) bool { return r.dagKeys.translate(e.key.text) == "id" }) {
			r.errorf(root, "only the first DAG of a file is named after the file: give this one an id")
		}
		return "", root
	}
	id := dag.DefaultID(root.source.file)
	if err := dag.CheckName(string(id)); err != nil {
		r.errorf(root, "the file's path cannot be the DAG's id (%v): give the DAG an id", err)
		return "", root
	}
	return id, root
}

// warnOfNearMiss warns if a document was probably meant as a DAG, but its key "tasks" is misspelt or nested too deep.
func (r *reader) warnOfNearMiss(root *node) {
	const ignored = "this is not a DAG, as it has no top-level tasks"
	for _, e := range root.entries {
		_, misspelt := dag.Nearest(clip(strings.TrimSpace(e.key.text)), []string{"tasks"})
		if (misspelt || r.dagKeys.translate(e.key.text) == "tasks") && holdsCommands(e.value) {
			r.warnf(e.key, `%s: rename %q to "tasks"`, ignored, e.key.text)
		} else if nested := e.value.get("tasks"); nested != nil && !isExtension(e.key) && holdsCommands(nested) {
			r.warnf(e.key, "%s: remove %.60q and move its keys to the top level", ignored, e.key.text)
		}
	}
}

func holdsCommands(tasks *node) bool {
	hasRun := func(task *node) bool { return task.get("run") != nil }
	return hasRun(tasks) || slices.ContainsFunc(tasks.items, hasRun) ||
		slices.ContainsFunc(tasks.entries, func(e entry) bool { return hasRun(e.value) })
}
