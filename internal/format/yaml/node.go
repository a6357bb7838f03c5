package yaml

import (
	"fmt"
	"slices"

	libyaml "go.yaml.in/yaml/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

type nodeKind uint8

const (
	scalarNode nodeKind = iota
	listNode
	mappingNode
	// A faultyNode cannot be read. Its text says why, or is empty if that was reported already.
	faultyNode
)

// The tags that YAML gives to what is typed without quotes.
const (
	nullTag  = "!!null"
	boolTag  = "!!bool"
	intTag   = "!!int"
	floatTag = "!!float"
	mergeTag = "!!merge"
)

// node is a YAML value with its aliases and merge keys resolved. Nodes are shared, so they never change once they are
// built. Each knows its file, so a DAG can mix values from several files.
type node struct {
	kind nodeKind
	// text is a scalar as it was typed, whatever its tag.
	text    string
	tag     string
	style   libyaml.Style
	items   []*node
	entries []entry

	source       *source
	line, column int
	// commented is set when a comment follows on the same line.
	commented bool
	// size counts the values in the node, and height its levels of nesting, as if every alias were written out.
	size, height int
}

// entry is a key of a mapping, which is a scalar, and its value.
type entry struct{ key, value *node }

func (n *node) at() dag.Position { return n.source.at(n.line, n.column) }

func (n *node) isNull() bool { return n.kind == scalarNode && n.tag == nullTag }

// isBlank reports whether nothing at all was typed, as after `tags:`.
func (n *node) isBlank() bool { return n.isNull() && n.text == "" }

// isPlain reports whether n is a scalar without quotes, a tag or a block.
func (n *node) isPlain() bool { return n.kind == scalarNode && n.style == 0 }

// get returns the value of a key, or nil.
func (n *node) get(name string) *node {
	for _, e := range n.entries {
		if e.key.text == name {
			return e.value
		}
	}
	return nil
}

// given returns the value of a key, or nil if it is absent or null.
func (n *node) given(name string) *node {
	if value := n.get(name); value != nil && !value.isNull() {
		return value
	}
	return nil
}

// key returns the node of a key that the mapping has.
func (n *node) key(name string) *node {
	return n.entries[slices.IndexFunc(n.entries, func(e entry) bool { return e.key.text == name })].key
}

// without returns a copy of a mapping that lacks some entries.
func (n *node) without(drop func(e entry) bool) *node {
	if !slices.ContainsFunc(n.entries, drop) {
		return n
	}
	rest := n.derive(mappingNode)
	for _, e := range n.entries {
		if !drop(e) {
			rest.addEntry(e)
		}
	}
	return rest
}

// list returns the items of a list, or n as the only item.
func (n *node) list() []*node {
	if n.kind == listNode {
		return n.items
	}
	return []*node{n}
}

// derive returns a new, empty node with the file position of n.
func (n *node) derive(kind nodeKind) *node {
	return &node{kind: kind, source: n.source, line: n.line, column: n.column, size: 1}
}

func (n *node) addItem(item *node) {
	n.items = append(n.items, item)
	n.size += item.size
	n.height = max(n.height, item.height+1)
}

func (n *node) addEntry(e entry) {
	n.entries = append(n.entries, e)
	n.size += e.key.size + e.value.size
	n.height = max(n.height, e.value.height+1)
}

// describe names the value in a message.
func (n *node) describe() string {
	switch {
	case n.kind == listNode:
		return "a list"
	case n.kind == mappingNode:
		return "a mapping"
	case n.isBlank():
		return "empty"
	default:
		return fmt.Sprintf("%.60q", n.text)
	}
}

// mergeFunc combines an inherited value (far) with a value that is written nearer to the DAG or the task.
type mergeFunc func(far, near *node) *node

func concatLists(far, near *node) *node {
	sum := near.derive(listNode)
	for _, item := range slices.Concat(far.list(), near.list()) {
		sum.addItem(item)
	}
	return sum
}

// mergeByKey joins two mappings, and takes the nearer value of a key that both have.
func mergeByKey(far, near *node) *node {
	return mergeMappings(far, near, func(_ string, _, near *node) *node { return near })
}

func mergeMappings(far, near *node, both func(name string, far, near *node) *node) *node {
	if far.kind != mappingNode || near.kind != mappingNode || len(far.entries) == 0 {
		return near
	}
	nearer := make(map[string]entry, len(near.entries))
	for _, e := range near.entries {
		nearer[e.key.text] = e
	}
	merged := near.derive(mappingNode)
	for _, e := range far.entries {
		if own, ok := nearer[e.key.text]; ok {
			delete(nearer, e.key.text)
			e = entry{own.key, both(e.key.text, e.value, own.value)}
		}
		merged.addEntry(e)
	}
	for _, e := range near.entries {
		if _, ok := nearer[e.key.text]; ok {
			merged.addEntry(e)
		}
	}
	return merged
}
