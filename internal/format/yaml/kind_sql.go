package yaml

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
)

var (
	sqlTemplate = nonBlank(templated("SQL", template.CompileSQL, template.LiteralSQL))

	queryKeys = []key[dag.Step]{
		input("url", "The database, as a postgres://, mysql:// or sqlite: URL.", nonBlank(textTemplate)).mandatory().calledElsewhere("conn_id", "dsn"),
		input("query", "The statements. What {{ }} gives is a value, and never SQL.", sqlTemplate).calledElsewhere("sql"),
		define("file", "A file that holds the statements.", refine(nonBlank(textTemplate), sqlFile),
			func(s *dag.Step, v dag.Expr) { setInput(s, "query", v) }),
	}
	checkKey = defineWith("check", "true fails the task unless the query has rows and all of them are true. A query is run afterwards to the same end.",
		shape{expected: "true or a query", scalar: dag.StringParam}, readCheck)

	sqlStep = step(dag.SQLStep, "a mapping with url and query",
		newTable("sql", adviseInKind, append(slices.Clone(queryKeys), checkKey)...), checkSQL)
	sqlWait = step(dag.SQLStep, "a mapping with url and query", newTable("a wait for sql", adviseInKind, queryKeys...), checkSQL)
)

func sqlFile(r *reader, _ field, path dag.Expr) dag.Expr {
	if r.scope.literal {
		return template.LiteralSQLFile(path)
	}
	return template.SQLFile(path)
}

func readCheck(r *reader, s *dag.Step, f field) {
	if truth, isBool := parseBool(f.text); isBool {
		if truth {
			setInput(s, "check", template.LiteralData(true))
		}
	} else if query, ok := sqlTemplate.read(r, f); ok {
		setInput(s, "check_query", query)
	} else {
		r.errorCount++
	}
}

func checkSQL(r *reader, f field, s dag.Step) {
	_, checks := s.Input["check_query"]
	if r.exclusive(f.node, []string{"query", "file"}, "keep one of them") == "" && !checks {
		r.errorf(f.node, `sql has nothing to run: add "query" or "file"`)
	}
}
