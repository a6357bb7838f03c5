package fromazkaban

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
)

// A mark is the number of a hole between two of Unicode's noncharacters. Splitting and trimming leave it whole.
const markStart, markEnd = "\uFDD0", "\uFDD1"

var markPattern = regexp.MustCompile(markStart + `(\d+)` + markEnd)

// placeholder is a value that is only known when a job starts.
type placeholder struct {
	kind placeholderKind
	// name is that of the property which it stands for, if any.
	name string
	// source depends on kind.
	source string
	// format is strftime's, for a timeHole.
	format string
	// inner has the marks of the holes that source is made from.
	inner string
	// defaultText is the marked text that the hole gives unless a run or a parent says otherwise, if it hasUsual.
	defaultText string
	hasDefault  bool
	// param is what must be declared for source, if it has a name.
	param convert.Param
	// mayBeUnset says that source gives "" when nothing has defined the property.
	mayBeUnset bool
	// written is the text that a faultyHole stands for.
	written string
	// note is for the report.
	note string
}

type placeholderKind int

const (
	// expressionPlaceholder has an expression for source.
	expressionPlaceholder placeholderKind = iota
	// timePlaceholder has an expression that gives a time.
	timePlaceholder
	// directoryPlaceholder is the working directory.
	directoryPlaceholder
	// constantPlaceholder has text that takes the place of something which Tideway does not have.
	constantPlaceholder
	// untranslatable has why it cannot be translated. That matters only if it is used.
	untranslatable
)

// placeholders are those of one job. Equal holes have one mark.
type placeholders struct {
	list    []placeholder
	numbers map[placeholder]int
}

func (ps *placeholders) mark(p placeholder) string {
	number, known := ps.numbers[p]
	if !known {
		number = len(ps.list)
		ps.list, ps.numbers[p] = append(ps.list, p), number
	}
	return markStart + strconv.Itoa(number) + markEnd
}

func (ps *placeholders) at(mark string) placeholder {
	number, _ := strconv.Atoi(strings.Trim(mark, markStart+markEnd)) // Only mark makes them.
	return ps.list[number]
}

func hasMark(text string) bool { return strings.Contains(text, markStart) }

// usedIn returns the holes that marked texts use, directly or not, each once.
func (ps *placeholders) usedIn(texts ...string) (used []placeholder) {
	marksIn := func(text string) []string { return markPattern.FindAllString(text, -1) }
	marks, _ := convert.Reachable(marksIn(strings.Join(texts, "")), func(mark string) []string { return marksIn(ps.at(mark).inner) })
	for _, mark := range marks {
		used = append(used, ps.at(mark))
	}
	return used
}

// withDefaults returns marked text as it is unless a run or a parent says otherwise.
func (ps *placeholders) withDefaults(text string) string {
	return markPattern.ReplaceAllStringFunc(text, func(mark string) string {
		if p := ps.at(mark); p.hasDefault {
			return ps.withDefaults(p.defaultText)
		}
		return mark
	})
}

// text turns marked text into parts. Fields of one time become one part where a character of glue, or none, joins them.
func (ps *placeholders) text(marked, separators string, part func(placeholder) convert.Text) convert.Text {
	literals, marks := markPattern.Split(marked, -1), markPattern.FindAllString(marked, -1)
	pieces := []convert.Text{convert.Literal(literals[0])}
	for i := 0; i < len(marks); i++ {
		p := ps.at(marks[i])
		for ; p.kind == timePlaceholder && i+1 < len(marks); i++ {
			next, between := ps.at(marks[i+1]), literals[i+1]
			if next.kind != timePlaceholder || next.source != p.source || len(between) > 1 || !strings.Contains(separators, between) {
				break
			}
			p.format += between + next.format
		}
		pieces = append(pieces, part(p), convert.Literal(literals[i+1]))
	}
	return convert.Concat(pieces...)
}

// The characters that may lie between the fields of a date. In a script's own text, a space parts words.
const (
	codeSeparators  = "-/:_.T"
	valueSeparators = codeSeparators + " "
)

// value turns marked text into a value of a DAG file.
func (ps *placeholders) value(marked string) convert.Text {
	return ps.text(marked, valueSeparators, placeholder.text)
}

func (p placeholder) text() convert.Text {
	switch p.kind {
	case timePlaceholder:
		return convert.Expression(formatTime(p.source, p.format))
	case directoryPlaceholder:
		return convert.Variable("PWD")
	case constantPlaceholder:
		return convert.Literal(p.source)
	default:
		return convert.Expression(p.source)
	}
}

// expression returns the expression that gives marked text. There is none for the working directory.
func (ps *placeholders) expression(marked string) (source string, ok bool) {
	text := ps.value(marked)
	source = text.Code(func(source string) string { return "string(" + source + ")" })
	// A value that many others repeat could double the expression at each step.
	return source, !text.Has(convert.VariablePart) && len(source) <= maxExpression
}

// maxExpression leaves room below the limit of templates.
const maxExpression = 8000
