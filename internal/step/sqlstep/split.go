package sqlstep

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// statement is one SQL statement of a query. Each is sent to the database separately.
type statement struct {
	tokens tokens
	// text is the SQL with ? in place of each value. It is for the log, and is not what is sent.
	text string
	// source is the key in the DAG file that holds the statement, "query" or "check". Messages name it.
	source string
	// line is the line of the first token, and start its offset in text. Comments may come before it.
	line, start int
	// outline holds the words outside parentheses, in upper case, with ? for anything quoted.
	outline string
	// verb is the first word, or the first after a WITH clause.
	verb string
	// countIsRead is set if the next statement asks how many rows this one changed, so that nothing may run in between.
	countIsRead bool
}

// ownStatement returns a statement that the step writes itself, such as COMMIT.
func ownStatement(text string) statement {
	return statement{tokens: tokens{ownSQL(text)}, text: text, countIsRead: true}
}

func (s statement) place() string { return fmt.Sprintf("%s line %d", s.source, s.line) }

// summary returns the start of the statement for the log. It stops at the first quoted text, which may be a password.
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

// isQuery reports whether the statement is evaluated when it runs, unlike the definition of a view or a routine.
func (s statement) isQuery() bool {
	return slices.Contains([]string{"SELECT", "VALUES", "INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE", "CALL"}, s.verb) ||
		createsTableAs().MatchString(s.outline)
}

var createsTableAs = lazy.Regexp(`^CREATE (\w+ )?TABLE .* AS\b`)

// splitter cuts a query into statements, so that each has its own result, errors and line in the log.
type splitter struct {
	syntax sqllex.Dialect
	source string
	// holes are the values and names from templates that have not been assigned to a token yet.
	holes []template.SQLPart
	line  int
	// delimiter is empty if nothing ends a statement.
	delimiter  string
	statements []statement

	// The other fields describe the statement that is being read.
	current        statement
	blank          strings.Builder
	words          []string
	previous       string
	parens, blocks int
}

// splitSQL cuts a query into statements, checks where their values stand, and expands lists.
func splitSQL(source string, parts []template.SQLPart, syntax sqllex.Dialect) ([]statement, error) {
	s := &splitter{syntax: syntax, source: source, line: 1, delimiter: ";"}
	if err := s.readAll(parts); err != nil {
		return nil, err
	}
	s.finish()
	for i := range s.statements {
		next := &s.statements[i]
		if err := checkValues(*next, syntax); err != nil {
			return nil, fmt.Errorf("%s: %w", next.place(), err)
		}
		next.tokens = adaptNumbers(expandLists(next.tokens, syntax))
	}
	return s.statements, nil
}

func (s *splitter) readAll(parts []template.SQLPart) error {
	text, err := s.join(parts)
	for err == nil && text != "" {
		var length int
		if length, err = s.read(text); err == nil {
			s.line += strings.Count(text[:length], "\n")
			text = text[length:]
		}
	}
	if err != nil {
		return fmt.Errorf("%s line %d: %w", s.source, s.line, err)
	}
	return nil
}

// join returns the text of the parts, with a HoleMark for each name and value.
func (s *splitter) join(parts []template.SQLPart) (string, error) {
	var joined strings.Builder
	for _, part := range parts {
		switch {
		case part.Kind != template.TextPart:
			s.holes = append(s.holes, part)
			joined.WriteString(sqllex.HoleMark)
		case strings.Contains(part.Text, sqllex.HoleMark):
			return "", errors.New("the SQL holds a NUL byte: save it as UTF-8")
		default:
			joined.WriteString(part.Text)
		}
	}
	return joined.String(), nil
}

// read takes the token that text begins with, and returns its length.
func (s *splitter) read(text string) (int, error) {
	if s.delimiter != "" && strings.HasPrefix(text, s.delimiter) && (s.delimiter != ";" || s.parens <= 0 && s.blocks == 0) {
		s.finish()
		return len(s.delimiter), nil
	}
	kind, length := s.syntax.Next(text)
	if at := strings.Index(text[:length], s.delimiter); kind == sqllex.Word && at > 0 {
		length = at // The delimiter may end a word, as in END$$.
	}
	written := text[:length]
	switch {
	case kind == sqllex.Blank:
		s.holes = s.holes[strings.Count(written, sqllex.HoleMark):]
		s.blank.WriteString(strings.ReplaceAll(written, sqllex.HoleMark, ""))
		return length, nil
	case kind == sqllex.Unclosed:
		return 0, errors.New("a quote or a comment begins here and is never closed: close it")
	case kind == sqllex.Quoted && strings.Contains(written, sqllex.HoleMark):
		return 0, errors.New(`a {{ }} stands inside quotes, where it cannot be a value: write a quote within text as '' and not \'`)
	case s.syntax == sqllex.MySQL && s.delimiter != "" && s.current.line == 0 && strings.EqualFold(written, "DELIMITER"):
		return s.setDelimiter(text)
	}
	t := token{kind: kind, blank: s.blank.String(), text: written}
	s.blank.Reset()
	if s.current.line == 0 {
		s.current.line, s.current.start = s.line, len(t.blank)
	}
	var err error
	if kind == sqllex.Hole {
		err = s.fillHole(&t)
	} else if kind != sqllex.Quoted {
		t.word = strings.ToUpper(written)
	}
	s.trackNesting(t, text[length:])
	s.current.tokens = append(s.current.tokens, t)
	return length, err
}

// setDelimiter reads DELIMITER, which is a command of MySQL's own client that scripts often use.
func (s *splitter) setDelimiter(text string) (int, error) {
	line, _, _ := strings.Cut(text, "\n")
	words := strings.Fields(line)
	if len(words) < 2 || strings.Contains(line, sqllex.HoleMark) {
		return 0, errors.New("DELIMITER needs the text that ends a statement, as in DELIMITER //")
	}
	s.delimiter = words[1]
	s.blank.Reset()
	return len(line), nil
}

func (s *splitter) fillHole(t *token) error {
	t.part, s.holes = s.holes[0], s.holes[1:]
	if t.isValue() {
		return nil
	}
	name := t.part.Text
	if slices.Contains(strings.Split(name, "."), "") || strings.Contains(name, sqllex.HoleMark) {
		return fmt.Errorf("ident() was given %.60q: give a name, or several joined by single dots", name)
	}
	t.text = s.syntax.QuoteName(name)
	return nil
}

// trackNesting counts the open parentheses and blocks, within which a semicolon does not end the statement.
func (s *splitter) trackNesting(t token, rest string) {
	word := cmp.Or(t.word, "?")
	switch {
	case word == "(":
		s.parens++
	case word == ")":
		s.parens--
	case s.parens > 0 || t.kind == sqllex.Symbol:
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
	case word == "ATOMIC" && s.syntax == sqllex.MySQL:
		return slices.Equal(s.words, []string{"BEGIN", "NOT"})
	case s.syntax == sqllex.Postgres:
		return word == "ATOMIC" && s.previous == "BEGIN" && s.inRoutine()
	case word != "BEGIN" || s.previous == "." || s.previous == "@":
		return false
	case s.blocks > 0:
		return s.syntax == sqllex.MySQL
	default:
		return s.inRoutine()
	}
}

func (s *splitter) inRoutine() bool {
	if len(s.words) == 0 || s.words[0] != "CREATE" {
		return false
	}
	routines := []string{"TRIGGER", "FUNCTION", "PROCEDURE", "EVENT"}
	for _, word := range s.words {
		if slices.Contains(routines, word) || word == "TABLE" || word == "VIEW" || word == "INDEX" {
			return slices.Contains(routines, word)
		}
	}
	return false
}

// closesBlock reports whether an END belongs to a BEGIN, and not to a CASE, an IF or a loop. rest is the text after it.
func (s *splitter) closesBlock(rest string) bool {
	rest = strings.TrimSpace(rest)
	next, _, _ := strings.Cut(strings.ToUpper(rest[:sqllex.WordLength(rest)]), "$") // A delimiter may follow: END IF$$.
	return slices.Contains([]string{";", "BEGIN", "ATOMIC"}, s.previous) &&
		!slices.Contains([]string{"IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"}, next)
}

func (s *splitter) finish() {
	if done := s.current; done.line != 0 {
		done.source, done.outline, done.verb = s.source, strings.Join(s.words, " "), verbOf(s.words)
		done.text = done.tokens.link().join(func(token) string { return "?" })
		s.statements = append(s.statements, done)
	}
	s.blank.Reset()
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
