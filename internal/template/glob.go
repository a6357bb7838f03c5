package template

import (
	"errors"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// AsGlobs turns the result of CompileData into an expression whose strings are globs. Wildcards that the author typed
// keep their meaning, and those in values are escaped.
func AsGlobs(data dag.Expr) dag.Expr {
	if data.Language == Data {
		data.Language = globs
	}
	return data
}

var (
	errEmptyInGlob = errors.New("it is empty, so the glob would match too much: give it a value, or write raw() around it if that is meant")
	errEmptyFolder = errors.New("it is empty, so the path would start at the root: give it a value, or write raw() around it if that is meant")
)

func parseGlob(source string) *program {
	if h, ok := soleHole(source); ok {
		return &program{holes: []hole{h}, run: func(e *evaluation) (dag.Value, error) {
			value, err := h.value(e)
			if err != nil || h.mark == markRaw {
				return value, err
			}
			return mapStrings(value, func(path string) (dag.Value, error) { return dag.EscapeGlob(path), nil })
		}}
	}
	holes, faults := findHoles(source)
	return &program{holes: holes, faults: faults, run: func(e *evaluation) (dag.Value, error) { return fillGlob(source, holes, e) }}
}

func fillGlob(source string, holes []hole, e *evaluation) (dag.Value, error) {
	var glob globBuilder
	var empty *hole
	done := 0
	for _, h := range holes {
		value, err := h.text(e)
		if err != nil {
			return nil, err
		}
		glob.addSyntax(source[done:h.start])
		done = h.end
		switch {
		case h.mark == markRaw:
			glob.addSyntax(value)
		case value != "":
			glob.addText(value)
		case h.start == 0 && strings.HasPrefix(source[h.end:], "/"):
			return nil, h.failure(errEmptyFolder)
		default:
			empty = &h
		}
	}
	glob.addSyntax(source[done:])
	if empty != nil && dag.HasWildcard(glob.String()) {
		return nil, empty.failure(errEmptyInGlob)
	}
	return glob.String(), nil
}

// globBuilder counts the open braces and brackets, since more characters are special inside them.
type globBuilder struct {
	strings.Builder
	braces, brackets int
}

func (b *globBuilder) addSyntax(text string) {
	syntax := dag.GlobSyntax(text)
	b.braces += strings.Count(syntax, "{") - strings.Count(syntax, "}")
	b.brackets += strings.Count(syntax, "[") - strings.Count(syntax, "]")
	b.WriteString(text)
	// A backslash at the end would undo the escaping of what follows.
	if strings.HasSuffix(syntax, `\`) {
		b.WriteByte('\\')
	}
}

func (b *globBuilder) addText(text string) {
	text = dag.EscapeGlob(text)
	if b.brackets > 0 {
		text = strings.NewReplacer("-", `\-`, "!", `\!`, "^", `\^`).Replace(text)
	} else if b.braces > 0 {
		text = strings.ReplaceAll(text, ",", `\,`)
	}
	b.WriteString(text)
}
