package yaml

import (
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// reader holds what is known while one file is read.
type reader struct {
	errors, warnings problems
	// faults counts errors, including repeated ones.
	faults int
	// values and comparisons count towards maxValues and maxComparisons.
	values, comparisons int
	// The two tables advise on each other's keys, which they could not do by name.
	dagKeys, taskKeys *keySet
	// scope belongs to the DAG that is being read.
	scope *scope
	// inspector is nil unless the file is read by Inspect.
	inspector *inspector
}

func newReader() *reader {
	return &reader{dagKeys: &dagKeys.keySet, taskKeys: &taskKeys.keySet}
}

func (r *reader) errorf(at *node, format string, args ...any) {
	r.faults++
	r.errors.addf(at.at(), format, args...)
}

func (r *reader) warnf(at *node, format string, args ...any) {
	r.warnings.addf(at.at(), format, args...)
}

// mismatch reports that a value is not what its key takes.
func (r *reader) mismatch(f field, wanted string) {
	fix := ""
	if f.kind == mappingNode && len(f.entries) == 1 && strings.Contains(f.entries[0].key.text, " ") {
		fix = fmt.Sprintf(`: YAML reads ": " as the end of a key, so %s`, quoteIt)
	}
	r.errorf(f.node, "%s must be %s, not %s%s", f.name, wanted, f.describe(), fix)
}

// spend counts values that are about to be read, and reports whether the file may hold so many.
func (r *reader) spend(at *node, values int) bool {
	if r.values <= maxValues && r.values+values > maxValues {
		r.errorf(at, "%s", tooManyValues())
	}
	r.values += values
	return r.values <= maxValues
}

// stopped reports whether reading on could add nothing to the result.
func (r *reader) stopped() bool { return r.errors.full || r.values > maxValues }

// adopt takes over the errors that were found while a document was loaded.
func (r *reader) adopt(doc *document) {
	r.errors.add(doc.errors.sorted()...)
	r.errors.full = r.errors.full || doc.errors.full
}

// validName reports whether a key that the author chose can be an id.
func (r *reader) validName(key *node, what string) bool {
	err := dag.CheckName(key.text)
	switch {
	case err == nil:
	case strings.HasPrefix(key.text, "\u00a0"):
		r.errorf(key, "%s", noBreakSpace)
	default:
		r.errorf(key, "%s %v", what, err)
	}
	return err == nil
}

// only returns the mapping that a defaults or pools file consists of. It returns nil, and says why
// unless the file is empty, when there is none.
func (r *reader) only(file string, content []byte, s shape) *node {
	if len(content) > dag.MaxFileSize {
		r.errors.addf(dag.Position{File: file}, "%s", tooLarge())
		return nil
	}
	documents, invalid := load(newSource(file, content))
	if invalid != nil {
		r.errors.add(*invalid)
	}
	if len(documents) == 0 {
		return nil
	}
	if len(documents) > 1 {
		r.errorf(documents[1].root, "this file holds one document only: remove the --- above")
	}
	doc := documents[0]
	r.adopt(doc)
	if _, ok := shaped(s).read(r, field{doc.root, "the file"}); !ok || doc.refused {
		return nil
	}
	return doc.root
}
