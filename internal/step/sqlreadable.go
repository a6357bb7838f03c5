package step

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// ReadableSQL writes the input of a sql step for people, with literals where the step binds values. It is never run.
func ReadableSQL(values dag.Values) string {
	in := input(values)
	lines := []string{"-- url: " + in.text("url")}
	if in.has("query") {
		lines = append(lines, readableQuery(in["query"]))
	}
	if in.has("check_query") {
		lines = append(lines, "-- check:", readableQuery(in["check_query"]))
	} else if in.has("check") {
		lines = append(lines, "-- check: "+in.text("check"))
	}
	return strings.Join(lines, "\n")
}

func readableQuery(query dag.Value) string {
	var text strings.Builder
	for _, part := range listOf(query) {
		fields, isPart := part.(dag.Values)
		switch in := input(fields); {
		case !isPart:
			text.WriteString(textOf(part))
		case in.has(template.PartValue):
			text.WriteString(readableValue(in[template.PartValue]))
		default:
			text.WriteString(in.text(template.PartSQL) + in.text(template.PartIdent))
		}
	}
	return strings.TrimSpace(text.String())
}

func readableValue(value dag.Value) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case string:
		return "'" + strings.ReplaceAll(value, "'", "''") + "'"
	default:
		return textOf(value)
	}
}
