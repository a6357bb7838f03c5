// Package sqllex knows how each SQL dialect writes quotes, comments and words. Templates use it to decide whether a
// {{ }} stands in quotes, and the sql step to split statements and to check that decision for the actual database.
package sqllex

import "strings"

// Dialect selects the rules for quotes and comments.
type Dialect int

const (
	Postgres Dialect = iota
	MySQL
	SQLite
	Hive
	// Generic is for SQL whose database is not known yet. It follows Postgres, but also takes backticks as quotes.
	Generic
)

// HoleMark stands in SQL text for a value or a name that a template gives. No database accepts it as part of SQL.
const HoleMark = "\x00"

type Kind int

const (
	// Blank is a space or a comment.
	Blank Kind = iota
	// Word is a keyword, a name or a number.
	Word
	// Quoted is text or a name in quotes, or a comment whose content MySQL runs.
	Quoted
	// Unclosed is a quote or a comment that is still open at the end of the text.
	Unclosed
	// Hole is a HoleMark.
	Hole
	Symbol
)

// Next returns the kind and the length of the token that text begins with. The text must not be empty.
func (d Dialect) Next(text string) (Kind, int) {
	if quote, ok := d.QuoteAt(text); ok {
		for length := len(quote.Open); length < len(text); {
			step, closed := quote.Advance(text[length:])
			if length += step; closed {
				return Quoted, length
			}
		}
		return Unclosed, len(text)
	}
	switch {
	case text[:1] == HoleMark:
		return Hole, 1
	case text[0] <= ' ':
		return Blank, 1
	case d.startsLineComment(text):
		line, _, _ := strings.Cut(text, "\n")
		return Blank, len(line)
	case strings.HasPrefix(text, "/*"):
		return d.blockComment(text)
	case WordLength(text) > 0:
		return Word, WordLength(text)
	default:
		return Symbol, symbolLength(text)
	}
}

// A Quote is one way of quoting text or a name.
type Quote struct {
	// Open and Close are the marks around the quoted text.
	Open, Close string
	backslashes bool // a backslash escapes the next character
}

// QuoteAt returns the quote that opens at the start of text, which must not be empty.
func (d Dialect) QuoteAt(text string) (Quote, bool) {
	switch c := text[:1]; {
	case c == "'" || c == `"`:
		return Quote{Open: c, Close: c, backslashes: d == MySQL || d == Hive}, true
	case c == "`":
		return Quote{Open: c, Close: c}, d != Postgres
	case c == "[":
		return Quote{Open: c, Close: "]"}, d == SQLite
	case strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!"):
		return Quote{Open: "/*", Close: "*/"}, d == MySQL
	case strings.HasPrefix(text, "E'") || strings.HasPrefix(text, "e'"):
		return Quote{Open: text[:2], Close: "'", backslashes: true}, d.isLikePostgres()
	case c == "$" && d.isLikePostgres():
		tag := dollarTag(text)
		return Quote{Open: tag, Close: tag}, tag != ""
	default:
		return Quote{}, false
	}
}

// Advance takes text that begins inside the quote. It returns the length of the next byte, escape or closing mark, and
// whether the quote has closed.
func (q Quote) Advance(text string) (length int, closed bool) {
	isDoubled := len(q.Close) == 1 && q.Close != "]" && len(text) > 1 && text[0] == q.Close[0] && text[1] == text[0]
	switch {
	case isDoubled || q.backslashes && text[0] == '\\':
		return min(2, len(text)), false
	case strings.HasPrefix(text, q.Close):
		return len(q.Close), true
	default:
		return 1, false
	}
}

func (d Dialect) isLikePostgres() bool { return d == Postgres || d == Generic }

// dollarTag returns the $$ or $name$ that text begins with, or "". The name cannot be a number, as $1 is a placeholder.
func dollarTag(text string) string {
	name, _, closed := strings.Cut(text[1:], "$")
	if !closed || WordLength(name) < len(name) || name != "" && '0' <= name[0] && name[0] <= '9' {
		return ""
	}
	return text[:len(name)+2]
}

func (d Dialect) startsLineComment(text string) bool {
	if d == MySQL {
		// MySQL needs a space after the dashes, and reads 1--1 as a subtraction.
		return text[0] == '#' || strings.HasPrefix(text, "--") && (len(text) == 2 || text[2] <= ' ' && text[2:3] != HoleMark)
	}
	return strings.HasPrefix(text, "--")
}

// blockComment reads a /* */ comment. Only Postgres nests them.
func (d Dialect) blockComment(text string) (Kind, int) {
	for i, depth := 2, 1; i < len(text); i++ {
		if d.isLikePostgres() && strings.HasPrefix(text[i:], "/*") {
			i, depth = i+1, depth+1
		} else if strings.HasPrefix(text[i:], "*/") {
			if i, depth = i+1, depth-1; depth == 0 {
				return Blank, i + 1
			}
		}
	}
	return Unclosed, len(text)
}

// symbolLength returns the length of the leading operator. It keeps ->> and the like whole, so they are not read as >.
func symbolLength(text string) int {
	for _, operator := range []string{"<=>", "->>", "#>>", "<=", ">=", "<>", "!=", "==", "->", "#>", "@>", "<@", "<<", ">>", "=>", ":=", "::"} {
		if strings.HasPrefix(text, operator) {
			return len(operator)
		}
	}
	return 1
}

// WordLength returns the length of the keyword, name or number that text begins with, or 0.
func WordLength(text string) int {
	for i := range len(text) {
		c := text[i]
		isLetter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' || c >= 0x80
		if !isLetter && (c < '0' || c > '9') && (c != '$' || i == 0) {
			return i
		}
	}
	return len(text)
}

// QuoteName quotes each part of a dotted name. SQLite gets backticks, because it takes an unknown name in double quotes
// for text.
func (d Dialect) QuoteName(name string) string {
	quote := "`"
	if d == Postgres {
		quote = `"`
	}
	return quote + strings.NewReplacer(quote, quote+quote, ".", quote+"."+quote).Replace(name) + quote
}

// QuoteText writes a literal of standard SQL, in which a backslash is like any other character.
func QuoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
