package fromazkaban

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
)

// A mark stands for a placeholder inside a string. It is the placeholder's number between two Unicode noncharacters.
// Splitting and trimming leave a mark whole, so text with marks ("marked text") can pass through package jobplan.
const markStart, markEnd = "\uFDD0", "\uFDD1"

var markPattern = regexp.MustCompile(markStart + `(\d+)` + markEnd)

// placeholder stands for a value that is known only when a job starts.
type placeholder struct {
	kind placeholderKind
	// name is the property that the placeholder stands for, or "".
	name string
	// source is an expression, a fixed text or an error message, depending on kind.
	source string
	// format is the strftime format of a timePlaceholder.
	format string
	// inner holds the marks of the placeholders that source is built from.
	inner string
	// defaultText is the property's value, as marked text, when no run parameter or parent's output overrides it. It is
	// valid only if hasDefault is set.
	defaultText string
	hasDefault  bool
	// param is the DAG parameter that source reads. Its Name is "" if source reads no parameter.
	param convert.Param
	// mayBeUnset is set if source gives "" when nothing has defined the property.
	mayBeUnset bool
	// written is the original $(...) of an untranslatable placeholder.
	written string
	// note is added to the report if the placeholder is used.
	note string
}

type placeholderKind int

const (
	// The source of an expressionPlaceholder is a template expression.
	expressionPlaceholder placeholderKind = iota
	// The source of a timePlaceholder is an expression that gives a time.
	timePlaceholder
	// A directoryPlaceholder stands for the working directory.
	directoryPlaceholder
	// The source of a constantPlaceholder is fixed text that replaces a value which a DAG does not have.
	constantPlaceholder
	// An untranslatable placeholder has the reason in source. The job fails to convert only if it uses the placeholder.
	untranslatable
)

// placeholders numbers the placeholders of one job, so that text can refer to them. Equal placeholders share a number.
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
	number, _ := strconv.Atoi(strings.Trim(mark, markStart+markEnd)) // Every mark comes from the method mark.
	return ps.list[number]
}

func hasMark(text string) bool { return strings.Contains(text, markStart) }

// usedIn returns the placeholders that marked texts use, directly or not, each once.
func (ps *placeholders) usedIn(texts ...string) (used []placeholder) {
	marksIn := func(text string) []string { return markPattern.FindAllString(text, -1) }
	marks, _ := convert.Reachable(marksIn(strings.Join(texts, "")), func(mark string) []string { return marksIn(ps.at(mark).inner) })
	for _, mark := range marks {
		used = append(used, ps.at(mark))
	}
	return used
}

// withDefaults replaces each mark whose placeholder has a default with that default.
func (ps *placeholders) withDefaults(text string) string {
	return markPattern.ReplaceAllStringFunc(text, func(mark string) string {
		if p := ps.at(mark); p.hasDefault {
			return ps.withDefaults(p.defaultText)
		}
		return mark
	})
}

// text turns marked text into a convert.Text, calling part for each placeholder. Fields of the same time are joined
// into one part if they are adjacent, or if one of separators lies between them.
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

// These characters may separate the fields of one date. Shell code does not get the space, which separates its words.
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

// expression translates marked text to one template expression. It fails if the text holds the working directory.
func (ps *placeholders) expression(marked string) (source string, ok bool) {
	text := ps.value(marked)
	source = text.Code(func(source string) string { return "string(" + source + ")" })
	// The length is bounded because a value that other values repeat could double the expression at each step.
	return source, !text.Has(convert.VariablePart) && len(source) <= maxExpression
}

// maxExpression stays below the limit on the length of a template's expression.
const maxExpression = 8000
