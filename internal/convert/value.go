package convert

import (
	"slices"

	"go.yaml.in/yaml/v4"
)

// Value is a YAML value under the key of a task's kind: a Text, a Verbatim, a List or Fields.
type Value interface {
	// node returns nil for an empty value.
	node() *yaml.Node
}

// Verbatim is a value that is not a template: an id, a condition, or a word such as true.
type Verbatim string

// List is a YAML sequence. Unlike Fields, it keeps empty values.
type List []Value

// Fields is a YAML mapping that keeps its order. A key whose value is empty is left out.
type Fields []Field

type Field struct {
	Key   string
	Value Value
}

func (f Fields) With(key string, value Value) Fields { return append(f, Field{key, value}) }

func ListOf(texts []Text) (list List) {
	for _, item := range texts {
		list = append(list, item)
	}
	return list
}

func (t Text) node() *yaml.Node { return optional(t.Template()) }

func (v Verbatim) node() *yaml.Node {
	if v == "true" {
		return flag(true)
	}
	return optional(v)
}

// node puts a short list of plain items on one line.
func (l List) node() *yaml.Node {
	const width = 90
	if len(l) == 0 {
		return nil
	}
	node, length := &yaml.Node{Kind: yaml.SequenceNode}, 0
	for _, item := range l {
		child := item.node()
		if child == nil {
			child = text("")
		}
		node.Content, length = append(node.Content, child), length+len(child.Value)+2
	}
	if length <= width && !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return child.Kind != yaml.ScalarNode }) {
		node.Style = yaml.FlowStyle
	}
	return node
}

func (f Fields) node() *yaml.Node {
	m := newMapping()
	for _, field := range f {
		m.set(field.Key, field.Value.node())
	}
	return m.nilIfEmpty()
}
