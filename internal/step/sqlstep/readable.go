package sqlstep

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// Readable writes the input of a sql step for people to read. The result is never run.
func Readable(in stepio.Input) string {
	lines := []string{"-- url: " + dburl.Redacted(in.Text("url"))}
	// A url that is a secret arrives masked, so that its dialect is not known.
	syntax := sqllex.Postgres
	if _, d, err := parseDatabaseURL(in.Text("url")); err == nil {
		syntax = d.syntax
	}
	if in.Has("query") {
		lines = append(lines, readableQuery(in["query"], syntax))
	}
	if in.Has("check_query") {
		lines = append(lines, "-- check:", readableQuery(in["check_query"], syntax))
	} else if in.Has("check") {
		lines = append(lines, "-- check: "+in.Text("check"))
	}
	return strings.Join(lines, "\n")
}

func readableQuery(query dag.Value, syntax sqllex.Dialect) string {
	parts := template.SQLParts(query)
	// A query that cannot be read is shown as it is.
	if expanded, err := expandedParts(parts, syntax); err == nil {
		parts = expanded
	}
	var text strings.Builder
	for _, part := range parts {
		switch literal, isText := literalOf(part.Value); {
		case part.Kind != template.ValuePart:
			text.WriteString(part.Text)
		case isText:
			text.WriteString(sqllex.QuoteText(literal))
		default:
			text.WriteString(literal)
		}
	}
	return strings.TrimSpace(text.String())
}
