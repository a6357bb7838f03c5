package yaml

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	libyaml "go.yaml.in/yaml/v4"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// source is the text of one file, with \n at the end of each line.
type source struct {
	file string
	text string
	// size is the length of the file before it was decoded.
	size int
	// lineStarts returns the byte offset at which each line starts, followed by the length of the text.
	lineStarts func() []int
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func newSource(file string, content []byte) *source {
	// Decoding cannot fail: bad UTF-16 is replaced, and bad UTF-8 is left for the YAML library to find.
	decoded, _, _ := transform.Bytes(textunicode.BOMOverride(transform.Nop), content)
	s := &source{file: file, text: lineEnds.Replace(string(decoded)), size: len(content)}
	s.lineStarts = sync.OnceValue(func() []int {
		starts := []int{0}
		for line := range strings.Lines(s.text) {
			starts = append(starts, starts[len(starts)-1]+len(line))
		}
		return starts
	})
	return s
}

// hasKey reports whether any line starts with the key. It works on invalid YAML too.
func (s *source) hasKey(name string) bool {
	return strings.HasPrefix(s.text, name+":") || strings.Contains(s.text, "\n"+name+":")
}

func (s *source) at(line, column int) dag.Position {
	return dag.Position{File: s.file, Line: line, Column: column}
}

// line returns the text of a line, or "" if there is no such line.
func (s *source) line(number int) string {
	starts := s.lineStarts()
	if number < 1 || number >= len(starts) {
		return ""
	}
	return strings.TrimSuffix(s.text[starts[number-1]:starts[number]], "\n")
}

// split returns the parts of a line before and from a column. Columns count characters.
func (s *source) split(line, column int) (before, after string) {
	text := s.line(line)
	for i := range text {
		if column--; column <= 0 {
			return text[:i], text[i:]
		}
	}
	return text, ""
}

// position returns the line and column of a byte offset in the text.
func (s *source) position(offset int) dag.Position {
	offset = min(offset, len(s.text))
	start := strings.LastIndexByte(s.text[:offset], '\n') + 1
	line, _ := slices.BinarySearch(s.lineStarts(), start)
	return s.at(line+1, utf8.RuneCountInString(s.text[start:offset])+1)
}

// within returns the position in the file of a byte of a scalar's value. YAML changes only white space and escapes, so
// the nth visible character of the value is the nth visible character that was typed.
func (n *node) within(offset int) dag.Position {
	skip := 0
	for _, r := range n.text[:max(0, min(offset, len(n.text)))] {
		if !unicode.IsSpace(r) {
			skip++
		}
	}
	if offset >= len(strings.TrimRightFunc(n.text, unicode.IsSpace)) {
		skip--
	}
	for rest := n.typed(); rest != "" && skip >= 0; {
		width, visible := nextCharacter(rest, n.style)
		if visible {
			if skip == 0 {
				return n.source.position(len(n.source.text) - len(rest))
			}
			skip--
		}
		rest = rest[width:]
	}
	return n.at()
}

// typed returns the text of the file from where the content of a scalar begins.
func (n *node) typed() string {
	starts := n.source.lineStarts()
	if n.line < 1 || n.line > len(starts) {
		return ""
	}
	before, _ := n.source.split(n.line, n.column)
	rest := n.source.text[starts[n.line-1]+len(before):]
	for strings.HasPrefix(rest, "&") || strings.HasPrefix(rest, "!") {
		afterProperty := strings.TrimLeftFunc(rest, func(r rune) bool { return !unicode.IsSpace(r) })
		rest = strings.TrimLeftFunc(afterProperty, unicode.IsSpace)
	}
	switch {
	case n.style&(libyaml.LiteralStyle|libyaml.FoldedStyle) != 0:
		_, rest, _ = strings.Cut(rest, "\n")
	case n.style&(libyaml.SingleQuotedStyle|libyaml.DoubleQuotedStyle) != 0 && rest != "":
		rest = rest[1:]
	}
	return rest
}

// nextCharacter returns how many bytes of the file stand for the next character of a scalar, and whether that character
// is visible.
func nextCharacter(typed string, style libyaml.Style) (width int, visible bool) {
	switch {
	case style&libyaml.SingleQuotedStyle != 0 && strings.HasPrefix(typed, "''"):
		return 2, true
	case style&libyaml.DoubleQuotedStyle != 0 && len(typed) > 1 && typed[0] == '\\':
		digits := map[byte]int{'x': 2, 'u': 4, 'U': 8}[typed[1]]
		return min(2+digits, len(typed)), !strings.ContainsRune("ntrvfN_LP \t\n", rune(typed[1]))
	default:
		r, width := utf8.DecodeRuneInString(typed)
		return width, !unicode.IsSpace(r)
	}
}
