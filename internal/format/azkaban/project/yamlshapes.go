package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// is reports whether e has the shape. A value of another shape is an error, unless it is null.
func (d document) is(e entry, shape yaml.Kind, what, fix string) bool {
	if e.isNull() {
		return false
	}
	if e.value.Kind != shape {
		names := map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "a mapping"}
		d.errors.addf(d.kind, e.at, "%.250s is %s, not %s: %s", what, names[e.value.Kind], names[shape], fix)
	}
	return e.value.Kind == shape
}

// text returns a scalar as it was typed, so that 010 and 1.10 stay what they are. Null is empty.
func (d document) text(e entry, what string) Property {
	if !d.is(e, yaml.ScalarNode, what, "put it in quotes if it is meant as text") {
		return Property{At: e.at}
	}
	return Property{Value: e.value.Value, At: e.at}
}

// word is text without blanks round it.
func (d document) word(e entry, what string) string { return strings.TrimSpace(d.text(e, what).Value) }

func (d document) list(e entry, what string) []entry {
	if !d.is(e, yaml.SequenceNode, what, `start each item on a line of its own with "- "`) {
		return nil
	}
	items := make([]entry, len(e.value.Content))
	for i, item := range e.value.Content {
		items[i] = entry{at: d.at(item), value: resolve(item)}
	}
	return items
}

// mapping returns the entries, with those that << merges in. It is nil if e is no mapping.
func (d document) mapping(e entry, what string) map[string]entry {
	if !d.is(e, yaml.MappingNode, what, `write lines of "key: value", with a space after the colon`) {
		return nil
	}
	entries := make(map[string]entry, len(e.value.Content)/2)
	var merged []entry
	for pair := range slices.Chunk(e.value.Content, 2) {
		key := entry{at: d.at(pair[0]), value: resolve(pair[0])}
		value := entry{at: key.at, value: resolve(pair[1])}
		name := d.text(key, "this key").Value
		switch first, repeated := entries[name]; {
		case name == "<<" && value.value.Kind == yaml.SequenceNode:
			merged = append(merged, d.list(value, name)...)
		case name == "<<":
			merged = append(merged, value)
		default:
			if repeated {
				d.warnings.addf(Ignored, first.at, "%.250q is given again on line %d, which replaces this one: delete one of them", name, key.at.Line)
			}
			entries[name] = value
		}
	}
	for _, source := range merged {
		for name, value := range d.mapping(source, "what << merges") {
			if _, own := entries[name]; !own {
				entries[name] = value
			}
		}
	}
	return entries
}

// fields is mapping for a value that may have only the given keys.
func (d document) fields(e entry, what string, keys ...string) map[string]entry {
	entries := d.mapping(e, what)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if slices.Contains(keys, key) {
			continue
		}
		fix := dag.Suggest(fmt.Sprintf("%.60s", key), keys)
		if _, near := dag.Nearest(fmt.Sprintf("%.60s", key), keys); !near && slices.Contains(keys, "config") {
			fix = "move it below config, or " + fix
		}
		d.errors.addf(d.kind, entries[key].at, "%s has no key %.250q: %s", what, key, fix)
	}
	return entries
}

// properties reads a flat mapping of texts.
func (d document) properties(e entry, what string) Properties {
	entries := d.mapping(e, what)
	properties := make(Properties, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		properties[key] = d.text(entries[key], key)
	}
	return properties
}
