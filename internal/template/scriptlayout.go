package template

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxScript bounds a script with templates.
const maxScript = 256 << 10

// filler stands for a hole while the script is parsed. It is no part of a name or an operator.
const filler = "\x01"

// layout finds the place of each hole of a script.
type layout struct {
	// masked is the source with filler for each byte of a hole, so that offsets agree.
	masked  string
	slots   []slot
	edits   []edit
	faults  []Fault
	readers codeReaders
	// carriers maps a shell variable to a hole that was assigned to it.
	carriers map[string]hole
}

func layOut(source string, holes []hole) (*script, []Fault) {
	if len(source) > maxScript {
		return &script{}, []Fault{faultAt(0, "a script with templates may have %d KiB: "+
			"move it to a file, and pass the values as arguments", maxScript>>10)}
	}
	l := layout{readers: codeReaders{}, carriers: map[string]hole{}}
	masked := []byte(source)
	for _, h := range holes {
		mask := filler
		if h.mark == markRaw {
			mask = "x" // It may be a name.
		}
		copy(masked[h.start:], strings.Repeat(mask, h.end-h.start))
		l.slots = append(l.slots, slot{hole: h, place: place{quoting: forbidden}})
	}
	l.masked = string(masked)
	file, err := parseShell(l.masked)
	if err == nil {
		err = l.walk(file)
	}
	if err != nil {
		return &script{slots: l.slots}, []Fault{shellFault(err, len(source))}
	}

	s := &script{source: source, edits: l.edits}
	slices.SortFunc(s.edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	done := 0
	for _, slot := range l.slots {
		if l.settle(&slot, source[done:slot.start], source[slot.end:]) {
			s.slots = append(s.slots, slot)
		} else if strings.Contains(source[slot.start:slot.end], "\n") {
			l.faults = append(l.faults, faultAt(slot.start, "this {{ }} begins in a comment and ends outside it: put # before each of its lines"))
		}
		done = slot.end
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
			l.warnOfCarrier(word.Value, node, here)
		}
		slots := l.slotsIn(node)
		for i := range slots {
			slots[i].place = here.inside(node)
			if here.assigned != "" && here.number == anyText && slots[i].isData() {
				l.carriers[here.assigned] = slots[i].hole
			}
		}
	case *syntax.ParamExp:
		if n.Param != nil && !n.Length && (here.number == computed || (here.reader != "" && here.reader != asCommand)) {
			l.warnOfCarrier(n.Param.Value, node, here)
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

// visitComments makes up for syntax.Walk, which visits only the first comment after a node.
func (l *layout) visitComments(comments []syntax.Comment) {
	for i := range comments {
		l.visit(&comments[i], place{})
	}
}

func (l *layout) slotsIn(node syntax.Node) []slot {
	from := func(position syntax.Pos) int {
		return sort.Search(len(l.slots), func(i int) bool { return l.slots[i].start >= int(position.Offset()) })
	}
	first := from(node.Pos())
	return l.slots[first:max(first, from(node.End()))]
}

// isData reports whether someone other than the author may choose the text of the hole.
func (h hole) isData() bool { return h.fault == nil && h.mark != markRaw && !h.inert }

func (l *layout) warn(offset int, format string, args ...any) {
	fault := faultAt(offset, format, args...)
	fault.Warning = true
	l.faults = append(l.faults, fault)
}

func (l *layout) warnOfCarrier(variable string, at syntax.Node, here place) {
	h, ok := l.carriers[variable]
	if !ok || here.quoting == forbidden {
		return
	}
	delete(l.carriers, variable)
	if offset := int(at.Pos().Offset()); here.number == computed {
		l.warn(offset, "$%s holds %s, and bash can run commands in text that it computes with: put int() around the value", variable, h.quote())
	} else {
		l.warn(offset, "$%s holds %s, which %s reads as code: %s", variable, h.quote(), here.reader, codeFix(here.reader))
	}
}

// unquoteDocument turns <<'END' into a here-document that expands our variables and nothing else.
func (l *layout) unquoteDocument(n *syntax.Redirect, here place) {
	slots := l.slotsIn(n.Hdoc)
	first := slices.IndexFunc(slots, func(s slot) bool { return s.mark != markRaw })
	if first < 0 {
		return
	}
	if here.inBackticks {
		l.faults = append(l.faults, faultAt(slots[first].start, "a value cannot be placed in a quoted here-document within backticks: write $( ) for them"))
		return
	}
	// The author's delimiter may be one that needs its quotes. Ours begins as few lines do, since dash
	// garbles a letter outside ASCII that follows the first characters of a delimiter.
	delimiter := "_TIDEWAY_END"
	for strings.Contains(l.masked, delimiter) {
		delimiter += delimiter
	}
	// The node reaches to the end of the closing line.
	start, end := int(n.Hdoc.Pos().Offset()), min(len(l.masked), int(n.Hdoc.End().Offset()))
	closing := strings.LastIndexByte(l.masked[:end], '\n') + 1
	l.edits = append(l.edits, edit{int(n.Word.Pos().Offset()), int(n.Word.End().Offset()), delimiter}, edit{closing, end, delimiter})
	for i := start; i < closing; i++ {
		if c := l.masked[i]; c == '\\' || c == '$' || c == '`' {
			l.edits = append(l.edits, edit{i, i + 1, `\` + string(c)})
		}
	}
}

// settle completes a slot from the text around it, and reports its faults. It returns false in a comment.
func (l *layout) settle(s *slot, before, after string) bool {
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
		l.absorb(s, before)
	}
	return true
}

// absorb moves a \ or a $ from before the slot into its value.
func (l *layout) absorb(s *slot, before string) {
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
