package yaml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// keyInfo describes a key, for messages and for whatever documents the format.
type keyInfo struct {
	name  string
	doc   string
	shape shape
	// spellings are what Airflow and other tools call the key. They are refused, with a pointer to name.
	spellings []string
	// merge combines the value with an inherited one. Without it, the nearer value replaces the other.
	merge    mergeFunc
	required bool
	// needs is what a task must be for the key to mean something.
	needs trait
}

// key is a key that sets something in a T.
type key[T any] struct {
	keyInfo
	read func(r *reader, into *T, f field) bool
}

// define describes a key. set is called if the key has a valid value.
func define[T, V any](name, doc string, value form[V], set func(into *T, value V)) key[T] {
	return key[T]{keyInfo{name: name, doc: doc, shape: value.shape}, func(r *reader, into *T, f field) bool {
		v, ok := value.read(r, f)
		if ok {
			set(into, v)
		}
		return ok
	}}
}

// compile describes a key whose meaning depends on the keys above it in its table.
func compile[T any](name, doc string, s shape, read func(r *reader, into *T, f field)) key[T] {
	return key[T]{keyInfo{name: name, doc: doc, shape: s}, func(r *reader, into *T, f field) bool {
		before := r.faults
		_, ok := shaped(s).read(r, f)
		if ok {
			read(r, into, f)
		}
		return ok && r.faults == before
	}}
}

func (k key[T]) elsewhere(spellings ...string) key[T] {
	k.spellings = spellings
	return k
}

func (k key[T]) merged(merge mergeFunc) key[T] {
	k.merge = merge
	return k
}

func (k key[T]) must() key[T] {
	k.required = true
	return k
}

func (k key[T]) onlyFor(needs trait) key[T] {
	k.needs = needs
	return k
}

// keySet is the keys that one kind of mapping may have.
type keySet struct {
	// owner names such a mapping, as in "a task".
	owner string
	infos []keyInfo
	names []string
	// stray advises on a key that has no likely meaning here. It may be nil, or return "".
	stray func(r *reader, name string) string
}

// table defines a mapping with fixed keys. They are read in the order of the table.
type table[T any] struct {
	keySet
	keys []key[T]
}

func newTable[T any](owner string, stray func(*reader, string) string, keys ...key[T]) *table[T] {
	t := &table[T]{keySet{owner: owner, stray: stray}, keys}
	for _, k := range keys {
		t.infos = append(t.infos, k.keyInfo)
		t.names = append(t.names, k.name)
	}
	return t
}

// read sets what a mapping says. It returns the keys that were misspelt or could not be read, so that
// checks which need them can stay silent.
func (t *table[T]) read(r *reader, into *T, mapping *node) (failed []string) {
	values := make([]*node, len(t.keys))
	for _, e := range mapping.entries {
		if i := slices.Index(t.names, e.key.text); i >= 0 {
			values[i] = e.value
		} else if !r.stopped() {
			failed = append(failed, t.refuse(r, e.key))
		}
	}
	for i, value := range values {
		switch k := &t.keys[i]; {
		case value != nil && !value.isNull():
			if !k.read(r, into, field{value, k.name}) {
				failed = append(failed, k.name)
			}
		case k.required && !slices.Contains(failed, k.name):
			r.errorf(mapping, "%s has no %q: add it, as %s", t.owner, k.name, k.shape.says)
			failed = append(failed, k.name)
		}
	}
	return failed
}

func (s *keySet) has(name string) bool { return slices.Contains(s.names, name) }

// exclusive returns the first of some keys that a mapping gives, or "", and refuses the others.
func (r *reader) exclusive(mapping *node, names []string, fix string) (first string) {
	for _, e := range mapping.entries {
		switch {
		case e.value.isNull() || !slices.Contains(names, e.key.text):
		case first == "":
			first = e.key.text
		default:
			r.errorf(e.key, "%q and %q cannot stand together: %s", first, e.key.text, fix)
		}
	}
	return first
}

// inherit lays a mapping over an inherited one. A blank key keeps the inherited value; null drops it.
func (s *keySet) inherit(far, near *node) *node {
	return mergeMappings(far, near, func(name string, far, near *node) *node {
		i := slices.Index(s.names, name)
		switch {
		case near.isBlank():
			return far
		case i < 0 || s.infos[i].merge == nil || far.isNull() || near.isNull():
			return near
		default:
			return s.infos[i].merge(far, near)
		}
	})
}

// translate returns our name for a key as another tool spells it, or "".
func (s *keySet) translate(name string) string {
	for _, info := range s.infos {
		if slices.Contains(info.spellings, strings.ToLower(name)) {
			return info.name
		}
	}
	return ""
}

// refuse reports an unknown key, and returns the key that was probably meant, or "".
func (s *keySet) refuse(r *reader, key *node) (meant string) {
	if strings.HasPrefix(key.text, "\u00a0") {
		r.errorf(key, "%s", noBreakSpace)
		return ""
	}
	meant, advice := s.advise(r, clip(key.text))
	r.errorf(key, "unknown key %.60q in %s: %s", key.text, s.owner, advice)
	return meant
}

func (s *keySet) advise(r *reader, name string) (meant, advice string) {
	if ours := s.translate(name); ours != "" {
		return ours, fmt.Sprintf("Tideway calls it %q", ours)
	}
	if before, _, found := strings.Cut(name, ":"); found && s.has(before) {
		return before, "put a space after the colon"
	}
	if s.stray != nil {
		if advice := s.stray(r, name); advice != "" {
			return "", advice
		}
	}
	meant, _ = dag.Nearest(name, s.names)
	return meant, dag.Suggest(name, s.names)
}
