package yaml

import (
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
)

var (
	commandForm = either("a script, or a list of a program and its arguments",
		nonBlank(form[dag.Command]{textShape, readScript}),
		refine(argumentsForm, checkArguments))

	shellForm = either("a program such as python3, or a list of a program and its arguments",
		refine(nonBlank(text), func(_ *reader, _ field, line string) []string { return strings.Fields(line) }),
		listOf("", text))

	// laterCommand is the poll or cancel command of an external job, which may read the outputs of submit.
	laterCommand = scoped(commandForm, func(names *template.Names) { names.Outputs = true })

	externalKeys = newTable("external", adviseInKind,
		define("submit", "Starts the job, and writes its id as an output.", commandForm,
			func(e *external, v dag.Command) { e.submit = v }).mandatory(),
		define("poll", "Prints running, success or failed.", laterCommand,
			func(e *external, v dag.Command) { e.Poll = v }).mandatory().calledElsewhere("status"),
		define("cancel", "Stops the job.", laterCommand,
			func(e *external, v dag.Command) { e.Cancel = &v }).calledElsewhere("kill"),
	)
)

const defaultEvery = time.Minute

type external struct {
	dag.External
	submit dag.Command
}

func (t *taskDraft) setExternal(e external) {
	e.Every = defaultEvery
	t.Commands, t.External = []dag.Command{e.submit}, &e.External
}

func readScript(r *reader, f field) (dag.Command, bool) {
	r.warnOfPlainScript(f.node)
	shell := r.scope.shell
	script, ok := templated("a script", func(source string, names template.Names) (dag.Expr, []template.Fault) {
		return template.CompileScript(source, shell, names)
	}, dag.Literal).convert(r, f)
	return dag.Command{Script: script, Shell: shell}, ok
}

// warnOfPlainScript warns if YAML changes the meaning of a script that has no quotes around it.
func (r *reader) warnOfPlainScript(n *node) {
	// Skip a script that starts far along its line, as only in generated files, because finding it there is slow.
	const farOut = 200
	switch {
	case !n.isPlain() || n.column > farOut:
	case n.commented && endsInQuote(n.text):
		r.warnf(n, `YAML takes " #" for the start of a comment, which cuts this script short: %s`, quoteIt)
	case !strings.HasPrefix(n.typed(), n.text):
		r.warnf(n, "YAML joins the lines of this script into one: write | after the key to keep them apart, or > to join them")
	}
}

// endsInQuote reports whether a shell would still be inside quotes at the end of a script.
func endsInQuote(script string) bool {
	var open byte
	for i := 0; i < len(script); i++ {
		switch c := script[i]; {
		case c == '\\' && open != '\'':
			i++
		case c == open:
			open = 0
		case open == 0 && (c == '"' || c == '\''):
			open = c
		}
	}
	return open != 0
}

func checkArguments(r *reader, f field, args []dag.Expr) dag.Command {
	if len(args) == 0 || args[0].IsZero() {
		r.errorf(f.node, "%s names no program: begin the list with one, as in [./load.sh, eu]", f.name)
	} else if word, _, spaced := strings.Cut(args[0].Source, " "); spaced && args[0].Language == "" && !strings.Contains(word, "/") {
		r.warnf(f.node, "all of %.60q is taken as the name of a program: "+
			"make each argument an item of the list, or write the command as text", args[0].Source)
	}
	return dag.Command{Args: args}
}
