package sqlstep

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

// postgresEscapes never writes two backslashes in a row, since in an encoding such as SJIS the first might be read as
// the end of the character before it. Line breaks are escaped so that errors name the right line.
var postgresEscapes = strings.NewReplacer(`\`, `\134`, "\n", `\n`)

// quotePostgres gives a literal that means the same whatever standard_conforming_strings is set to.
func quotePostgres(text string) string {
	if strings.ContainsAny(text, "\\\n") {
		return "E" + sqllex.QuoteText(postgresEscapes.Replace(text))
	}
	return sqllex.QuoteText(text)
}

// adaptForPostgres writes a list as an array where Postgres expects an array, and adds needed casts and parentheses.
func adaptForPostgres(ts tokens) tokens {
	return ts.replaceValues(func(i int) tokens {
		t := ts[i]
		list, isList := t.value().([]dag.Value)
		literal, isText := literalOf(t.value())
		function := ts.function(i)
		switch alone := ts.isElement(i); {
		case alone && (isList || t.value() == nil) && slices.Contains([]string{"ANY", "SOME", "ALL"}, function):
			// Nulls are dropped from the array, as expandLists drops them from IN (...).
			return tokens{t.with(arrayText(slices.DeleteFunc(slices.Clone(list), func(v dag.Value) bool { return v == nil })))}
		case isList && castsToArray(ts, i):
			return tokens{t.with(arrayText(list))}
		case isList && alone && function == "ARRAY" && ts[i-1].is("[") && ts[i+1].is("]"):
			return append(tokens{}, t.withEach(list)...)
		case isList && alone && (function == "UNNEST" || function == "CARDINALITY" || strings.HasPrefix(function, "ARRAY_")):
			if len(list) == 0 {
				return tokens{ownSQL("ARRAY[]::text[]")}
			}
			return slices.Concat(tokens{ownSQL("ARRAY"), ownSQL("[")}, t.withEach(list), tokens{ownSQL("]")})
		case ts.isKey(i, "GROUP") && dag.TypeOf(t.value()) != dag.IntegerParam:
			// Postgres groups by a constant only if it has a type.
			return tokens{ownSQL("CAST"), ownSQL("("), t, ownSQL("AS text)")}
		case !isText && strings.HasPrefix(literal, "-") && ts.at(i+1).is("::"):
			// The cast would bind tighter than the minus.
			return tokens{ownSQL("("), t, ownSQL(")")}
		default:
			return nil
		}
	})
}

// castsToArray reports whether token i is followed by a cast such as ::int[] or AS double precision[].
func castsToArray(ts tokens, i int) bool {
	if !ts.at(i+1).is("::", "AS") {
		return false
	}
	for j := i + 2; j < len(ts); j++ {
		t := ts[j]
		inTypeName := t.kind != sqllex.Symbol && !t.is(operandLimits...) || t.is(".", "(") || t.opener > i
		if t.is("[") || !inTypeName {
			return t.is("[")
		}
	}
	return false
}

// arrayText is the text form of an array, whose elements take the type that their place calls for.
func arrayText(list []dag.Value) string {
	escapes := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	elements := make([]string, len(list))
	for i, element := range list {
		switch element := element.(type) {
		case nil:
			elements[i] = "NULL"
		case []dag.Value:
			elements[i] = arrayText(element)
		default:
			elements[i] = `"` + escapes.Replace(stepio.Text(element)) + `"`
		}
	}
	return "{" + strings.Join(elements, ",") + "}"
}
