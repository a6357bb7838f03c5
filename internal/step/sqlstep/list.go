package sqlstep

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// expandLists replaces each list value inside IN (...) with its elements. Nulls are dropped, since null equals nothing,
// and a single null would make NOT IN unknown for every row.
func expandLists(ts tokens, syntax sqllex.Dialect) tokens {
	// replacements maps a token's index to the tokens that replace it. filled has the index of each ( whose list has an
	// element so far.
	replacements, filled := map[int]tokens{}, map[int]bool{}
	for i, t := range ts {
		if ts.function(i) != "IN" || t.is(",") {
			continue
		}
		if ts.closes(i) {
			if !filled[t.opener] && i > t.opener+1 {
				fillEmptyList(ts, i, syntax, replacements)
			}
			continue
		}
		elements := ts[i : i+1]
		if t.isValue() && ts.inList(i) {
			elements = listElements(t, columnCount(ts.operandBefore(t.opener-1)) > 1)
			replacements[i] = elements
		}
		if ts[i-1].is(",") && (len(elements) == 0 || !filled[t.opener]) {
			replacements[i-1] = nil
		}
		filled[t.opener] = filled[t.opener] || len(elements) > 0
	}
	return ts.replace(replacements).link()
}

// listElements returns the elements of a list that are not null. Where rows are compared, each inner list is a row.
func listElements(t token, areRows bool) (list tokens) {
	for _, value := range stepio.List(t.value()) {
		if row, isRow := value.([]dag.Value); isRow && areRows {
			if !slices.Contains(row, nil) {
				list = list.appendElement(slices.Concat(tokens{ownSQL("(")}, t.withEach(row), tokens{ownSQL(")")})...)
			}
		} else if value != nil {
			list = list.appendElement(t.with(value))
		}
	}
	return list
}

// withEach returns a token like t for each of values, with commas between them.
func (t token) withEach(values []dag.Value) (list tokens) {
	for _, value := range values {
		list = list.appendElement(t.with(value))
	}
	return list
}

func (ts tokens) appendElement(element ...token) tokens {
	if len(ts) > 0 {
		ts = append(ts, ownSQL(","))
	}
	return append(ts, element...)
}

// fillEmptyList rewrites an empty IN (), which most databases refuse, so that IN is false and NOT IN is true for every
// row, even if the operand is null. closer is the index of the list's closing parenthesis.
func fillEmptyList(ts tokens, closer int, syntax sqllex.Dialect, replacements map[int]tokens) {
	in := ts[closer].opener - 1
	start, operand := ts.operandStart(in), ts.operandBefore(in)
	switch {
	case syntax == sqllex.SQLite:
		// SQLite takes an empty list.
	case syntax == sqllex.MySQL:
		replacements[closer] = tokens{ownSQL("SELECT NULL" + strings.Repeat(", NULL", columnCount(operand)-1) + " FROM DUAL WHERE FALSE"), ownSQL(")")}
	case len(operand) > 0:
		// The test is rewritten to a constant, since an empty subquery would need the operand's type on Postgres, and
		// Hive allows subqueries in few places. The operand stays in the SQL, so that a mistake in it is still an
		// error.
		verdict := ") IS NULL AND 1 = 0"
		if ts[in-1].is("NOT") {
			verdict, replacements[in-1] = ") IS NULL OR 1 = 1", nil
		}
		first := ts[start]
		first.blank = ""
		replacements[start] = tokens{ownSQL("("), ownSQL("("), first}
		replacements[in], replacements[in+1] = tokens{ownSQL(verdict)}, nil
	}
}

// columnCount returns the number of columns of a row such as (a, b), and 1 for any other operand.
func columnCount(operand tokens) int {
	if operand.at(0).is("ROW") {
		operand = operand[1:]
	}
	count, row := 1, operand.at(len(operand)-1)
	if !operand.at(0).is("(") || operand.at(1).opener != row.opener || operand.at(1).is("SELECT", "WITH") {
		return count
	}
	for _, t := range operand {
		if t.is(",") && t.opener == row.opener {
			count++
		}
	}
	return count
}

// expandedParts is expandLists for a query that is not split into statements, as for Hive or for display.
func expandedParts(parts []template.SQLPart, syntax sqllex.Dialect) ([]template.SQLPart, error) {
	// Without a delimiter, all of the query is one statement.
	s := &splitter{syntax: syntax, source: "query", line: 1}
	if err := s.readAll(parts); err != nil {
		return nil, err
	}
	var expanded []template.SQLPart
	for _, t := range expandLists(s.current.tokens.link(), syntax) {
		if t.kind == sqllex.Hole {
			expanded = append(expanded, template.SQLPart{Text: t.blank}, t.part)
		} else {
			expanded = append(expanded, template.SQLPart{Text: t.blank + t.text})
		}
	}
	return append(expanded, template.SQLPart{Text: s.blank.String()}), nil
}
