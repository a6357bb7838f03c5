package yaml

import (
	"errors"
	"fmt"
	"io"
	"strings"

	libyaml "go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// document is one YAML document. Its errors are reported only if it turns out to be a DAG.
type document struct {
	root   *node
	errors problems
	// refused is set when the document is past a limit, and so has parts missing.
	refused bool
}

// load returns the documents of a file that are not empty, up to the first that is not valid YAML.
func load(src *source) (documents []*document, invalid *dag.Problem) {
	if src.size > dag.MaxFileSize {
		return nil, new(dag.ProblemIn(src.file, fmt.Sprintf(
			"the file is larger than %d MiB: split it, or move long scripts to files of their own", dag.MaxFileSize>>20)))
	}
	parsed, err := parseYAML(src.text)
	b := builder{source: src, anchors: map[*libyaml.Node]*node{}}
	for _, root := range parsed {
		b.document = &document{}
		if b.root = b.build(root); !b.root.isNull() {
			documents = append(documents, b.document)
		}
	}
	if err != nil {
		invalid = new(explainSyntax(src, err))
	}
	return documents, invalid
}

func parseYAML(text string) (roots []*libyaml.Node, err error) {
	// The YAML library panics in states that it considers impossible. Recover, so that no file can crash the scheduler.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	// The library refuses the directive %YAML 1.2, although it can read such a document.
	text = strings.ReplaceAll("\n"+text, "\n%YAML 1.2", "\n%YAML 1.1")[1:]
	loader, err := libyaml.NewLoader(strings.NewReader(text),
		libyaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxNesting))))
	for err == nil {
		var parsed libyaml.Node
		if err = loader.Load(&parsed); err == nil {
			roots = append(roots, parsed.Content...)
		}
	}
	if errors.Is(err, io.EOF) {
		return roots, nil
	}
	return roots, err
}

// builder turns the library's nodes into ours. It visits each node once, however many aliases refer to it.
type builder struct {
	*document
	source *source
	// anchors holds the anchored values that are complete.
	anchors map[*libyaml.Node]*node
	// merged counts the entries that merge keys have copied.
	merged int
}

func (b *builder) build(from *libyaml.Node) *node {
	n := &node{source: b.source, line: from.Line, column: from.Column, size: 1}
	switch from.Kind {
	case libyaml.AliasNode:
		if target, ok := b.anchors[from.Alias]; ok {
			return target
		}
		b.errors.addf(n.at(), "*%s is used inside &%[1]s itself, which would never end: remove it", from.Value)
		return n.derive(faultyNode)
	case libyaml.SequenceNode:
		n.kind = listNode
		for _, item := range from.Content {
			n.addItem(b.build(item))
		}
	case libyaml.MappingNode:
		b.fillMapping(n, from)
	default:
		n.text, n.tag, n.style, n.commented = from.Value, from.Tag, from.Style, from.LineComment != ""
		n.size += len(n.text) / bytesPerValue
	}
	if cause := misreading(from); cause != "" {
		n = n.derive(faultyNode)
		n.text = cause
	}
	switch {
	case n.size > maxValues:
		b.refuse(n, tooManyValues)
	case n.height > maxNesting:
		b.refuse(n, tooDeep)
	}
	if from.Anchor != "" {
		b.anchors[from] = n
	}
	return n
}

// refuse reports the first value that is past a limit. It resets the value's size and height, so that they cannot
// overflow in the values around it.
func (b *builder) refuse(n *node, message string) {
	if !b.refused {
		b.errors.addf(n.at(), "%s", message)
	}
	b.refused = true
	n.size, n.height = 1, 0
}

// misreading returns an error message if YAML accepts a value but surely misreads it, as with an unquoted {{ ds }}.
func misreading(n *libyaml.Node) string {
	switch n.Tag {
	case "!!str", "!!seq", "!!map", "!!timestamp", nullTag, boolTag, intTag, floatTag, mergeTag:
	default:
		return fmt.Sprintf("YAML reads a value that starts with ! as a tag (%.40s): put the whole value in quotes", n.Tag)
	}
	if strings.ContainsRune(n.Value, 0) {
		return `text cannot hold a NUL character: for a backslash and a zero, use single quotes`
	}
	for i := 0; n.Kind == libyaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Style&libyaml.FlowStyle != 0 && n.Content[i].Kind == libyaml.MappingNode {
			return unquotedTemplate
		}
	}
	return ""
}

func (b *builder) fillMapping(n *node, from *libyaml.Node) {
	n.kind = mappingNode
	var written []entry
	taken := make(map[string]*node, len(from.Content)/2)
	for i := 0; i+1 < len(from.Content); i += 2 {
		key, value := b.build(from.Content[i]), b.build(from.Content[i+1])
		switch first := taken[key.text]; {
		case key.kind != scalarNode:
			if misreading(from) == "" {
				b.errors.addf(key.at(), "a key must be a plain name: correct it, or put it in quotes")
			}
		case key.tag == mergeTag:
			written = append(written, entry{key, value})
		case first != nil:
			b.errors.addf(key.at(), "duplicate %.60q, first written on line %d: rename or remove one of them", key.text, first.line)
		default:
			taken[key.text] = key
			written = append(written, entry{key, value})
		}
	}
	for _, e := range written {
		if e.key.tag == mergeTag {
			b.merge(n, e, taken)
		} else {
			n.addEntry(e)
		}
	}
}

// merge handles the merge key << in e: it copies the entries of the merged mappings into n, except for taken keys.
func (b *builder) merge(n *node, e entry, taken map[string]*node) {
	for _, mapping := range e.value.list() {
		if b.merged += 1 + len(mapping.entries); b.merged > maxValues {
			b.refuse(n, tooManyValues)
			return
		}
		reported := mapping.kind == faultyNode && mapping.text == ""
		if mapping.kind != mappingNode && !mapping.isNull() && !reported {
			b.errors.addf(e.key.at(), "<< takes a mapping or a list of them: write <<: *name, where &name marks a mapping")
		}
		for _, inherited := range mapping.entries {
			if taken[inherited.key.text] == nil {
				taken[inherited.key.text] = inherited.key
				n.addEntry(inherited)
			}
		}
	}
}
