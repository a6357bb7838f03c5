package project

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// badBytes stands in for bytes that are not UTF-8. It is a private character that YAML accepts,
// so the library drops it with a comment and hands it back in anything else.
const badBytes = "\U0010FFFD"

// document is a YAML file whose aliases are safe to follow.
type document struct {
	*reader
	file string
	// kind is that of the errors in its shape.
	kind Kind
	// badLines are the lines that hold badBytes, ascending.
	badLines []int
}

// entry is a key of a mapping with its value, which is no alias. For a missing key it is zero.
type entry struct {
	at    dag.Position
	value *yaml.Node
}

func (e entry) isNull() bool {
	return e.value == nil || e.value.Kind == yaml.ScalarNode && e.value.ShortTag() == "!!null"
}

// loadYAML returns the top value of a file, or reports why it has none.
func (r *reader) loadYAML(file File, kind Kind) (d document, top entry, ok bool) {
	d = document{reader: r, file: file.Path, kind: kind}
	text, ok := decode(file, &r.errors)
	if !ok {
		return d, top, false
	}
	text, d.badLines = markBadBytes(text)
	roots, err := parseYAML(text)
	top.at = dag.Position{File: file.Path, Line: 1}
	switch {
	case err != nil:
		d.explainSyntax(text, err)
		return d, top, false
	case len(roots) == 0:
		return d, top, true
	case len(roots) > 1:
		r.errors.addf(kind, d.at(roots[1]), "a second YAML document begins here: remove the --- above it, or move it to a file of its own")
	}
	top.value = roots[0]
	return d, top, d.inspect(top.value, 0, false)
}

func markBadBytes(text string) (marked string, lines []int) {
	if utf8.ValidString(text) {
		return text, nil
	}
	var out strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) {
			lines = append(lines, number)
			// Some pairs of GBK bytes happen to spell a character that YAML forbids or takes for a line end.
			line = strings.Map(func(r rune) rune {
				if r >= 0x80 && r < 0xA0 {
					return []rune(badBytes)[0]
				}
				return r
			}, strings.ToValidUTF8(line, badBytes))
		}
		out.WriteString(line)
	}
	return out.String(), lines
}

// parseYAML returns the documents that are not empty.
func parseYAML(text string) (roots []*yaml.Node, err error) {
	// The library panics on states that it holds to be impossible.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	// The library refuses this directive, though it reads what follows well enough.
	text = strings.Replace("\n"+text, "\n%YAML 1.2", "\n%YAML 1.1", 1)[1:]
	loader, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxYAMLDepth))))
	for err == nil {
		var parsed yaml.Node
		if err = loader.Load(&parsed); err == nil && len(parsed.Content) > 0 && !(entry{value: parsed.Content[0]}).isNull() {
			roots = append(roots, parsed.Content[0])
		}
	}
	if errors.Is(err, io.EOF) {
		return roots, nil
	}
	return nil, err
}

func (d document) explainSyntax(text string, err error) {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		d.errors.addf(d.kind, dag.Position{File: d.file, Line: 1}, "the file is not valid YAML (%v): check its syntax", err)
		return
	}
	mark := cause.Mark
	says := func(words string) bool { return strings.Contains(cause.Message+cause.ContextMsg, words) }
	if (says("quoted scalar") || says("expected ':'")) && cause.ContextMark.Line > 0 && !says("escape") {
		mark = cause.ContextMark
	}
	if cause.Stage == yaml.ReaderStage {
		mark = yaml.Mark{Line: 1 + strings.Count(text[:max(0, min(mark.Index, len(text)))], "\n")}
	}
	at := dag.Position{File: d.file, Line: max(1, mark.Line), Column: mark.Column}
	lines := strings.SplitN(text, "\n", at.Line+1)
	line := lines[min(at.Line, len(lines))-1]
	fix := "line it up with the keys or items beside it, and put a value that holds \": \" or starts with a sign in quotes"
	switch {
	case says("max depth"):
		d.refuseDepth(at)
		return
	case says("a tab character") || strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		fix = "indent with spaces, not tabs"
	case cause.Stage == yaml.ReaderStage:
		fix = "delete the invisible character"
	case says("escape") || says("hexadecimal"):
		fix = `write \\ for a backslash, or use single quotes`
	case says("quoted scalar"):
		fix = "add the closing quote"
	case strings.Contains(line, "\u00a0"):
		fix = "replace the no-break spaces of this line with spaces"
	case at.Line > 1 && at.Line <= len(lines) && strings.Contains(lines[at.Line-2], ":\u00a0"):
		at.Line, at.Column = at.Line-1, 0
		fix = "replace the no-break space after the colon with a space"
	case strings.HasPrefix(line, "```"):
		fix = "delete the lines that start with ```, which belong to the Markdown around an example"
	}
	d.errors.addf(d.kind, at, "this is not valid YAML (%.200s): %s", cause.Message, fix)
}

func (d document) refuseDepth(at dag.Position) {
	d.refuse(at, "values are nested more than %d deep: flatten them, or remove an alias that lies inside its own anchor", maxYAMLDepth)
}

// inspect walks a value as if its aliases were written out, and reports whether it is within the limits.
func (d document) inspect(n *yaml.Node, depth int, aliased bool) bool {
	d.yamlValues += 1 + len(n.Value)/bytesPerValue
	switch {
	case depth > maxYAMLDepth:
		d.refuseDepth(d.at(n))
		return false
	case d.yamlValues > MaxYAMLValues:
		d.refuse(d.at(n), "the YAML files hold more than %d values with their aliases written out: use fewer aliases, or split the project", MaxYAMLValues)
		return false
	case n.Kind == yaml.AliasNode:
		return d.inspect(n.Alias, depth+1, true)
	case aliased:
		// It was checked where its anchor stands.
	case len(d.badLines) > 0 && strings.Contains(n.Value, badBytes):
		i, _ := slices.BinarySearch(d.badLines, n.Line)
		d.errors.addf(InvalidEncoding, dag.Position{File: d.file, Line: d.badLines[min(i, len(d.badLines)-1)]}, notUTF8)
	case strings.HasPrefix(n.Tag, "!") && !strings.HasPrefix(n.Tag, "!!"):
		d.errors.addf(d.kind, d.at(n), "YAML reads a value that starts with ! as a tag: put the whole value in quotes")
	}
	for _, child := range n.Content {
		if !d.inspect(child, depth+1, aliased) {
			return false
		}
	}
	return true
}

func (d document) at(n *yaml.Node) dag.Position {
	return dag.Position{File: d.file, Line: n.Line, Column: n.Column}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

const notUTF8 = "this line is not UTF-8 text: save the file as UTF-8"

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode returns the text of a file without a BOM and with \n for each line end. Bytes that are
// not UTF-8 stay, since only the syntax can tell whether they lie in a comment.
func decode(file File, errs *problems) (text string, ok bool) {
	if !fits(file, errs) {
		return "", false
	}
	// Decoding cannot fail: what it cannot read it replaces or leaves.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file.Content)
	return lineEnds.Replace(string(decoded)), true
}

func fits(file File, errs *problems) bool {
	if len(file.Content) > MaxFileSize {
		errs.addf(TooLarge, dag.Position{File: file.Path}, "the file is larger than %d MiB: split it", MaxFileSize>>20)
	}
	return len(file.Content) <= MaxFileSize
}
