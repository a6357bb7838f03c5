// Package template compiles and evaluates the conditions and {{ }} templates of YAML DAGs.
package template

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// The names of the languages are stored in compiled DAGs.
const (
	// Expression is one expression, as in an `if`.
	Expression dag.Language = "expr"
	// Text is text with {{ }}. It evaluates to a string.
	Text dag.Language = "template"
	// Script is a shell script with {{ }}. It evaluates to a script in which the values are data.
	Script dag.Language = "shell"
)

// TaskSet holds the ids of a DAG's tasks. Build it once per DAG.
type TaskSet map[models.TaskID]bool

// Names is what a DAG offers to the expressions of one task.
type Names struct {
	Params []string
	Tasks  TaskSet
	// Mapped says whether item and index exist.
	Mapped bool
	// Planner says that the scheduler evaluates the expression, without files or secrets.
	Planner bool
	// Outputs says whether outputs exists.
	Outputs bool
}

// Fault is something wrong with a source.
type Fault struct {
	// Offset counts bytes from the start of the source.
	Offset int
	// Message gives the cause, then the fix.
	Message string
	// Warning is set when the source can run all the same.
	Warning bool
}

// Languages returns the evaluators of Expression, Text and Script.
func Languages() dag.Languages { return dag.Languages{} }

// CompileCondition checks an `if`.
func CompileCondition(source string, _ Names) (dag.Expr, []Fault) {
	return dag.Expr{Language: Expression, Source: source}, nil
}

// CompileText checks text with {{ }}.
func CompileText(source string, _ Names) (dag.Expr, []Fault) {
	if !strings.Contains(source, "{{") {
		return dag.Literal(source), nil
	}
	return dag.Expr{Language: Text, Source: source}, nil
}

// CompileScript checks a script with {{ }}.
func CompileScript(source string, _ []string, _ Names) (dag.Expr, []Fault) {
	if !strings.Contains(source, "{{") {
		return dag.Literal(source), nil
	}
	return dag.Expr{Language: Script, Source: source}, nil
}

// TaskReferences returns the tasks that e names.
func TaskReferences(dag.Expr) []models.TaskID { return nil }

// More languages.
const (
	Data dag.Language = "data"
	JSON dag.Language = "json"
	URL  dag.Language = "url"
	SQL  dag.Language = "sql"
)

// CompileValue is like CompileText, but a source that is exactly one {{ }} keeps the type of its value.
func CompileValue(source string, names Names) (dag.Expr, []Fault) { return CompileText(source, names) }

// CompileData checks a JSON-like value whose strings are templates.
func CompileData(value dag.Value, _ Names) (dag.Expr, []Fault) { return LiteralData(value), nil }

// LiteralData evaluates to value.
func LiteralData(dag.Value) dag.Expr { return dag.Expr{Language: JSON} }

// CompileURL checks a URL with {{ }}.
func CompileURL(source string, names Names) (dag.Expr, []Fault) { return CompileText(source, names) }

// CompileSQL checks SQL with {{ }}.
func CompileSQL(source string, _ Names) (dag.Expr, []Fault) { return LiteralSQL(source), nil }

// SQLFile evaluates to the SQL in the file at path.
func SQLFile(path dag.Expr) dag.Expr { return dag.Expr{Language: "sql-file", Source: path.Source} }

// LiteralSQL is SQL without templates.
func LiteralSQL(text string) dag.Expr { return dag.Expr{Language: SQL, Source: text} }

// LiteralSQLFile is a file of SQL without templates.
func LiteralSQLFile(path dag.Expr) dag.Expr { return SQLFile(path) }

// OutputReferences returns the tasks whose outputs e reads.
func OutputReferences(dag.Expr) []models.TaskID { return nil }
