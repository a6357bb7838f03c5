package yaml

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// shape describes what a value may look like, for messages and for the JSON Schema. A scalar is accepted if scalar is
// set, a list if items is set, and a mapping if keys or values is set.
type shape struct {
	// expected completes the sentence "KEY must be ...".
	expected string
	// scalar is the JSON type of a scalar. choices lists its values if it is an enumeration.
	scalar  dag.ParamType
	choices []string
	items   *shape
	// A mapping has either fixed keys, or keys of the author's choice whose values have the shape values.
	keys   []keyInfo
	values *shape
	// open is set if the shape accepts any value at all.
	open bool
}

func (s *shape) accepts(n *node) bool {
	switch n.kind {
	case scalarNode:
		return s.open || s.scalar != ""
	case listNode:
		return s.open || s.items != nil
	case mappingNode:
		return s.open || s.keys != nil || s.values != nil
	default:
		return false
	}
}

// field is a YAML value together with the name that error messages use for it.
type field struct {
	*node
	name string
}

// form is a shape together with the function that reads a value of that shape. Forms are built from smaller forms, like
// parser combinators. Reading an invalid value reports its errors and returns false.
type form[V any] struct {
	shape
	// convert is given only the kinds of node that the shape accepts.
	convert func(r *reader, f field) (V, bool)
}

func (fm form[V]) read(r *reader, f field) (value V, ok bool) {
	switch {
	case fm.accepts(f.node):
		return fm.convert(r, f)
	case f.kind != faultyNode:
		r.mismatch(f, fm.expected)
	case f.text != "":
		r.errorf(f.node, "%s", f.text)
	}
	return value, false
}

// shaped returns a form that only checks a node's shape, and passes the node on without converting it.
func shaped(s shape) form[field] {
	return form[field]{s, func(_ *reader, f field) (field, bool) { return f, true }}
}

// refine returns a form that reads a value with fm and then passes it to step. An error from step makes it invalid.
func refine[V, W any](fm form[V], step func(r *reader, f field, value V) W) form[W] {
	return form[W]{fm.shape, func(r *reader, f field) (refined W, ok bool) {
		value, ok := fm.convert(r, f)
		if !ok {
			return refined, false
		}
		before := r.errorCount
		refined = step(r, f, value)
		return refined, r.errorCount == before
	}}
}

// placed is a value with the node that it was read from, for checks that come later.
type placed[V any] struct {
	value V
	node  *node
}

func withPlace[V any](fm form[V]) form[placed[V]] {
	return refine(fm, func(_ *reader, f field, value V) placed[V] { return placed[V]{value, f.node} })
}

// either reads a scalar by one form, and a list or a mapping by another.
func either[V any](expected string, single, compound form[V]) form[V] {
	s := compound.shape
	s.expected, s.scalar = expected, single.scalar
	return form[V]{s, func(r *reader, f field) (V, bool) {
		if f.kind == scalarNode {
			return single.convert(r, f)
		}
		return compound.convert(r, f)
	}}
}

// listOf reads a list, or a single value in place of a list. It leaves out items that are blank or invalid.
func listOf[V any](expected string, item form[V]) form[[]V] {
	s := item.shape
	s.expected, s.items = expected, &item.shape
	return form[[]V]{s, func(r *reader, f field) (values []V, ok bool) {
		ok = true
		for _, n := range f.list() {
			if n.isBlank() || r.stopped() {
				continue
			}
			if value, valid := item.read(r, field{n, f.name}); valid {
				values = append(values, value)
			} else {
				ok = false
			}
		}
		return values, ok
	}}
}

// mapOf reads a mapping whose keys the author chooses. It leaves out entries that are null or invalid.
func mapOf[V any](expected string, validKey func(r *reader, key *node) bool, value form[V]) form[map[string]V] {
	return form[map[string]V]{shape{expected: expected, values: &value.shape}, func(r *reader, f field) (map[string]V, bool) {
		values, ok := make(map[string]V, len(f.entries)), true
		for _, e := range f.entries {
			if removes(e) || r.stopped() {
				continue
			}
			keyOK := validKey(r, e.key)
			if v, valid := value.read(r, field{e.value, clip(e.key.text)}); valid && keyOK {
				values[e.key.text] = v
			} else {
				ok = false
			}
		}
		return values, ok
	}}
}

// keyRule returns a check that refuses an empty key or a banned character in a key. message is a format for the key.
func keyRule(message string, isBanned func(rune) bool) func(*reader, *node) bool {
	return func(r *reader, key *node) bool {
		valid := key.text != "" && !strings.ContainsFunc(key.text, isBanned)
		if !valid {
			r.errorf(key, message, key.text)
		}
		return valid
	}
}

// object returns a form that reads a mapping with the fixed keys of table t into a T.
func object[T any](expected string, t *table[T]) form[T] {
	return form[T]{shape{expected: expected, keys: t.infos}, func(r *reader, f field) (value T, ok bool) {
		failed := t.read(r, &value, f.node)
		return value, len(failed) == 0
	}}
}

// shorthand lets a scalar stand for a mapping that has only the named key.
func shorthand[T any](name string, fm form[T]) form[T] {
	s := fm.shape
	s.scalar = dag.StringParam
	return form[T]{s, func(r *reader, f field) (T, bool) {
		if f.kind == scalarNode {
			key, mapping := f.derive(scalarNode), f.derive(mappingNode)
			key.text = name
			mapping.addEntry(entry{key, f.node})
			f.node = mapping
		}
		return fm.convert(r, f)
	}}
}

// nonEmpty refuses a list without items.
func nonEmpty[V any](fm form[[]V]) form[[]V] {
	return refine(fm, func(r *reader, f field, items []V) []V {
		if len(items) == 0 {
			r.errorf(f.node, "%s is empty: give it a value, or remove it", f.name)
		}
		return items
	})
}
