package sqlstep

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

// Values are sent as literals, since databases refuse a placeholder in many places and give it another meaning in
// others. This file has the code that all databases share, and each database has its own _literal.go file.

var decimalText = lazy.Regexp(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// number converts a text value such as "10" to a number. This is needed because all outputs of a script are text.
func (t token) number() (token, bool) {
	text, isText := t.value().(string)
	if text = strings.TrimSpace(text); !isText || !decimalText().MatchString(text) {
		return t, false
	}
	if whole, err := strconv.Atoi(text); err == nil && t.part.Secret {
		// A secret can be bound as an int, but not as a json.Number.
		return t.with(whole), true
	}
	return t.with(json.Number(text)), true
}

// instant returns the time that a value's text stands for, if the text has an offset, as a template's times do.
func (t token) instant() (time.Time, bool) {
	text, _ := t.value().(string)
	instant, err := time.Parse(time.RFC3339, text)
	return instant, err == nil
}

func (t token) inQuotes() bool { return t.part.Quoted != nil }

// givenText returns what a template gave for a value or a name, and "" for any other token.
func (t token) givenText() string {
	if t.isValue() {
		return stepio.Text(t.value())
	}
	return t.part.Text
}

// hasNonASCII reports whether a value or a name is safe only if the server reads the SQL as UTF-8. In GBK or SJIS, the
// last byte of a character could swallow the backslash or the backtick that follows it.
func (t token) hasNonASCII() bool {
	return strings.ContainsFunc(t.givenText(), func(r rune) bool { return r > unicode.MaxASCII })
}

// checkValues refuses a value in a place where its literal would be run as code, or be ignored.
func checkValues(s statement, syntax sqllex.Dialect) error {
	for i, t := range s.tokens {
		_, isText := t.value().(string)
		previous := s.tokens.at(i - 1)
		switch {
		case !t.isValue():
		case syntax == sqllex.Postgres && (s.verb == "DO" || previous.is("PROGRAM") || previous.is("AS") && t.opener < 0 && s.verb == "CREATE"),
			syntax == sqllex.MySQL && (s.verb == "PREPARE" || s.verb == "EXECUTE" && previous.is("IMMEDIATE")):
			return errors.New("a {{ }} stands in text that the database runs as code: pass the value as an argument, or write raw(...) to paste it")
		case isText && s.tokens.isKey(i, "ORDER"):
			return errors.New("ORDER BY is given text, which is the same for every row: write {{ ident(...) }} for the name of a column")
		}
	}
	return nil
}

// isKey reports whether token i is by itself a key of ORDER BY or GROUP BY.
func (ts tokens) isKey(i int, clause string) bool {
	// A function's arguments inherit the clause around the call, but are not keys, as in ORDER BY f(a, ?).
	if opener := ts.at(ts[i].opener); ts[i].clause != clause || opener.clause == clause && !ts.at(i-1).is("BY") {
		return false
	}
	next := ts.at(i + 1)
	return ts.at(i-1).is("BY", ",") && (next.kind == sqllex.Blank || next.is(",", ")", "ASC", "DESC", "NULLS", "LIMIT", "HAVING", "ORDER", "UNION"))
}

// adaptNumbers turns text into a number where only a number makes sense, as after LIMIT. It also keeps a number that is
// a column of the SELECT from being read as a column's position in GROUP BY.
func adaptNumbers(ts tokens) tokens {
	return ts.replaceValues(func(i int) tokens {
		number, readsAsNumber := ts[i].number()
		switch kind := dag.TypeOf(ts[i].value()); {
		case readsAsNumber && (ts.countsRows(i) || ts.ordersTwoNumbers(i)):
			return tokens{number}
		case kind == dag.NumberParam && ts.countsRows(i):
			// A count of rows must be an integer, so a float such as 10.0 is written as 10.
			return tokens{ts[i].with(json.Number(stepio.Text(ts[i].value())))}
		case kind == dag.IntegerParam && ts.isKey(i, "GROUP") && ts.selects(ts[i].value()):
			return tokens{ts[i], ownSQL("+ 0")}
		default:
			return nil
		}
	}).link()
}

func (ts tokens) countsRows(i int) bool {
	previous := ts.at(i - 1)
	return previous.is("LIMIT", "OFFSET", "FIRST", "NEXT") || previous.is(",") && ts[i].clause == "LIMIT" || ts.at(i+1).is("PRECEDING", "FOLLOWING")
}

// ordersTwoNumbers reports whether token i is one side of {{ a }} < {{ b }}, and the other side reads as a number.
func (ts tokens) ordersTwoNumbers(i int) bool {
	orders := []string{"<", "<=", ">", ">="}
	other := ts.comparedWith(i)
	if len(other) != 1 || ts[i].inQuotes() || other[0].inQuotes() || !ts.at(i-1).is(orders...) && !ts.at(i+1).is(orders...) {
		return false
	}
	_, readsAsNumber := other[0].number()
	return readsAsNumber
}

// selects reports whether a value, which must be comparable, is by itself a column of a SELECT.
func (ts tokens) selects(value dag.Value) bool {
	for i, t := range ts {
		if t.value() == value && t.clause == "SELECT" && ts.at(i-1).is("SELECT", "DISTINCT", ",") {
			return true
		}
	}
	return false
}

// write returns the SQL of a statement's tokens, and the text that is bound to its placeholders. A secret is bound
// wherever that is possible, because servers show the SQL that they run, and log the SQL that fails.
func (s statement) write(ts tokens, syntax sqllex.Dialect, quote func(text string) string) (sql string, bound []any) {
	bind := func(value any) string {
		if syntax != sqllex.Postgres {
			bound = append(bound, value)
			return "?"
		}
		if !slices.Contains(bound, value) {
			bound = append(bound, value)
		}
		return fmt.Sprintf("$%d", 1+slices.Index(bound, value))
	}
	sql = ts.join(func(t token) string {
		literal, isText := literalOf(t.value())
		whole, isWhole := t.value().(int)
		switch hides := t.part.Secret && s.takesPlaceholders(syntax); {
		case isText && (hides || strings.Contains(literal, "\x00")):
			return bind(literal)
		case isText:
			return quote(literal)
		case !hides || !isWhole:
			return literal
		case syntax != sqllex.Postgres:
			return bind(whole)
		case whole == int(int32(whole)):
			// The cast gives the placeholder the type that the literal would have.
			return bind(whole) + "::integer"
		default:
			return bind(whole) + "::bigint"
		}
	})
	return sql, bound
}

// takesPlaceholders reports whether the database binds values to a statement of this kind.
func (s statement) takesPlaceholders(syntax sqllex.Dialect) bool {
	setsUserVariable := syntax == sqllex.MySQL && s.verb == "SET" && s.tokens.at(1).is("@") && !s.tokens.at(2).is("@")
	return s.isQuery() || s.tokens.at(0).is("(") || setsUserVariable
}

// literalOf returns the SQL of a value, or else text that is still to be quoted. A list or an object is JSON text.
func literalOf(value dag.Value) (literal string, isText bool) {
	switch v := value.(type) {
	case nil:
		return "NULL", false
	case bool, int:
		return stepio.Text(v), false
	case json.Number:
		return string(v), false
	case float64:
		// Without its point, 2.0 would divide as a whole number does.
		encoded, _ := dag.EncodeValue(v) // A value decoded from JSON always encodes.
		if !strings.ContainsAny(string(encoded), ".e") {
			encoded += ".0"
		}
		return string(encoded), false
	default:
		return stepio.Text(v), true
	}
}
