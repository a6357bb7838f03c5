package template

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
)

// sqlScanner cuts SQL into pieces, and decides from the tokens around each {{ }} how its value is to be placed. It
// does not know which database will run the statement, so the sql step checks the result with the actual dialect.
type sqlScanner struct {
	source string
	at     int
	// done is the offset up to which the source has been cut into pieces.
	done   int
	pieces []sqlPiece
	holes  []hole
	faults []Fault
	// last and beforeLast are the latest tokens outside comments.
	last, beforeLast sqlToken
	// parentheses counts the open parentheses.
	parentheses int
	// flatComments is set once a comment was found not to nest, which tells that the database is not Postgres.
	flatComments bool
}

type sqlToken struct {
	// text is the start of the token, in upper case.
	text       string
	start, end int
}

func parseSQL(source string) *program {
	s := sqlScanner{source: source}
	for s.at < len(source) && len(s.holes) <= maxHoles {
		s.next()
	}
	if len(s.holes) > maxHoles {
		return faultyProgram(tooManyHoles(s.holes[maxHoles].start))
	}
	s.keepText(len(source))
	pieces := s.pieces
	return &program{holes: s.holes, faults: s.faults, run: func(e *evaluation) (dag.Value, error) { return renderSQL(pieces, e) }}
}

func (s *sqlScanner) next() {
	start, rest := s.at, s.source[s.at:]
	quote, isQuoted := sqllex.Generic.QuoteAt(rest)
	switch h, isHole := holeAt(s.source, start); {
	case isHole:
		s.holes, s.at = append(s.holes, h), h.end
		s.placeBare(h)
	case !isQuoted:
		kind, length := s.unquotedToken(rest)
		if s.at += length; kind == sqllex.Blank || kind == sqllex.Unclosed {
			return
		}
		if rest[0] == '(' {
			s.parentheses++
		} else if rest[0] == ')' && s.parentheses > 0 {
			s.parentheses--
		}
	case quote.Close == "'":
		s.scanString(quote)
	case quote.Close[0] == '$':
		s.scanOpaque(quote, "a "+quote.Open+" body", "pass it as an argument from outside the body, or write raw(...) to paste it as SQL")
	default:
		s.scanOpaque(quote, "a quoted name", "write {{ ident(...) }} without the quotes, or put a value in single quotes")
	}
	const longestKeyword = 12
	s.beforeLast, s.last = s.last, sqlToken{strings.ToUpper(s.source[start:min(s.at, start+longestKeyword)]), start, s.at}
}

// unquotedToken returns the kind and length of the next token. For a comment, it guesses which dialect's rules apply.
func (s *sqlScanner) unquotedToken(rest string) (sqllex.Kind, int) {
	// # is an operator in Postgres, so it begins a comment only at the start of a line.
	if strings.HasPrefix(rest, "# ") && (s.last.end == 0 || strings.Contains(s.source[s.last.end:s.at], "\n")) {
		return sqllex.MySQL.Next(rest)
	}
	if !s.flatComments || !strings.HasPrefix(rest, "/*") {
		if kind, length := sqllex.Generic.Next(rest); kind != sqllex.Unclosed {
			return kind, length
		}
	}
	s.flatComments = true
	return sqllex.SQLite.Next(rest)
}

// scanQuoted passes over quoted text, and returns its holes. Quotes within a {{ }} belong to the expression.
func (s *sqlScanner) scanQuoted(quote sqllex.Quote) []hole {
	mark, first := s.at+len(quote.Open)-len(quote.Close), len(s.holes) // the mark comes after the E of E'...'
	for s.at += len(quote.Open); s.at < len(s.source) && len(s.holes) <= maxHoles; {
		if h, ok := holeAt(s.source, s.at); ok {
			s.holes, s.at = append(s.holes, h), h.end
			continue
		}
		length, closed := quote.Advance(s.source[s.at:])
		if s.at += length; closed {
			return s.holes[first:]
		}
	}
	if len(s.holes) > 0 {
		s.fail(mark, `this %s is never closed: close it, and write a quote within text as '' and not \'`, quote.Close)
	}
	return nil
}

// scanOpaque passes over quoted text in which no value can stand.
func (s *sqlScanner) scanOpaque(quote sqllex.Quote, what, fix string) {
	for _, h := range s.scanQuoted(quote) {
		if h.fault == nil && h.mark != markRaw && !h.constant {
			s.fail(h.start, "%s cannot be a value inside %s: %s", h.quote(), what, fix)
		}
		s.put(h.start, h.end, sqlText, span{hole: h})
	}
}

// scanString turns a string literal with holes into one value, made of the typed text and the holes' values.
func (s *sqlScanner) scanString(quote sqllex.Quote) {
	start, prefix := s.at+len(quote.Open)-1, strings.ToUpper(strings.TrimSuffix(quote.Open, "'"))
	if s.last.end == start && slices.Contains([]string{"N", "X", "B"}, s.last.text) {
		prefix = s.last.text
	}
	holes := s.scanQuoted(quote)
	if !slices.ContainsFunc(holes, func(h hole) bool { return h.mark != markRaw }) {
		for _, h := range holes {
			s.put(h.start, h.end, sqlText, span{hole: h})
		}
		return
	}
	var spans []span
	done := start + 1
	for _, h := range holes {
		if h.mark == markIdent {
			s.fail(h.start, "%s is a name, but stands in single quotes: leave out the quotes or ident()", h.quote())
		}
		spans = append(spans, span{strings.ReplaceAll(s.source[done:h.start], "''", "'"), h})
		done = h.end
	}
	spans = append(spans, span{literal: strings.ReplaceAll(s.source[done:s.at-1], "''", "'")})
	escapes := prefix == "E" && slices.ContainsFunc(spans, func(s span) bool { return strings.Contains(s.literal, `\`) })
	if escapes || prefix == "X" || prefix == "B" {
		s.fail(start, "a value cannot stand inside %s'...': use plain quotes, and join or convert it in SQL", prefix)
	}
	s.put(start-len(prefix), s.at, sqlString, spans...)
}

// placeBare decides whether a {{ }} outside quotes becomes raw SQL, a name or a value, or is a fault.
func (s *sqlScanner) placeBare(h hole) {
	before, after := s.source[max(0, h.start-1):h.start], s.source[h.end:]
	inName := sqllex.WordLength(before) > 0 || sqllex.WordLength(after) > 0
	forTable := slices.Contains([]string{"JOIN", "INTO", "TABLE", "UPDATE"}, s.last.text) ||
		(s.last.text == "FROM" && s.beforeLast.text != "DISTINCT" && s.parentheses == 0)
	next := strings.TrimLeft(after, " \t\r\n")
	switch {
	case h.fault != nil || h.mark == markRaw:
		s.put(h.start, h.end, sqlText, span{hole: h})
	case inName:
		s.fail(h.start, `%s is part of a name, where no value can stand: build all of it, as in {{ ident("sales_" + ds_nodash) }}`, h.quote())
	case h.mark == markIdent:
		s.put(h.start, h.end, sqlIdent, span{hole: h})
	case forTable || before == "." || strings.HasPrefix(after, "."):
		s.fail(h.start, "%s stands for a name, where no value can stand: write {{ ident(...) }}", h.quote())
	case s.last.text == "IN":
		s.put(h.start, h.end, sqlText, span{literal: "("})
		s.put(h.end, h.end, sqlValue, span{hole: h})
		s.put(h.end, h.end, sqlText, span{literal: ")"})
	case s.last.text == "*" || s.last.text == "/" || strings.HasPrefix(next, "*") || strings.HasPrefix(next, "/"):
		s.put(h.start, h.end, sqlFactor, span{hole: h})
	default:
		s.put(h.start, h.end, sqlValue, span{hole: h})
	}
}

// put adds a piece in place of the source from start to end.
func (s *sqlScanner) put(start, end int, role sqlRole, spans ...span) {
	s.keepText(start)
	s.pieces, s.done = append(s.pieces, sqlPiece{role, spans}), end
}

func (s *sqlScanner) keepText(end int) {
	if end > s.done {
		s.pieces = append(s.pieces, sqlPiece{sqlText, []span{{literal: s.source[s.done:end]}}})
	}
}

func (s *sqlScanner) fail(offset int, format string, args ...any) {
	s.faults = append(s.faults, faultAt(offset, format, args...))
}
