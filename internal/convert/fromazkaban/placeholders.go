package fromazkaban

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
)

// A mark is the number of a hole between two of Unicode's noncharacters. Splitting and trimming leave it whole.
const markStart, markEnd = "\uFDD0", "\uFDD1"

var markPattern = regexp.MustCompile(markStart + `(\d+)` + markEnd)

// hole is a value that is only known when a job starts.
type hole struct {
	kind holeKind
	// name is that of the property which it stands for, if any.
	name string
	// source depends on kind.
	source string
	// format is strftime's, for a timeHole.
	format string
	// inner has the marks of the holes that source is made from.
	inner string
	// usual is the marked text that the hole gives unless a run or a parent says otherwise, if it hasUsual.
	usual    string
	hasUsual bool
	// param is what must be declared for source, if it has a name.
	param convert.Param
	// mayBeUnset says that source gives "" when nothing has defined the property.
	mayBeUnset bool
	// written is the text that a faultyHole stands for.
	written string
	// remark is for the report.
	remark string
}

type holeKind int

const (
	// expressionHole has an expression for source.
	expressionHole holeKind = iota
	// timeHole has an expression that gives a time.
	timeHole
	// directoryHole is the working directory.
	directoryHole
	// constantHole has text that takes the place of something which Tideway does not have.
	constantHole
	// faultyHole has why it cannot be translated. That matters only if it is used.
	faultyHole
)

// holes are those of one job. Equal holes have one mark.
type holes struct {
	list    []hole
	numbers map[hole]int
}

func (hs *holes) mark(h hole) string {
	number, known := hs.numbers[h]
	if !known {
		number = len(hs.list)
		hs.list, hs.numbers[h] = append(hs.list, h), number
	}
	return markStart + strconv.Itoa(number) + markEnd
}

func (hs *holes) at(mark string) hole {
	number, _ := strconv.Atoi(strings.Trim(mark, markStart+markEnd)) // Only mark makes them.
	return hs.list[number]
}

func hasMark(text string) bool { return strings.Contains(text, markStart) }

// in returns the holes that marked texts use, directly or not, each once.
func (hs *holes) in(texts ...string) (used []hole) {
	seen := map[string]bool{}
	for queue := slices.Clone(texts); len(queue) > 0; queue = queue[1:] {
		for _, mark := range markPattern.FindAllString(queue[0], -1) {
			if h := hs.at(mark); !seen[mark] {
				seen[mark], used, queue = true, append(used, h), append(queue, h.inner)
			}
		}
	}
	return used
}

// usually returns marked text as it is unless a run or a parent says otherwise.
func (hs *holes) usually(text string) string {
	return markPattern.ReplaceAllStringFunc(text, func(mark string) string {
		if h := hs.at(mark); h.hasUsual {
			return hs.usually(h.usual)
		}
		return mark
	})
}

// text turns marked text into parts. Fields of one time become one part where a character of glue, or none, joins them.
func (hs *holes) text(marked, glue string, part func(hole) convert.Text) convert.Text {
	literals, marks := markPattern.Split(marked, -1), markPattern.FindAllString(marked, -1)
	pieces := []convert.Text{convert.Literal(literals[0])}
	for i := 0; i < len(marks); i++ {
		h := hs.at(marks[i])
		for ; h.kind == timeHole && i+1 < len(marks); i++ {
			next, between := hs.at(marks[i+1]), literals[i+1]
			if next.kind != timeHole || next.source != h.source || len(between) > 1 || !strings.Contains(glue, between) {
				break
			}
			h.format += between + next.format
		}
		pieces = append(pieces, part(h), convert.Literal(literals[i+1]))
	}
	return convert.Concat(pieces...)
}

// The characters that may lie between the fields of a date. In a script's own text, a space parts words.
const (
	codeGlue  = "-/:_.T"
	valueGlue = codeGlue + " "
)

// value turns marked text into a value of a DAG file.
func (hs *holes) value(marked string) convert.Text { return hs.text(marked, valueGlue, hole.text) }

func (h hole) text() convert.Text {
	switch h.kind {
	case timeHole:
		return convert.Expression(formatTime(h.source, h.format))
	case directoryHole:
		return convert.Variable("PWD")
	case constantHole:
		return convert.Literal(h.source)
	default:
		return convert.Expression(h.source)
	}
}

// expression returns the expression that gives marked text. There is none for the working directory.
func (hs *holes) expression(marked string) (source string, ok bool) {
	text := hs.value(marked)
	source = text.Code(func(source string) string { return "string(" + source + ")" })
	// A value that many others repeat could double the expression at each step.
	return source, !text.Has(convert.VariablePart) && len(source) <= maxExpression
}

// maxExpression leaves room below the limit of templates.
const maxExpression = 8000
