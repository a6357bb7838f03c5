package sqlstep

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// HiveQuery writes a query with its values as literals, since Hive's clients bind none.
func HiveQuery(evaluated dag.Value) (_ string, err error) {
	parts := template.SQLParts(evaluated)
	// A query is lexed only where that is needed, since it may hold a client's own commands, which are not SQL.
	if slices.ContainsFunc(parts, mayBeList) || len(parts) > 1 && slices.ContainsFunc(parts, escapesQuote) {
		if parts, err = expandedParts(parts, sqllex.Hive); err != nil {
			return "", err
		}
	}
	var query strings.Builder
	for _, part := range parts {
		switch {
		case part.Kind == template.TextPart:
			query.WriteString(part.Text)
		case part.Kind == template.ValuePart:
			query.WriteString(hiveLiteral(part.Value))
		case isHiveName(part.Text):
			query.WriteString(sqllex.Hive.QuoteName(part.Text))
		default:
			return "", fmt.Errorf("%.60q cannot be a name in Hive: give ident() letters, digits and _, with dots between names", part.Text)
		}
	}
	return query.String(), nil
}

func isHiveName(name string) bool {
	return !slices.Contains(strings.Split(name, "."), "") && !strings.ContainsFunc(name, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsNumber(c) && !strings.ContainsRune("_ .", c)
	})
}

// mayBeList reports whether a part is a list or null. Null counts because IN (...) treats it as an empty list.
func mayBeList(part template.SQLPart) bool {
	_, isList := part.Value.([]dag.Value)
	return isList || part.Kind == template.ValuePart && part.Value == nil
}

// escapesQuote reports whether a part is SQL with \' or \" in it. Hive and the template scanner then disagree about
// where quoted text ends, so a value might land inside quotes.
func escapesQuote(part template.SQLPart) bool {
	return part.Kind == template.TextPart && (strings.Contains(part.Text, `\'`) || strings.Contains(part.Text, `\"`))
}

func hiveLiteral(value dag.Value) string {
	text, isText := literalOf(value)
	switch {
	case !isText && strings.HasPrefix(text, "-"):
		// Without parentheses, a negative number after a minus would begin a comment.
		return "(" + text + ")"
	case !isText:
		return text
	}
	// Hive's clients expand ${...} and look for ; and comments before they parse quotes, so those characters are
	// escaped.
	var literal strings.Builder
	for i, c := range []byte(text) {
		if c < ' ' || strings.IndexByte("\\'\";$`", c) >= 0 || c == '-' && i > 0 && text[i-1] == '-' {
			fmt.Fprintf(&literal, `\%03o`, c)
		} else {
			literal.WriteByte(c)
		}
	}
	return "'" + literal.String() + "'"
}
