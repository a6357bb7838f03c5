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

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/java"
)

// badBytes replaces bytes that are not UTF-8 before parsing. It is a private-use character that YAML accepts, so it
// vanishes in a comment and can be found and reported in any value.
const badBytes = "\U0010FFFD"

// yamlFile is a YAML file that has passed checkLimits, so its aliases are safe to follow.
type yamlFile struct {
	*reader
	file string
	// kind is the Kind of the errors about the file's structure.
	kind Kind
	// badLines are the lines that hold badBytes, ascending.
	badLines []int
}

// yamlValue is a value, with any alias followed, and the position of its key. It is zero for a missing key.
type yamlValue struct {
	at   dag.Position
	node *yaml.Node
}

func (v yamlValue) isNull() bool {
	return v.node == nil || v.node.Kind == yaml.ScalarNode && v.node.ShortTag() == "!!null"
}

// loadYAML returns the top value of a file, or reports why it has none.
func (r *reader) loadYAML(file dag.File, kind Kind) (y yamlFile, top yamlValue, ok bool) {
	y = yamlFile{reader: r, file: file.Path, kind: kind}
	if !r.checkSize(file) {
		return y, top, false
	}
	text, badLines := markBadBytes(java.DecodeText(file.Content))
	y.badLines = badLines
	roots, err := parseYAML(text)
	top.at = dag.Position{File: file.Path, Line: 1}
	switch {
	case err != nil:
		y.explainSyntax(text, err)
		return y, top, false
	case len(roots) == 0:
		return y, top, true
	case len(roots) > 1:
		r.errors.addf(kind, y.at(roots[1]), "a second YAML document begins here: remove the --- above it, or move it to a file of its own")
	}
	top.node = roots[0]
	return y, top, y.checkLimits(top.node, 0, false)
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
	// The YAML library panics in states that it considers impossible, so turn a panic into an error.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	// The library refuses the directive %YAML 1.2, although it can read such a document.
	text = strings.Replace("\n"+text, "\n%YAML 1.2", "\n%YAML 1.1", 1)[1:]
	loader, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxYAMLDepth))))
	for err == nil {
		var parsed yaml.Node
		if err = loader.Load(&parsed); err == nil && len(parsed.Content) > 0 && !(yamlValue{node: parsed.Content[0]}).isNull() {
			roots = append(roots, parsed.Content[0])
		}
	}
	if errors.Is(err, io.EOF) {
		return roots, nil
	}
	return nil, err
}

func (y yamlFile) explainSyntax(text string, err error) {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		y.errors.addf(y.kind, dag.Position{File: y.file, Line: 1}, "the file is not valid YAML (%v): check its syntax", err)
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
	at := dag.Position{File: y.file, Line: max(1, mark.Line), Column: mark.Column}
	lines := strings.SplitN(text, "\n", at.Line+1)
	line := lines[min(at.Line, len(lines))-1]
	fix := "line it up with the keys or items beside it, and put a value that holds \": \" or starts with a sign in quotes"
	switch {
	case says("max depth"):
		y.exceedDepth(at)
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
	y.errors.addf(y.kind, at, "this is not valid YAML (%.200s): %s", cause.Message, fix)
}

func (y yamlFile) exceedDepth(at dag.Position) {
	y.exceedLimit(at, "values are nested more than %d deep: flatten them, or remove an alias that lies inside its own anchor", maxYAMLDepth)
}

// checkLimits walks a value as if its aliases were written out, and reports whether it is within the limits. It also
// reports invalid bytes and tags.
func (y yamlFile) checkLimits(n *yaml.Node, depth int, aliased bool) bool {
	y.yamlValues += 1 + len(n.Value)/bytesPerValue
	switch {
	case depth > maxYAMLDepth:
		y.exceedDepth(y.at(n))
		return false
	case y.yamlValues > MaxYAMLValues:
		y.exceedLimit(y.at(n), "the YAML files hold more than %d values with their aliases written out: use fewer aliases, or split the project", MaxYAMLValues)
		return false
	case n.Kind == yaml.AliasNode:
		return y.checkLimits(n.Alias, depth+1, true)
	case aliased:
		// The bytes and tags of an aliased value were already checked where its anchor is defined.
	case len(y.badLines) > 0 && strings.Contains(n.Value, badBytes):
		i, _ := slices.BinarySearch(y.badLines, n.Line)
		y.errors.addf(InvalidEncoding, dag.Position{File: y.file, Line: y.badLines[min(i, len(y.badLines)-1)]}, "this line is not UTF-8 text: save the file as UTF-8")
	case strings.HasPrefix(n.Tag, "!") && !strings.HasPrefix(n.Tag, "!!"):
		y.errors.addf(y.kind, y.at(n), "YAML reads a value that starts with ! as a tag: put the whole value in quotes")
	}
	for _, child := range n.Content {
		if !y.checkLimits(child, depth+1, aliased) {
			return false
		}
	}
	return true
}

func (y yamlFile) at(n *yaml.Node) dag.Position {
	return dag.Position{File: y.file, Line: n.Line, Column: n.Column}
}

func followAlias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
