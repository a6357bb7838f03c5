package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// hasShape reports whether v is of the given kind: scalar, list or mapping. It adds an error for a non-null mismatch.
func (y yamlFile) hasShape(v yamlValue, shape yaml.Kind, what, fix string) bool {
	if v.isNull() {
		return false
	}
	if v.node.Kind != shape {
		names := map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "a mapping"}
		y.errors.addf(y.kind, v.at, "%.250s is %s, not %s: %s", what, names[v.node.Kind], names[shape], fix)
	}
	return v.node.Kind == shape
}

// text returns a scalar as it was typed, so that 010 and 1.10 stay what they are. Null is empty.
func (y yamlFile) text(v yamlValue, what string) Property {
	if !y.hasShape(v, yaml.ScalarNode, what, "put it in quotes if it is meant as text") {
		return Property{At: v.at}
	}
	return Property{Value: v.node.Value, At: v.at}
}

func (y yamlFile) trimmedText(v yamlValue, what string) string {
	return strings.TrimSpace(y.text(v, what).Value)
}

func (y yamlFile) list(v yamlValue, what string) []yamlValue {
	if !y.hasShape(v, yaml.SequenceNode, what, `start each item on a line of its own with "- "`) {
		return nil
	}
	items := make([]yamlValue, len(v.node.Content))
	for i, item := range v.node.Content {
		items[i] = yamlValue{at: y.at(item), node: followAlias(item)}
	}
	return items
}

// mapping returns the entries of a mapping, including those that << merges in. It returns nil for any other shape.
func (y yamlFile) mapping(v yamlValue, what string) map[string]yamlValue {
	if !y.hasShape(v, yaml.MappingNode, what, `write lines of "key: value", with a space after the colon`) {
		return nil
	}
	entries := make(map[string]yamlValue, len(v.node.Content)/2)
	var merged []yamlValue
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := yamlValue{at: y.at(pair[0]), node: followAlias(pair[0])}
		value := yamlValue{at: key.at, node: followAlias(pair[1])}
		name := y.text(key, "this key").Value
		switch first, repeated := entries[name]; {
		case name == "<<" && value.node.Kind == yaml.SequenceNode:
			merged = append(merged, y.list(value, name)...)
		case name == "<<":
			merged = append(merged, value)
		default:
			if repeated {
				y.warnings.addf(Ignored, first.at, "%.250q is given again on line %d, which replaces this one: delete one of them", name, key.at.Line)
			}
			entries[name] = value
		}
	}
	for _, source := range merged {
		for name, value := range y.mapping(source, "what << merges") {
			if _, own := entries[name]; !own {
				entries[name] = value
			}
		}
	}
	return entries
}

// fields is like mapping, but reports an error for each key that is not among keys.
func (y yamlFile) fields(v yamlValue, what string, keys ...string) map[string]yamlValue {
	entries := y.mapping(v, what)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if slices.Contains(keys, key) {
			continue
		}
		fix := dag.Suggest(fmt.Sprintf("%.60s", key), keys)
		if _, near := dag.Nearest(fmt.Sprintf("%.60s", key), keys); !near && slices.Contains(keys, "config") {
			fix = "move it below config, or " + fix
		}
		y.errors.addf(y.kind, entries[key].at, "%s has no key %.250q: %s", what, key, fix)
	}
	return entries
}

// properties reads a flat mapping of texts.
func (y yamlFile) properties(v yamlValue, what string) Properties {
	entries := y.mapping(v, what)
	properties := make(Properties, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		properties[key] = y.text(entries[key], key)
	}
	return properties
}
