package yaml

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	libyaml "go.yaml.in/yaml/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

const (
	quoteIt          = "put the whole value in quotes, or on the lines below a |"
	unquotedTemplate = `YAML reads a value that starts with {{ as a mapping: put it in quotes, as in "{{ ds }}" (an if takes no braces)`
	noBreakSpace     = "this line is indented with no-break spaces, as text copied from a web page can be: replace them with spaces"
)

// syntaxError is the library's error, with the text around it.
type syntaxError struct {
	*libyaml.LoadError
	source *source
	// before and after are the parts of the line at which the library stopped.
	before, after string
}

// explainSyntax turns the YAML library's error into a message that tells a DAG's author what is wrong and how to fix
// it.
func explainSyntax(src *source, err error) dag.Problem {
	cause, ok := errors.AsType[*libyaml.LoadError](err)
	if !ok {
		return dag.Problem{Position: src.at(0, 0), Message: fmt.Sprintf("the file is not valid YAML (%v): check its syntax", err)}
	}
	e := syntaxError{LoadError: cause, source: src}
	e.before, e.after = src.split(cause.Mark.Line, cause.Mark.Column)
	for _, explain := range []func() *dag.Problem{e.characters, e.quotes, e.firstCharacter, e.brackets, e.colons, e.layout} {
		if problem := explain(); problem != nil {
			return *problem
		}
	}
	return *e.problem(e.Mark, "this is not valid YAML (%s): if it is meant as text, %s", e.Message, quoteIt)
}

func (e syntaxError) problem(at libyaml.Mark, format string, args ...any) *dag.Problem {
	return &dag.Problem{Position: e.source.at(at.Line, at.Column), Message: fmt.Sprintf(format, args...)}
}

func (e syntaxError) mentions(words string) bool {
	return strings.Contains(e.Message, words) || strings.Contains(e.ContextMsg, words)
}

func (e syntaxError) startsLine() bool { return strings.TrimSpace(e.before) == "" }

func (e syntaxError) characters() *dag.Problem {
	line := e.before + e.after
	switch {
	case e.Stage == libyaml.ReaderStage:
		message := "this is not UTF-8 text: save the file as UTF-8"
		if e.mentions("control characters") {
			message = "YAML does not allow the invisible control character here: delete it"
		}
		return &dag.Problem{Position: e.source.position(e.Mark.Index), Message: message}
	case e.mentions("max depth"):
		return e.problem(e.Mark, "%s", tooDeep)
	case e.mentions("a tab character") || strings.HasPrefix(e.after, "\t"):
		return e.problem(e.Mark, "this line is indented with a tab: YAML allows only spaces, so replace the tabs in the file's indentation")
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\u00a0"):
		return e.problem(libyaml.Mark{Line: e.Mark.Line, Column: 1}, "%s", noBreakSpace)
	case strings.HasPrefix(line, "```"):
		return e.problem(e.Mark, "this line belongs to the Markdown around an example: delete the lines that start with ```")
	}
	for _, number := range []int{e.Mark.Line - 1, e.Mark.Line} {
		if key, _, found := strings.Cut(e.source.line(number), ":\u00a0"); found && !strings.Contains(key, ": ") {
			return e.problem(libyaml.Mark{Line: number, Column: len([]rune(key)) + 2},
				"a no-break space follows this colon, as in text copied from a web page: replace it with a space")
		}
	}
	if at := strings.Index("\n"+e.source.text, "\n<<<<<<< "); at >= 0 {
		return &dag.Problem{
			Position: e.source.position(at),
			Message:  "the file holds an unresolved merge conflict: keep one side and delete the markers",
		}
	}
	return nil
}

func (e syntaxError) quotes() *dag.Problem {
	const unclosed = "this quote is never closed: add the closing quote"
	switch {
	case e.mentions("escape") || e.mentions("hexadecimal"):
		return e.problem(e.Mark, `inside double quotes a backslash starts an escape: write \\, or use single quotes`)
	case e.mentions("quoted scalar"):
		return e.problem(e.ContextMark, unclosed)
	case e.mentions("comment without"):
		return e.problem(e.Mark, "a comment needs a space before its #: add one, or %s", quoteIt)
	}
	// When a quote is left open, the library takes the opening quote of a later value for its end.
	for _, quote := range []string{`"`, `'`} {
		if !strings.HasSuffix(e.before, quote) || strings.Count(e.before, quote) > 1 {
			continue
		}
		for line := e.Mark.Line - 1; line > 0; line-- {
			if before, _, found := strings.Cut(e.source.line(line), quote); found {
				return e.problem(libyaml.Mark{Line: line, Column: len([]rune(before)) + 1}, unclosed)
			}
		}
	}
	return nil
}

// firstCharacter explains values that start with a character to which YAML gives a meaning.
func (e syntaxError) firstCharacter() *dag.Problem {
	at := e.Mark
	switch {
	case e.mentions("unknown anchor"):
		if alias := regexp.MustCompile(`^\*([\pL_][\pL\d_.-]*)`).FindStringSubmatch(e.after); alias != nil {
			return e.problem(at, "*%.60s refers to no anchor: write &%.60[1]s earlier in this document, or put the value in quotes", alias[1])
		}
	case e.mentions("an alias"), e.mentions("an anchor"), e.mentions("a tag"), e.mentions("a block scalar"), e.mentions("a directive"):
		at = e.ContextMark
	case e.mentions("cannot start any token"), e.mentions("sequence entries are not allowed") && !e.startsLine():
	default:
		return nil
	}
	_, value := e.source.split(at.Line, at.Column)
	switch {
	case strings.HasPrefix(value, "*"):
		// The library takes the */5 of a cron for an alias, and only stops at the next field.
		if key, _, found := strings.Cut(e.before, ": *"); found {
			at.Column = len([]rune(key)) + 3
		}
		return e.problem(at, `YAML reads a value that starts with * as an alias: put it in quotes, as in "*/5 * * * *" or "*.sql"`)
	case strings.HasPrefix(value, "@"):
		return e.problem(at, `a value cannot start with @ in YAML: put it in quotes, as in "@daily"`)
	case strings.HasPrefix(value, "|"), strings.HasPrefix(value, ">"):
		return e.problem(at, "the text of a %.1s block begins on the next line, indented: move it there, or put the value in quotes", value)
	case strings.HasPrefix(value, "-"):
		return e.problem(at, "a list cannot begin on the line of its key: move the - to the next line, or write [a, b]")
	default:
		return e.problem(at, "a value cannot start with %.1s in YAML: %s", value, quoteIt)
	}
}

func (e syntaxError) brackets() *dag.Problem {
	if start := regexp.MustCompile(`(^\s*|[:,\[-]\s+|\[)\{\{`).FindStringIndex(e.before); start != nil && !strings.ContainsAny(e.before[:start[1]], `"'`) {
		return e.problem(libyaml.Mark{Line: e.Mark.Line, Column: len([]rune(e.before[:start[1]])) - 1}, "%s", unquotedTemplate)
	}
	switch {
	case !e.mentions("a flow"):
		return nil
	case strings.HasPrefix(e.after, "{") || strings.HasPrefix(e.after, "["):
		return e.problem(e.Mark, "inside [ ] or { }, a value that holds %.1s needs quotes: put the whole value in quotes", e.after)
	case e.mentions("a flow node"):
		return e.problem(e.Mark, "a value is missing inside [ ] or { }: remove the extra comma, or close the bracket")
	default:
		_, bracket := e.source.split(e.ContextMark.Line, e.ContextMark.Column)
		return e.problem(e.ContextMark, "this %.1s is not closed, or a comma is missing inside it: add what is missing", bracket)
	}
}

func (e syntaxError) colons() *dag.Problem {
	switch {
	case e.mentions("could not find expected ':'"):
		return e.problem(e.ContextMark, `this line has no key: write "key: value" with a space after the colon, or indent it if it continues the line above`)
	case !e.mentions("mapping values are not allowed"):
		return nil
	case strings.Contains(e.before, ": "):
		return e.problem(e.Mark, `YAML reads ": " inside a value as the start of another key: %s`, quoteIt)
	default:
		return e.problem(e.Mark, `this line is read as part of the value above: indent it like the keys beside it, `+
			`give the line above its ": ", or start a script of several lines with |`)
	}
}

func (e syntaxError) layout() *dag.Problem {
	switch {
	case !e.mentions("a block") && !e.mentions("<document start>") && !e.mentions("not allowed in this context"):
		return nil
	case !e.startsLine():
		return e.problem(e.Mark, "text follows the closing quote or bracket of a value: %s", quoteIt)
	case strings.HasPrefix(e.after, "- ") && e.Mark.Column == e.ContextMark.Column:
		return e.problem(e.Mark, "a list item stands among keys: remove the -, or put it below a key that has no other value")
	default:
		return e.problem(e.Mark, "this line does not line up with the lines above: indent it exactly like the keys or items beside it")
	}
}
