// Package template compiles and evaluates the conditions and {{ }} templates of YAML DAGs.
//
// A source is parsed into a program (program.go), in which each {{ }} is a hole (hole.go) with an expression. The expr
// files compile expressions with expr-lang, and replace its look-ups, arithmetic and comparisons with strict, exact ones.
//
// Each language decides how a value goes into the text around it, so that data never becomes code: see text.go (also
// URLs and HTML), env.go, data.go, glob.go, the sql files and the script files. A new language gets a name below, and
// is added to Languages and to parseProgram.
package template

import (
	"cmp"
	"fmt"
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
	// URL is Text whose values are percent-encoded, unless they are its beginning or its host.
	URL dag.Language = "url-data"
	// format1URL occurs only in DAGs that the first release compiled. It percent-encodes values only in the query.
	format1URL dag.Language = "url"
	// HTML is Text whose values are escaped, for use between tags or in quoted attributes.
	HTML dag.Language = "html"
	// Env is Text in which the environment variables that are typed are expanded.
	Env dag.Language = "env"
	// Folders is Env for a list such as PATH, in which each folder may begin with ~/.
	Folders dag.Language = "folders"
	// Data is JSON whose strings are templates.
	Data dag.Language = "data"
	// globs is Data whose strings are globs, in which values are escaped.
	globs dag.Language = "globs"
	// JSON is a value without templates.
	JSON dag.Language = "json"
	// SQL is SQL with {{ }}. It evaluates to a list of parts, which SQLParts reads.
	SQL dag.Language = "sql"

	// The source of a SQL file is the JSON of the dag.Expr that gives the file's path.
	sqlFile        dag.Language = "sql-file"
	literalSQLFile dag.Language = "literal-sql-file"
)

// TaskSet holds the ids of a DAG's tasks. Build it once per DAG.
type TaskSet map[models.TaskID]bool

// Names lists what the expressions of one task may refer to.
type Names struct {
	Params []string
	Tasks  TaskSet
	// Mapped is set if the task has a for_each, so that item and index exist.
	Mapped bool
	// Planner is set if the scheduler evaluates the expression, which then cannot call file() or read secrets.
	Planner bool
	// Outputs is set if the name "outputs" can be read, as in the poll and the cancel of an external job.
	Outputs bool
	// Notification is set if the expression is part of a message. It can then read notification, and cannot call
	// file().
	Notification bool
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

func faultAt(offset int, format string, args ...any) Fault {
	return Fault{Offset: offset, Message: fmt.Sprintf(format, args...)}
}

func warningAt(offset int, format string, args ...any) Fault {
	return Fault{Offset: offset, Message: fmt.Sprintf(format, args...), Warning: true}
}

func firstError(faults []Fault) (Fault, bool) {
	for _, fault := range faults {
		if !fault.Warning {
			return fault, true
		}
	}
	return Fault{}, false
}

// Languages returns the evaluators of every expression that this package compiles.
func Languages() dag.Languages {
	languages := dag.Languages{}
	for _, language := range []dag.Language{Expression, Text, Script, URL, format1URL, HTML, Env, Folders, Data, globs, JSON, SQL, sqlFile, literalSQLFile} {
		languages[language] = evaluator(language)
	}
	return languages
}

type evaluator dag.Language

func (e evaluator) Evaluate(source string, scope *dag.Scope) (dag.Value, error) {
	state := &evaluation{scope: scope, budget: cmp.Or(scope.Budget, &dag.Budget{}), tasks: map[models.TaskID]dag.Values{}, vars: map[string]*string{}}
	return programOf(dag.Expr{Language: dag.Language(e), Source: source}).evaluate(state)
}

// CompileCondition checks an `if`. It may be written with or without {{ }} around it.
func CompileCondition(source string, names Names) (dag.Expr, []Fault) {
	names.Planner = true
	h, wrapped := soleHole(source)
	if !wrapped {
		h = hole{expression: expressionOf(source)}
	}
	compiled, faults := compileHole(h, names)
	if _, failed := firstError(faults); !failed && !h.mayBeBool {
		faults = append(faults, faultAt(h.sourceAt, "%s is never true or false: compare it with something", h.quote()))
	}
	return compiled, faults
}

func CompileText(source string, names Names) (dag.Expr, []Fault) { return compile(Text, source, names) }

// CompileValue is like CompileText, but a source that is exactly one {{ }} keeps the type of its value.
func CompileValue(source string, names Names) (dag.Expr, []Fault) {
	if h, ok := soleHole(source); ok {
		return compileHole(h, names)
	}
	return CompileText(source, names)
}

func CompileHTML(source string, names Names) (dag.Expr, []Fault) { return compile(HTML, source, names) }

func CompileURL(source string, names Names) (dag.Expr, []Fault) { return compile(URL, source, names) }

func compileHole(h hole, names Names) (dag.Expr, []Fault) {
	p := program{holes: []hole{h}, faults: misplacedIdents([]hole{h})}
	return dag.Expr{Language: Expression, Source: strings.TrimSpace(h.source)}, p.check(names)
}

// compile checks a source whose value is text, and gives a literal when nothing in it is evaluated.
func compile(language dag.Language, source string, names Names) (dag.Expr, []Fault) {
	if !mayHaveHoles(source) {
		return dag.Literal(source), nil
	}
	compiled := dag.Expr{Language: language, Source: source}
	p := programOf(compiled)
	if len(p.holes) == 0 && len(p.faults) == 0 {
		return dag.Literal(source), nil
	}
	return compiled, p.check(names)
}
