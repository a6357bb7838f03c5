package fromoozie

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
)

// words cuts an element into arguments. A parameter whose default is not one word is written out, and any other
// value stays within its argument.
func (j *job) words(split func(string) ([]string, error), names ...string) (words []convert.Text) {
	// XML cannot hold this character.
	const hole = "\x00"
	var line strings.Builder
	var holes convert.Text
	for _, part := range convert.Join(j.all(j.body, names...), " ") {
		usual, known := j.usual(part)
		if part.Kind == convert.LiteralPart || known && (usual == "" || strings.HasPrefix(usual, "-") || strings.ContainsAny(usual, " \t\n\"'\\")) {
			line.WriteString(usual)
			continue
		}
		if holes = append(holes, part); !known {
			j.notef(convert.Changed, "a value in <%s> is no longer split into arguments", names[0])
		}
		line.WriteString(hole)
	}
	cut, err := split(line.String())
	if err != nil || strings.Count(line.String(), hole) != len(holes) {
		j.refuse("<%s> cannot be split into arguments: check its quotes", names[0])
		return nil
	}
	for _, word := range cut {
		var text convert.Text
		for i, piece := range strings.Split(word, hole) {
			if i > 0 {
				text, holes = append(text, holes[0]), holes[1:]
			}
			text = convert.Concat(text, convert.Literal(piece))
		}
		words = append(words, text)
	}
	return words
}

func atSpaces(text string) ([]string, error) { return strings.Fields(text), nil }
