package yaml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// keyInfo describes a key of a table, for error messages, the JSON Schema and the merging of defaults.
type keyInfo struct {
	name  string
	doc   string
	shape shape
	// spellings are what Airflow and other tools call the key. They are refused with a message that gives our name.
	spellings []string
	// merge combines the key's value with an inherited value. If it is nil, the inherited value is replaced.
	merge    mergeFunc
	required bool
	// needs holds the traits that a task must have for the key to mean something.
	needs trait
}

// key is a key of a table, whose value is read into a T.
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

// defineWith describes a key that has its own read function, because its meaning depends on the keys above it in its
// table.
func defineWith[T any](name, doc string, s shape, read func(r *reader, into *T, f field)) key[T] {
	return key[T]{keyInfo{name: name, doc: doc, shape: s}, func(r *reader, into *T, f field) bool {
		before := r.errorCount
		_, ok := shaped(s).read(r, f)
		if ok {
			read(r, into, f)
		}
		return ok && r.errorCount == before
	}}
}

func (k key[T]) calledElsewhere(spellings ...string) key[T] {
	k.spellings = spellings
	return k
}

func (k key[T]) merged(merge mergeFunc) key[T] {
	k.merge = merge
	return k
}

func (k key[T]) mandatory() key[T] {
	k.required = true
	return k
}

func (k key[T]) onlyFor(needs trait) key[T] {
	k.needs = needs
	return k
}

// keySet is the keys that one kind of mapping may have.
type keySet struct {
	// owner is what messages call the mapping, as in "a task".
	owner string
	infos []keyInfo
	names []string
	// misplaced advises on an unknown key that may belong elsewhere. It may be nil, or return "".
	misplaced func(r *reader, name string) string
}

// table defines a mapping with fixed keys. They are read in the order of the table.
type table[T any] struct {
	keySet
	keys []key[T]
}

func newTable[T any](owner string, misplaced func(*reader, string) string, keys ...key[T]) *table[T] {
	t := &table[T]{keySet{owner: owner, misplaced: misplaced}, keys}
	for _, k := range keys {
		t.infos = append(t.infos, k.keyInfo)
		t.names = append(t.names, k.name)
	}
	return t
}

// read reads a mapping into a T. It returns the keys that were misspelt or invalid, so that later checks which depend
// on those keys can be skipped.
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
			r.errorf(mapping, "%s has no %q: add it, as %s", t.owner, k.name, k.shape.expected)
			failed = append(failed, k.name)
		}
	}
	return failed
}

func (s *keySet) has(name string) bool { return slices.Contains(s.names, name) }

// exclusive checks that a mapping gives at most one of the keys in names. It returns the first that is given, or "",
// and reports an error for each of the others.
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

// inherit merges the mapping near into the inherited mapping far. A blank key keeps its inherited value; null drops it.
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
	if s.misplaced != nil {
		if advice := s.misplaced(r, name); advice != "" {
			return "", advice
		}
	}
	meant, _ = dag.Nearest(name, s.names)
	return meant, dag.Suggest(name, s.names)
}
