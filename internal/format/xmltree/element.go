// Package xmltree reads an XML file into a tree of elements that know their line numbers.
package xmltree

import (
	"iter"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// Element is an XML element without comments and namespace prefixes. It encodes as JSON, without Space and At, so that
// a compiled DAG can hold it. All methods treat a nil Element as empty.
type Element struct {
	// Space is the URI of the namespace.
	Space string `json:"-"`
	Name  string `json:"name"`
	// Attrs leaves out prefixed attributes and namespace declarations.
	Attrs map[string]string `json:"attrs,omitempty"`
	// Text is the character data directly inside the element, trimmed.
	Text     string       `json:"text,omitempty"`
	Children []*Element   `json:"children,omitempty"`
	At       dag.Position `json:"-"`
}

// All returns the children with any of these names.
func (e *Element) All(names ...string) (found []*Element) {
	if e == nil {
		return nil
	}
	for _, child := range e.Children {
		if slices.Contains(names, child.Name) {
			found = append(found, child)
		}
	}
	return found
}

// Child returns the first child with any of these names, or nil.
func (e *Element) Child(names ...string) *Element {
	if found := e.All(names...); len(found) > 0 {
		return found[0]
	}
	return nil
}

// Texts returns the text of each child with any of these names.
func (e *Element) Texts(names ...string) (texts []string) {
	for _, child := range e.All(names...) {
		texts = append(texts, child.Text)
	}
	return texts
}

// TextOf returns the text of the first child with any of these names, or "".
func (e *Element) TextOf(names ...string) string {
	if child := e.Child(names...); child != nil {
		return child.Text
	}
	return ""
}

// Walk yields the element and all its descendants in document order.
func (e *Element) Walk() iter.Seq[*Element] {
	return func(yield func(*Element) bool) { e.walk(yield) }
}

func (e *Element) walk(yield func(*Element) bool) bool {
	return e == nil || yield(e) && !slices.ContainsFunc(e.Children, func(child *Element) bool { return !child.walk(yield) })
}
