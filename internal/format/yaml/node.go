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

// node is a YAML value with its aliases and merge keys resolved. Nodes are shared, so they never
// change, and each knows its file, so values of several files can be mixed.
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
	// size and height measure the value with every alias written out.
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

// without returns a mapping less some of its entries.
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

// derive returns an empty node at the place of n.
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
