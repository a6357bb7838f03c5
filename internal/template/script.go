package template

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// A value is never pasted into a script. A prelude assigns it to a variable, and the hole becomes a reference to that
// variable, quoted as its place needs. So the shell cannot run a value even if the place was misjudged.
const (
	variablePrefix  = "_tideway_"
	newlineVariable = variablePrefix + "nl"
)

// CompileScript compiles a script with {{ }}. shell is the command that runs the script, or empty for bash or sh.
func CompileScript(source string, shell []string, names Names) (dag.Expr, []Fault) {
	if len(shell) == 0 || slices.ContainsFunc(shell, func(word string) bool { return isShell(path.Base(word)) }) {
		return compile(Script, source, names)
	}
	compiled, faults := compile(Text, source, names)
	if compiled.Language == "" {
		return compiled, faults
	}
	for _, h := range programOf(compiled).holes {
		if h.fault == nil && h.mark != markRaw && !h.constant {
			faults = append(faults, faultAt(h.start, "%s cannot be kept as data in a script for %s: "+
				"set it under env and read that variable, or write raw(...) to paste it as code", h.quote(), strings.Join(shell, " ")))
		}
	}
	return compiled, firstFaults(faults)
}

func isShell(program string) bool {
	return slices.Contains([]string{"bash", "sh", "dash", "ash", "ksh", "mksh", "zsh"}, program)
}

func parseScript(source string) *program {
	holes, faults := findHoles(source)
	if faults != nil {
		return &program{faults: faults}
	}
	if len(holes) == 0 {
		return programOf(dag.Literal(source))
	}
	s, faults := layOut(source, holes)
	p := &program{holes: s.holes(), run: s.render}
	p.faults = slices.Concat(faults, misplacedIdents(p.holes))
	if slices.ContainsFunc(p.holes, func(h hole) bool { return h.mark == markRaw }) {
		p.run = s.renderWithRaw
	}
	return p
}

// script is a parsed shell script. It records how the shell quotes each {{ }} that is not in a comment.
type script struct {
	source string
	placed []placedHole
	// edits are in order, and overlap neither each other nor a hole.
	edits []edit
}

// placedHole is a hole with its place. If a $ or a \ before it would change the meaning of the variable reference, its
// start is moved back to include that character.
type placedHole struct {
	hole
	place place
	// prefix is the $ or \ that takePrefix took from before the hole, if it must be put in front of the value.
	prefix string
}

// edit replaces part of the script's own text.
type edit struct {
	start, end int
	text       string
}

func (s *script) holes() []hole {
	holes := make([]hole, len(s.placed))
	for i, h := range s.placed {
		holes[i] = h.hole
	}
	return holes
}

// renderWithRaw pastes the raw values first, since they may change the quoting of the other holes.
func (s *script) renderWithRaw(e *evaluation) (dag.Value, error) {
	var pasted strings.Builder
	var holes []hole
	done := 0
	for _, h := range s.holes() {
		// Move the start back to the {{, undoing takePrefix, since layOut runs again on the pasted script.
		h.start += strings.Index(s.source[h.start:], "{{")
		pasted.WriteString(s.source[done:h.start])
		done = h.end
		text := s.source[h.start:h.end]
		if h.mark == markRaw {
			var err error
			if text, err = scriptText(h, e); err != nil {
				return nil, err
			}
		} else {
			holes = append(holes, hole{expression: h.expression, start: pasted.Len(), end: pasted.Len() + len(text)})
		}
		pasted.WriteString(text)
	}
	pasted.WriteString(s.source[done:])
	if len(holes) == 0 {
		return pasted.String(), nil
	}
	final, faults := layOut(pasted.String(), holes)
	if fault, failed := firstError(faults); failed {
		return nil, fmt.Errorf("with its raw() values in place: %s", fault.Message)
	}
	return final.render(e)
}

func (s *script) render(e *evaluation) (dag.Value, error) {
	var body strings.Builder
	var values []string
	variables := map[string]string{}
	done, edits := 0, s.edits
	copyTo := func(end int) {
		for ; len(edits) > 0 && edits[0].start < end; edits = edits[1:] {
			body.WriteString(s.source[done:edits[0].start])
			body.WriteString(edits[0].text)
			done = edits[0].end
		}
		body.WriteString(s.source[done:end])
	}
	for _, h := range s.placed {
		value, err := h.evaluate(e)
		if err != nil {
			return nil, err
		}
		copyTo(h.start)
		done = h.end
		if h.place.number == inBraceRange {
			body.WriteString(value) // Braces are expanded before variables.
			continue
		}
		if h.place.number != anyText && value[0] == '-' && strings.HasSuffix(s.source[:h.start], "-") {
			value = "(" + value + ")" // Else the two signs are a decrement.
		}
		if variables[value] == "" {
			values = append(values, value)
			variables[value] = variablePrefix + strconv.Itoa(len(values))
		}
		body.WriteString(h.place.reference(variables[value]))
	}
	copyTo(len(s.source))
	// An exported function runs in another shell, which must get the variables too.
	return prelude(values, strings.Contains(s.source, "export -f")) + body.String(), nil
}

func (s placedHole) evaluate(e *evaluation) (string, error) {
	text, err := scriptText(s.hole, e)
	if err != nil || s.place.number == anyText {
		return s.prefix + text, err
	}
	number, ok := wholeNumber(text)
	if !ok {
		return "", s.failure(fmt.Errorf("the shell computes with this value, so it must be a whole number, not %s", dag.Describe(text)))
	}
	return strconv.Itoa(number), nil
}

func scriptText(h hole, e *evaluation) (string, error) {
	text, err := h.text(e)
	if err == nil && strings.Contains(text, "\x00") {
		err = h.failure(errors.New("the value holds a NUL byte, which a shell cannot carry: pass it with file()"))
	}
	return text, err
}

// prelude returns shell code that assigns each value to a variable. It has no newline, to keep the line numbers.
func prelude(values []string, export bool) string {
	var text strings.Builder
	if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, "\n") }) {
		fmt.Fprintf(&text, `%s=$(printf '\n.'); %[1]s=${%[1]s%%.}; `, newlineVariable)
	}
	for i, value := range values {
		if export {
			text.WriteString("export ")
		}
		value = strings.ReplaceAll(value, "'", `'\''`)
		value = strings.ReplaceAll(value, "\n", `'"$`+newlineVariable+`"'`)
		fmt.Fprintf(&text, "%s%d='%s'; ", variablePrefix, i+1, value)
	}
	return text.String()
}
