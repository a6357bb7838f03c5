package sqlstep

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// token is a word, a symbol, quoted text, or a name or a value that a template gave.
type token struct {
	kind sqllex.Kind
	// blank holds the white space and the comments that come before the token.
	blank string
	// text is what was written. word is the same in upper case, and is empty for quoted text and for holes.
	text, word string
	// part is what the template gave for a hole.
	part template.SQLPart
	// opener is the index of the (, [ or CASE that the token stands in or closes, or -1.
	opener int
	// clause is the latest keyword of clauseWords, such as WHERE, that is in force at the token.
	clause string
}

// ownSQL returns a token of SQL that the step writes itself.
func ownSQL(text string) token { return token{kind: sqllex.Symbol, text: text, word: text} }

// with returns a token that holds value in place of t's value. It is marked as a secret if t is.
func (t token) with(value dag.Value) token {
	part := t.part
	part.Value = value
	if _, isText := value.(string); !isText {
		part.Quoted = nil
	}
	return token{kind: sqllex.Hole, blank: " ", part: part}
}

func (t token) isValue() bool { return t.part.Kind == template.ValuePart }

func (t token) value() dag.Value { return t.part.Value }

func (t token) is(words ...string) bool { return slices.Contains(words, t.word) }

// tokens holds one statement. Its methods tell what surrounds a value, without parsing the statement.
type tokens []token

var (
	clauseWords = []string{"SELECT", "FROM", "ON", "WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "SET", "UPDATE", "VALUES", "RETURNING"}
	comparisons = []string{"=", "==", "<>", "!=", "<=>", "<", "<=", ">", ">="}
	// operandLimits are the words at which an operand of a comparison ends, since they bind no tighter than it does.
	operandLimits = slices.Concat(clauseWords, comparisons, strings.Fields(`, ; := => AND OR XOR NOT IS IN BETWEEN LIKE
		WHEN THEN ELSE DISTINCT ALL BY AS ASC DESC RETURN QUALIFY UNION INTERSECT EXCEPT`))
)

// link fills in opener and clause.
func (ts tokens) link() tokens {
	opener, clause := -1, ""
	for i := range ts {
		t := &ts[i]
		if t.kind == sqllex.Word && ts.at(i-1).is(".", "@") {
			t.word = "" // This is a name, even if it is spelled like a keyword.
		}
		if ts.beginsClause(i) {
			clause = t.word
		}
		t.opener, t.clause = opener, clause
		if t.is("(", "[") || t.is("CASE") && !ts.at(i-1).is("END") {
			opener = i
		} else if ts.closes(i) {
			opener, clause = ts[opener].opener, ts[opener].clause
		}
	}
	return ts
}

// beginsClause reports whether token i is a keyword that starts a clause. The keywords in WITHIN GROUP, IS DISTINCT
// FROM and MySQL's VALUES() function do not.
func (ts tokens) beginsClause(i int) bool {
	switch ts[i].word {
	case "GROUP", "ORDER":
		return ts.at(i + 1).is("BY")
	case "FROM":
		return !ts.at(i - 1).is("DISTINCT")
	case "VALUES":
		return ts.at(i-1).clause != "UPDATE"
	default:
		return ts[i].is(clauseWords...)
	}
}

// at gives an empty token for an index outside the statement.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{opener: -1}
	}
	return ts[i]
}

func (ts tokens) closes(i int) bool {
	t := ts.at(i)
	return t.opener >= 0 && (t.is(")", "]") || t.is("END") && ts[t.opener].is("CASE"))
}

// function returns the word before the parenthesis that token i stands in.
func (ts tokens) function(i int) string { return ts.at(ts[i].opener - 1).word }

// isElement reports whether token i is by itself an element of a list in parentheses or brackets.
func (ts tokens) isElement(i int) bool {
	return ts.at(i-1).is("(", "[", ",") && ts.at(i+1).is(")", "]", ",")
}

// inList reports whether token i is an element of IN (...), and not a column of a subquery there.
func (ts tokens) inList(i int) bool {
	return ts.isElement(i) && ts.function(i) == "IN" && !ts.at(ts[i].opener+1).is("SELECT", "WITH", "VALUES")
}

// operandEnd returns the index just past an operator's left operand. In x NOT IN (...), that is the index of NOT.
func (ts tokens) operandEnd(operator int) int {
	if ts.at(operator - 1).is("NOT") {
		return operator - 1
	}
	return operator
}

// operandStart returns the index at which the left operand of an operator begins.
func (ts tokens) operandStart(operator int) (start int) {
	end := ts.operandEnd(operator)
	for start = end; start > 0; start-- {
		if last := start - 1; ts.closes(last) {
			start = ts[last].opener + 1
		} else if last == ts[end].opener || ts[last].is(operandLimits...) {
			break
		}
	}
	return start
}

func (ts tokens) operandBefore(operator int) tokens {
	return ts[ts.operandStart(operator):ts.operandEnd(operator)]
}

// operandAfter returns the operand that follows the operator at index i.
func (ts tokens) operandAfter(i int) tokens {
	end := i + 1
	for ; end < len(ts); end++ {
		if ts[end].opener != ts[i+1].opener {
			continue
		}
		// Two operands with no operator between them mean that the second is an alias or a keyword.
		previous, next := ts[end-1], ts[end]
		adjacent := (previous.kind != sqllex.Symbol || previous.is(")")) && next.kind != sqllex.Symbol && end > i+1
		joined := next.is("OVER", "FILTER", "COLLATE") || previous.is("OVER", "COLLATE")
		if ts.closes(end) || next.is(operandLimits...) || adjacent && !joined {
			break
		}
	}
	return ts[i+1 : end]
}

// comparedWith returns the operand that the value at index i is compared with, if the value is by itself the other
// operand. In the examples, ? is the value and x is what is returned.
func (ts tokens) comparedWith(i int) tokens {
	previous, next, opener := ts.at(i-1), ts.at(i+1), ts[i].opener
	isArgument := ts.isElement(i) && slices.Contains([]string{"GREATEST", "LEAST", "MAX", "MIN", "NULLIF"}, ts.function(i))
	switch {
	case ts[i].clause == "": // PRAGMA user_version = ? sets an option.
		return nil
	case next.is(comparisons...) || next.is("BETWEEN"): // ? = x, but not 1 + ? = x
		if ts.operandStart(i+1) != i {
			return nil
		}
		return ts.operandAfter(i + 1)
	case ts.inList(i): // x IN (?, 1)
		return ts.operandBefore(opener - 1)
	case isArgument && next.is(","): // LEAST(?, x)
		return ts.operandAfter(i + 1)
	case isArgument && !previous.is("("): // LEAST(x, ?)
		return ts.operandBefore(i - 1)
	case previous.is("WHEN") && next.is("THEN") && ts.at(opener).is("CASE"): // CASE x WHEN ? THEN
		return ts.operandAfter(opener)
	case next.kind == sqllex.Symbol && !next.is(",", ")", ";") || next.is("COLLATE"): // In ? + 1 the operand goes on.
		return nil
	case previous.is("AND") && ts.at(ts.operandStart(i-1)-1).is("BETWEEN"): // x BETWEEN 1 AND ?
		return ts.operandBefore(ts.operandStart(i-1) - 1)
	case previous.is("NOT") && ts.at(i-2).is("IS"): // x IS NOT ?
		return ts.operandBefore(i - 2)
	case previous.is(comparisons...) && !ts.assigns(i-1) || previous.is("BETWEEN", "IS"): // x = ?
		return ts.operandBefore(i - 1)
	default:
		return nil
	}
}

// assigns reports whether token i is the = of SET x = 1, or of MySQL's ON DUPLICATE KEY UPDATE x = 1.
func (ts tokens) assigns(i int) bool {
	return ts[i].is("=") && (ts[i].clause == "SET" || ts[i].clause == "UPDATE") && ts.at(ts.operandStart(i)-1).is("SET", "UPDATE", ",")
}

// replace returns a copy in which each token i is replaced by replacements[i], if set. Blanks and comments are kept.
func (ts tokens) replace(replacements map[int]tokens) tokens {
	replaced, blank := make(tokens, 0, len(ts)), ""
	for i, t := range ts {
		replacement, ok := replacements[i]
		if !ok {
			replacement = ts[i : i+1]
		}
		if blank += t.blank; len(replacement) > 0 {
			replaced = append(replaced, replacement...)
			replaced[len(replaced)-len(replacement)].blank, blank = blank, ""
		}
	}
	return replaced
}

// replaceValues calls fit for each value, and puts the tokens that fit returns in its place. With nil the value stays.
func (ts tokens) replaceValues(fit func(i int) tokens) tokens {
	replacements := map[int]tokens{}
	for i, t := range ts {
		if !t.isValue() {
			continue
		}
		if replacement := fit(i); replacement != nil {
			replacements[i] = replacement
		}
	}
	return ts.replace(replacements)
}

// join returns the SQL, with what write gives for each value.
func (ts tokens) join(write func(value token) string) string {
	var sql strings.Builder
	for i, t := range ts {
		sql.WriteString(t.blank)
		// A space keeps a value from merging with its neighbour: a minus before a negative number would begin a
		// comment.
		if previous := ts.at(i - 1); t.blank == "" && i > 0 && (t.isValue() && !previous.is("(", "[") || previous.isValue() && !t.is(")", "]", ",", "::")) {
			sql.WriteByte(' ')
		}
		if t.isValue() {
			sql.WriteString(write(t))
		} else {
			sql.WriteString(t.text)
		}
	}
	return sql.String()
}
