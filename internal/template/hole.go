package template

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/sqllex"
)

const maxHoles = 10_000

// hole is a {{ }} in a source. Braces with no valid expression between them are a hole too, whose expression has a
// fault. The fault is reported unless the hole stands in a comment.
type hole struct {
	*expression
	start, end int
	// sourceAt is where the expression begins.
	sourceAt int
}

// jinjaTagLength returns the length of the {% %} that text begins with, or 0. The {%s} of printf is no tag.
func jinjaTagLength(text string) int {
	const longest = 500
	line, _, _ := strings.Cut(text[:min(len(text), longest)], "\n")
	tag, _, closed := strings.Cut(line[len("{%"):], "%}")
	words := strings.TrimLeft(tag, "-+ \t")
	keyword := strings.TrimPrefix(words[:sqllex.WordLength(words)], "end")
	if !closed || !slices.Contains([]string{"if", "elif", "else", "for", "set", "raw", "macro", "include", "with", "block"}, keyword) {
		return 0
	}
	return len("{%") + len(tag) + len("%}")
}

func mayHaveHoles(source string) bool {
	return strings.Contains(source, "{{") || strings.Contains(source, "{%")
}

func tooManyHoles(offset int) Fault {
	return faultAt(offset, "there are more than %d templates in one value: split it, or set template: false", maxHoles)
}

// findHoles returns the holes of source or, if there are too many, a fault in their place.
func findHoles(source string) (holes []hole, faults []Fault) {
	for i := 0; i < len(source); i++ {
		h, ok := holeAt(source, i)
		if !ok {
			continue
		}
		if len(holes) == maxHoles {
			return nil, []Fault{tooManyHoles(i)}
		}
		holes = append(holes, h)
		i = h.end - 1
	}
	return holes, nil
}

// FillHoles returns source with what fill gives in the place of each {{ }}.
func FillHoles(source string, fill func(hole string) string) string {
	holes, _ := findHoles(source) // Compiling reports the fault.
	var text strings.Builder
	done := 0
	for _, h := range holes {
		text.WriteString(source[done:h.start] + fill(source[h.start:h.end]))
		done = h.end
	}
	return text.String() + source[done:]
}

// TypedText returns source with an underscore in the place of each {{ }}.
func TypedText(source string) string { return FillHoles(source, func(string) string { return "_" }) }

// soleHole reports whether source is exactly one {{ }}, apart from white space, and returns that hole.
func soleHole(source string) (hole, bool) {
	start := len(source) - len(strings.TrimLeftFunc(source, unicode.IsSpace))
	h, ok := holeAt(source, start)
	return h, ok && strings.TrimSpace(source[h.end:]) == ""
}

// holeAt returns the hole that begins at start.
func holeAt(source string, start int) (hole, bool) {
	rest := source[start:]
	if strings.HasPrefix(rest, "{%") {
		length := jinjaTagLength(rest)
		return brokenHole(start, length, jinjaTagHint), length > 0
	}
	if !strings.HasPrefix(rest, "{{") {
		return hole{}, false
	}
	h := brokenHole(start, len("{{"), "this {{ is never closed: end it with }} and close its quotes; "+literalBracesHint)
	if length, ok := expressionLength(rest[2:]); ok {
		inner := rest[2 : 2+length]
		h.sourceAt = start + 2 + len(inner) - len(strings.TrimLeftFunc(inner, unicode.IsSpace))
		h.expression = expressionOf(strings.TrimSpace(inner))
		// A faulty hole that spans lines is cut down to its {{. Its }} may belong to a later, valid hole.
		if h.fault == nil || !strings.Contains(inner, "\n") {
			h.end = start + length + 4
		}
	}
	// In {{{ x }}} the first brace is text.
	return h, h.fault == nil || !strings.HasPrefix(rest, "{{{")
}

func brokenHole(start, length int, message string) hole {
	return hole{expression: &expression{fault: &Fault{Message: message}}, start: start, end: start + length, sourceAt: start}
}

// expressionLength returns the offset of the }} that is outside the strings and braces of the expression.
func expressionLength(text string) (int, bool) {
	if strings.HasPrefix(text, "{{") {
		return 0, false
	}
	text = text[:min(len(text), maxExpression+len("}}"))]
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"', '\'', '`':
			i = stringEnd(text, i)
		case '{':
			depth++
		case '}':
			if depth == 0 && strings.HasPrefix(text[i:], "}}") {
				return i, true
			}
			depth = max(0, depth-1)
		}
	}
	return 0, false
}

// stringEnd returns the offset of the quote that closes the one at start, or else the length of text.
func stringEnd(text string, start int) int {
	quote := text[start]
	for i := start + 1; i < len(text); i++ {
		switch {
		case text[i] == quote:
			return i
		case quote == '`':
		case text[i] == '\\':
			i++
		case text[i] == '\n':
			return len(text)
		}
	}
	return len(text)
}

// misplacedIdents reports each use of ident(), for the languages other than SQL.
func misplacedIdents(holes []hole) (faults []Fault) {
	for _, h := range holes {
		if h.mark == markIdent {
			faults = append(faults, faultAt(h.sourceAt, "ident() quotes a name in SQL, and this is not SQL: leave it out"))
		}
	}
	return faults
}
