package step

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// statement is what is sent to a database at once.
type statement struct {
	// text has a placeholder for each of values.
	text   string
	values []dag.Value
	// source names the key that the statement was written under.
	source string
	// line is where its first token is, and start where in text that is: comments may come before.
	line, start int
	// outline is its words outside parentheses, in upper case, with ? for anything quoted.
	outline string
	// verb is its first word, or the one after a WITH clause.
	verb string
}

func (s statement) place() string { return fmt.Sprintf("%s line %d", s.source, s.line) }

// summary stops at the first quoted text, which may be a password.
func (s statement) summary() string {
	head, _, _ := strings.Cut(s.text[s.start:], "'")
	if len(head) < len(s.text)-s.start {
		head += "..."
	}
	return dag.Shorten(strings.Join(strings.Fields(head), " "), 120)
}

func (s statement) changesRows() bool {
	return slices.Contains([]string{"INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE", "LOAD", "COPY"}, s.verb)
}

// splitter cuts a query into statements, since databases bind values in only one at a time.
type splitter struct {
	syntax syntax
	source string
	// holes are the values and names that are not placed yet.
	holes      []input
	line       int
	delimiter  string
	statements []statement

	// The rest describes the statement being read.
	current        statement
	text           strings.Builder
	words          []string
	previous       string
	parens, blocks int
}

// splitSQL reads the parts that a query's template gave.
func splitSQL(source string, parts []dag.Value, d *dialect) ([]statement, error) {
	s := &splitter{syntax: d.syntax, source: source, line: 1, delimiter: ";"}
	text, err := s.join(parts)
	for err == nil && text != "" {
		var length int
		if length, err = s.read(text); err == nil {
			s.line += strings.Count(text[:length], "\n")
			text = text[length:]
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s line %d: %w", source, s.line, err)
	}
	s.finish()
	return s.statements, nil
}

func (s *splitter) join(parts []dag.Value) (string, error) {
	var joined strings.Builder
	for _, part := range parts {
		fields, ok := part.(dag.Values)
		if !ok {
			fields = dag.Values{template.PartSQL: part}
		}
		text := input(fields).text(template.PartSQL)
		if strings.Contains(text, hole) {
			return "", errors.New("the SQL holds a NUL byte: save it as UTF-8")
		}
		if !input(fields).has(template.PartSQL) {
			text, s.holes = hole, append(s.holes, fields)
		}
		joined.WriteString(text)
	}
	return joined.String(), nil
}

// read takes the token that text begins with, and returns its length.
func (s *splitter) read(text string) (int, error) {
	if strings.HasPrefix(text, s.delimiter) && (s.delimiter != ";" || s.parens <= 0 && s.blocks == 0) {
		s.finish()
		return len(s.delimiter), nil
	}
	kind, length := s.syntax.next(text)
	if at := strings.Index(text[:length], s.delimiter); kind == wordToken && at > 0 {
		length = at // As in END$$.
	}
	token := text[:length]
	switch {
	case kind == blankToken:
		s.holes = s.holes[strings.Count(token, hole):]
		s.text.WriteString(strings.ReplaceAll(token, hole, ""))
		return length, nil
	case kind == unclosedToken:
		return 0, errors.New("a quote or a comment begins here and is never closed: close it")
	case kind == quotedToken && strings.Contains(token, hole):
		return 0, errors.New(`a {{ }} stands inside quotes, where it cannot be bound: write a quote within text as '' and not \'`)
	case s.syntax == mysqlSyntax && s.current.line == 0 && strings.EqualFold(token, "DELIMITER"):
		return s.setDelimiter(text)
	}
	if s.current.line == 0 {
		s.current.line, s.current.start = s.line, s.text.Len()
	}
	s.follow(kind, token, text[length:])
	if kind == holeToken {
		return length, s.fillHole()
	}
	s.text.WriteString(token)
	return length, nil
}

// setDelimiter reads the command of MySQL's own client.
func (s *splitter) setDelimiter(text string) (int, error) {
	line, _, _ := strings.Cut(text, "\n")
	words := strings.Fields(line)
	if len(words) < 2 || strings.Contains(line, hole) {
		return 0, errors.New("DELIMITER needs the text that ends a statement, as in DELIMITER //")
	}
	s.delimiter = words[1]
	s.text.Reset()
	return len(line), nil
}

func (s *splitter) fillHole() error {
	part := s.holes[0]
	s.holes = s.holes[1:]
	if part.has(template.PartIdent) {
		name := part.text(template.PartIdent)
		if slices.Contains(strings.Split(name, "."), "") || strings.Contains(name, hole) {
			return fmt.Errorf("ident() was given %.60q: give a name, or several joined by single dots", name)
		}
		s.text.WriteString(s.syntax.quoteName(name))
		return nil
	}
	s.current.values = append(s.current.values, part[template.PartValue])
	if s.syntax == postgresSyntax {
		s.text.WriteString("$" + strconv.Itoa(len(s.current.values)))
	} else {
		s.text.WriteString("?")
	}
	return nil
}

// follow keeps track of parentheses and blocks, within which a semicolon ends nothing.
func (s *splitter) follow(kind tokenKind, token, rest string) {
	word := "?"
	if kind == wordToken || kind == symbolToken {
		word = strings.ToUpper(token)
	}
	switch {
	case word == "(":
		s.parens++
	case word == ")":
		s.parens--
	case s.parens > 0 || kind == symbolToken:
	default:
		if s.opensBlock(word) {
			s.blocks++
		} else if s.blocks > 0 && word == "END" && s.closesBlock(rest) {
			s.blocks--
		}
		s.words = append(s.words, word)
	}
	s.previous = word
}

func (s *splitter) opensBlock(word string) bool {
	switch {
	case word == "ATOMIC" && s.syntax == mysqlSyntax:
		return slices.Equal(s.words, []string{"BEGIN", "NOT"})
	case s.syntax == postgresSyntax:
		return word == "ATOMIC" && s.previous == "BEGIN" && s.inRoutine()
	case word != "BEGIN" || s.previous == "." || s.previous == "@":
		return false
	case s.blocks > 0:
		return s.syntax == mysqlSyntax
	default:
		return s.inRoutine()
	}
}

func (s *splitter) inRoutine() bool {
	if len(s.words) == 0 || s.words[0] != "CREATE" {
		return false
	}
	for _, word := range s.words {
		switch word {
		case "TRIGGER", "FUNCTION", "PROCEDURE", "EVENT":
			return true
		case "TABLE", "VIEW", "INDEX":
			return false
		}
	}
	return false
}

// closesBlock tells the END of a BEGIN from that of a CASE, an IF or a loop.
func (s *splitter) closesBlock(rest string) bool {
	rest = strings.TrimSpace(rest)
	next := strings.ToUpper(rest[:wordLength(rest, false)])
	return slices.Contains([]string{";", "BEGIN", "ATOMIC"}, s.previous) &&
		!slices.Contains([]string{"IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"}, next)
}

func (s *splitter) finish() {
	if done := s.current; done.line != 0 {
		done.source, done.text, done.outline = s.source, strings.TrimRight(s.text.String(), " \t\r\n"), strings.Join(s.words, " ")
		done.verb = verbOf(s.words)
		s.statements = append(s.statements, done)
	}
	s.text.Reset()
	s.current, s.words, s.previous, s.parens, s.blocks = statement{}, nil, "", 0, 0
}

func verbOf(words []string) string {
	for _, word := range words {
		if words[0] != "WITH" || slices.Contains([]string{"SELECT", "VALUES", "INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE"}, word) {
			return word
		}
	}
	return ""
}
