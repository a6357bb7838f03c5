package template

import (
	"cmp"
	"errors"
	"io"
	"runtime"
	"slices"
	"sort"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxScript bounds the bytes of a script with templates.
const maxScript = 256 << 10

// filler stands for a hole while the script is parsed. The shell reads it as neither a name nor an operator.
const filler = "\x01"

// layout walks a script's syntax tree to find out how the shell would quote and read each {{ }}.
type layout struct {
	// masked is the source with filler for each byte of a hole, so that offsets in both are the same.
	masked  string
	placed  []placedHole
	edits   []edit
	faults  []Fault
	readers codeReaders
	// dataVariables maps each shell variable to the hole whose data was assigned to it.
	dataVariables map[string]hole
}

func layOut(source string, holes []hole) (*script, []Fault) {
	if len(source) > maxScript {
		return &script{}, []Fault{faultAt(0, "a script with templates may have %d KiB: "+
			"move it to a file, and pass the values as arguments", maxScript>>10)}
	}
	l := layout{readers: codeReaders{}, dataVariables: map[string]hole{}}
	masked := []byte(source)
	for _, h := range holes {
		mask := filler
		if h.mark == markRaw {
			mask = "x" // raw() may give the name of a variable or a function, so it must parse as one.
		}
		copy(masked[h.start:], strings.Repeat(mask, h.end-h.start))
		l.placed = append(l.placed, placedHole{hole: h, place: place{quoting: forbidden}})
	}
	l.masked = string(masked)
	file, err := parseShell(l.masked)
	if err == nil {
		err = l.walk(file)
	}
	if err != nil {
		return &script{placed: l.placed}, []Fault{shellFault(err, len(source))}
	}

	s := &script{source: source, edits: l.edits}
	slices.SortFunc(s.edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	done := 0
	for _, h := range l.placed {
		if l.finishHole(&h, source[done:h.start], source[h.end:]) {
			s.placed = append(s.placed, h)
		} else if strings.Contains(source[h.start:h.end], "\n") {
			l.faults = append(l.faults, faultAt(h.start, "this {{ }} begins in a comment and ends outside it: put # before each of its lines"))
		}
		done = h.end
	}
	return s, l.faults
}

func (l *layout) walk(file *syntax.File) (err error) {
	type level struct {
		node  syntax.Node
		place place
	}
	stack := []level{{}}
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			stack = stack[:len(stack)-1]
			return true
		}
		if len(stack) > maxShellDepth {
			err = errTooDeep
			return false
		}
		parent := stack[len(stack)-1]
		here := parent.place.enter(parent.node, node)
		here.reader = cmp.Or(l.readers[node], here.reader)
		l.readers.visit(node)
		l.visit(node, here)
		stack = append(stack, level{node, here})
		return true
	})
	return err
}

func (l *layout) visit(node syntax.Node, here place) {
	switch n := node.(type) {
	case *syntax.Lit, *syntax.SglQuoted, *syntax.Comment:
		if word, ok := n.(*syntax.Lit); ok && here.number == computed && here.assigned == "" {
			l.warnOfDataVariable(word.Value, node, here)
		}
		placed := l.holesIn(node)
		for i := range placed {
			placed[i].place = here.inside(node)
			if here.assigned != "" && here.number == anyText && placed[i].isData() {
				l.dataVariables[here.assigned] = placed[i].hole
			}
		}
	case *syntax.ParamExp:
		if n.Param != nil && !n.Length && (here.number == computed || (here.reader != "" && here.reader != asCommand)) {
			l.warnOfDataVariable(n.Param.Value, node, here)
		}
	case *syntax.Redirect:
		if n.Hdoc != nil && hasQuotedDelimiter(n) {
			l.unquoteDocument(n, here)
		}
	case *syntax.Stmt:
		l.visitComments(n.Comments)
	case *syntax.CaseItem:
		l.visitComments(n.Comments)
	case *syntax.ArrayElem:
		l.visitComments(n.Comments)
	}
}

// visitComments visits all of the comments, since syntax.Walk visits only the first comment after a node.
func (l *layout) visitComments(comments []syntax.Comment) {
	for i := range comments {
		l.visit(&comments[i], place{})
	}
}

func (l *layout) holesIn(node syntax.Node) []placedHole {
	from := func(position syntax.Pos) int {
		return sort.Search(len(l.placed), func(i int) bool { return l.placed[i].start >= int(position.Offset()) })
	}
	first := from(node.Pos())
	return l.placed[first:max(first, from(node.End()))]
}

// isData reports whether someone other than the author may choose the text of the hole.
func (h hole) isData() bool { return h.fault == nil && h.mark != markRaw && !h.inert }

func (l *layout) warn(offset int, format string, args ...any) {
	l.faults = append(l.faults, warningAt(offset, format, args...))
}

func (l *layout) warnOfDataVariable(variable string, at syntax.Node, here place) {
	h, ok := l.dataVariables[variable]
	if !ok || here.quoting == forbidden {
		return
	}
	delete(l.dataVariables, variable)
	if offset := int(at.Pos().Offset()); here.number == computed {
		l.warn(offset, "$%s holds %s, and bash can run commands in text that it computes with: put int() around the value", variable, h.quote())
	} else {
		l.warn(offset, "$%s holds %s, which %s reads as code: %s", variable, h.quote(), here.reader, codeFix(here.reader))
	}
}

// unquoteDocument turns <<'END' into a here-document that expands the prelude's variables and nothing else.
func (l *layout) unquoteDocument(n *syntax.Redirect, here place) {
	placed := l.holesIn(n.Hdoc)
	first := slices.IndexFunc(placed, func(s placedHole) bool { return s.mark != markRaw })
	if first < 0 {
		return
	}
	if here.inBackticks {
		l.faults = append(l.faults, faultAt(placed[first].start, "a value cannot be placed in a quoted here-document within backticks: write $( ) for them"))
		return
	}
	// The author's delimiter may not work without its quotes, so it is replaced. The new one begins with an unusual
	// character, since dash garbles a non-ASCII letter in a line that begins like the delimiter.
	delimiter := "_TIDEWAY_END"
	for strings.Contains(l.masked, delimiter) {
		delimiter += delimiter
	}
	// n.Hdoc includes the line with the closing delimiter, so the start of that line is searched for.
	start, end := int(n.Hdoc.Pos().Offset()), min(len(l.masked), int(n.Hdoc.End().Offset()))
	closing := strings.LastIndexByte(l.masked[:end], '\n') + 1
	l.edits = append(l.edits, edit{int(n.Word.Pos().Offset()), int(n.Word.End().Offset()), delimiter}, edit{closing, end, delimiter})
	for i := start; i < closing; i++ {
		if c := l.masked[i]; c == '\\' || c == '$' || c == '`' {
			l.edits = append(l.edits, edit{i, i + 1, `\` + string(c)})
		}
	}
}

// finishHole completes a hole's place from the text around it, and reports its faults. It returns false if the hole is
// in a comment.
func (l *layout) finishHole(s *placedHole, before, after string) bool {
	switch {
	case s.place.quoting == comment:
		return false
	case s.fault != nil || s.mark == markRaw:
		return true
	case s.place.quoting == forbidden:
		l.faults = append(l.faults, faultAt(s.start, "the shell expands nothing where %s stands: write the name out, or use raw(...)", s.quote()))
	case s.place.quoting == unquoted && isBraceRange(before, after):
		s.place.number = inBraceRange
	case s.place.number != anyText || !s.isData():
	case s.place.reader == asCommand:
		l.warn(s.start, "%s is run as the name of a program, without arguments: for a command line from a trusted source, write raw(...)", s.quote())
	case s.place.reader != "":
		l.warn(s.start, "%s is read as code by %s: %s", s.quote(), s.place.reader, codeFix(s.place.reader))
	}
	if s.place.quoting != singleQuoted && s.place.quoting != quotedDocument {
		l.takePrefix(s, before)
	}
	return true
}

// takePrefix moves a \ or a $ that stands before the hole into the hole's value.
func (l *layout) takePrefix(s *placedHole, before string) {
	dollars := trailing(before, "$")
	backslashes := trailing(before[:len(before)-dollars], `\`)
	switch {
	case backslashes > 0 && s.place.inBackticks:
		l.faults = append(l.faults, faultAt(s.start, `within backticks, a value cannot follow a \: write $( ) for them`))
	case dollars == 0 && backslashes%2 == 1:
		s.start--
		if s.place.quoting != unquoted {
			s.prefix = `\`
		}
	case dollars > 0 && (dollars-backslashes%2)%2 == 1 && s.place.quoting != dollarQuoted:
		s.start--
		s.prefix = "$"
	}
}

func trailing(text, character string) int { return len(text) - len(strings.TrimRight(text, character)) }

// isBraceRange reports whether a hole is a bound in {1..N}.
func isBraceRange(before, after string) bool {
	if strings.HasSuffix(before, "{") {
		return strings.HasPrefix(after, "..")
	}
	head := strings.TrimRight(before, "0123456789-.")
	return strings.HasSuffix(before, "..") && (head == "" || strings.HasSuffix(head, "{")) &&
		strings.HasPrefix(strings.TrimLeft(after, "0123456789-."), "}")
}

// maxShellDepth bounds the depth of the parser's recursion, and of the tree that it builds.
const maxShellDepth = 10_000

var errTooDeep = errors.New("it is nested too deeply")

func parseShell(source string) (*syntax.File, error) {
	return syntax.NewParser(syntax.KeepComments(true)).Parse(depthGuard{strings.NewReader(source)}, "")
}

// depthGuard stops the shell parser, which has no limit of its own, before a stack overflow ends the process. The
// parser calls Read for each kilobyte from within its recursion, so Read can measure the depth.
type depthGuard struct{ source io.Reader }

func (g depthGuard) Read(buffer []byte) (int, error) {
	if runtime.Callers(maxShellDepth, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return g.source.Read(buffer)
}

func shellFault(err error, size int) Fault {
	offset, cause := 0, err.Error()
	if failure, ok := errors.AsType[syntax.ParseError](err); ok {
		offset, cause = int(failure.Pos.Offset()), failure.Text
	} else if failure, ok := errors.AsType[syntax.LangError](err); ok {
		offset, cause = int(failure.Pos.Offset()), failure.Feature+" is not bash"
	}
	return faultAt(min(offset, size), "the script cannot be read, so its values cannot be kept as data: %s: "+
		"correct it, or pass the values under env", oneLine(strings.ReplaceAll(cause, filler, "")))
}
