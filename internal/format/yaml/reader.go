package yaml

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// reader holds the state of reading one file: its problems so far, its use of the limits, and the current DAG's scope.
type reader struct {
	errors, warnings problems
	// errorCount counts errors, including repeats. A caller compares it before and after to learn whether a value was
	// valid.
	errorCount int
	// values and comparisons count towards maxValues and maxComparisons.
	values, comparisons int
	// dagKeys and taskKeys point to the package's tables of those names. The advice on an unknown key in either table
	// looks at the other table, which would be an initialization cycle if it used the package variables.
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
	r.errorCount++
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

// countValues counts values that are about to be read, and reports whether the file is still within maxValues.
func (r *reader) countValues(at *node, values int) bool {
	if r.values <= maxValues && r.values+values > maxValues {
		r.errorf(at, "%s", tooManyValues)
	}
	r.values += values
	return r.values <= maxValues
}

// stopped reports whether reading should end early, because the file has too many errors or too many values.
func (r *reader) stopped() bool { return r.errors.full || r.values > maxValues }

// addLoadErrors reports the errors that were found while a document was loaded.
func (r *reader) addLoadErrors(doc *document) {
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

// singleMapping returns the one mapping that a defaults or pools file consists of. If there is none it returns nil, and
// reports an error unless the file is empty.
func (r *reader) singleMapping(file string, content []byte, s shape) *node {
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
	r.addLoadErrors(doc)
	if _, ok := shaped(s).read(r, field{doc.root, "the file"}); !ok || doc.refused {
		return nil
	}
	return doc.root
}

// problems collects errors or warnings without repeats, so a value that many tasks share is reported once.
type problems struct {
	seen map[dag.Problem]bool
	// full is set once a problem was dropped.
	full bool
}

func (p *problems) add(list ...dag.Problem) {
	for _, problem := range list {
		switch {
		case p.seen[problem]:
		case len(p.seen) == maxProblems:
			p.full = true
		case p.seen == nil:
			p.seen = map[dag.Problem]bool{problem: true}
		default:
			p.seen[problem] = true
		}
	}
}

func (p *problems) addf(at dag.Position, format string, args ...any) {
	if !p.full {
		p.add(dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)})
	}
}

// sorted lists the problems by their place.
func (p *problems) sorted() []dag.Problem {
	return slices.SortedFunc(maps.Keys(p.seen), dag.CompareProblems)
}

// report lists the problems found in reading a file, and says so if there are more.
func (p *problems) report(file string) []dag.Problem {
	list := p.sorted()
	if p.full {
		list = append(list, dag.ProblemIn(file, fmt.Sprintf("only %d problems are listed: fix these to see the rest", maxProblems)))
	}
	return list
}
