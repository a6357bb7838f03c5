package template

import (
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
)

// maxExpanded bounds a value that is made of variables, since each entry of env could double the previous entry. The
// kernel would refuse a longer value anyway.
const maxExpanded = 1 << 20

const literalDollarHint = "write $$ for a dollar sign"

// dollars matches $$, $NAME, ${NAME}, ${NAME:-text} and ${NAME:+text}, or else the start of a form that is refused.
var dollars = lazy.Regexp(`\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?:(:[-+])((?:\$\{\w+\}|[^{}])*))?\}|[{(])`)

// CompileEnv compiles text with {{ }} in which environment variables and a leading ~/ are expanded too. Only the
// author's own text is expanded, and never the value of a template or of another variable.
func CompileEnv(source string, names Names) (dag.Expr, []Fault) {
	return compileEnv(Env, source, names)
}

// CompileFolders is CompileEnv for a list of folders, in which a ~/ after each colon is expanded too. In other values
// that would be wrong, as in host:~/dir.
func CompileFolders(source string, names Names) (dag.Expr, []Fault) {
	return compileEnv(Folders, source, names)
}

func compileEnv(language dag.Language, source string, names Names) (dag.Expr, []Fault) {
	if isBacktickCommand(source) {
		return dag.Expr{}, []Fault{faultAt(0, "a command in backticks is not run here: use it in the task's script, or write the first one as {{ \"`\" }}")}
	}
	if !strings.ContainsAny(source, "$~") {
		return CompileText(source, names)
	}
	compiled := dag.Expr{Language: language, Source: source}
	return compiled, programOf(compiled).check(names)
}

// envPart evaluates one piece of a value: typed text, a variable or a hole.
type envPart func(*evaluation) (string, error)

func parseEnv(source string, language dag.Language) *program {
	holes, faults := findHoles(source)
	if faults != nil {
		return &program{faults: faults}
	}
	p := &envParser{source: source, language: language, faults: misplacedIdents(holes)}
	var parts []envPart
	done := 0
	for _, h := range holes {
		parts = append(append(parts, p.typed(done, h.start, done == 0)...), h.text)
		if trailing(source[done:h.start], "$")%2 == 1 {
			p.faults = append(p.faults, faultAt(h.start-1, "a template has no $ before its {{: remove it, or %s", literalDollarHint))
		}
		done = h.end
	}
	value := joined(append(parts, p.typed(done, len(source), done == 0)...))
	return &program{holes: holes, faults: p.faults, run: func(e *evaluation) (dag.Value, error) { return value(e) }}
}

type envParser struct {
	source   string
	language dag.Language
	faults   []Fault
}

// typed parses source[start:end], which has no {{ }}. leading is set at the start of a value, where ~/ is expanded.
func (p *envParser) typed(start, end int, leading bool) (parts []envPart) {
	text, done := p.source[start:end], 0
	if user, _, isPath := strings.Cut(text, "/"); leading && isPath && user == "~" {
		parts, done = append(parts, envVariable("HOME")), 1
	} else if leading && isPath && strings.HasPrefix(user, "~") && sqllex.WordLength(user[1:]) == len(user)-1 {
		p.faults = append(p.faults, faultAt(start, "%.60s is not expanded: write out that user's home folder, or begin with ~/ for the task's own", user))
	}
	for _, match := range dollars().FindAllStringSubmatchIndex(text, -1) {
		parts = append(parts, p.plain(text[done:match[0]]), p.dollar(start, match))
		done = match[1]
	}
	return append(parts, p.plain(text[done:]))
}

// plain returns the part for typed text with no variable in it.
func (p *envParser) plain(text string) envPart {
	if p.language != Folders || !strings.Contains(text, ":~/") {
		return fixed(text)
	}
	return func(e *evaluation) (string, error) {
		home, err := envVariable("HOME")(e)
		return strings.ReplaceAll(text, ":~/", ":"+home+"/"), err
	}
}

// dollar returns the part for one match of the dollars pattern. The offsets in match are relative to start.
func (p *envParser) dollar(start int, match []int) envPart {
	group := func(n int) string { return p.source[start+max(0, match[2*n]) : start+max(0, match[2*n+1])] }
	switch name := group(1) + group(2); {
	case group(3) != "":
		return alternative(name, group(3) == ":+", joined(p.typed(start+match[8], start+match[9], true)))
	case name != "":
		return envVariable(name)
	case group(0) == "$(":
		p.faults = append(p.faults, faultAt(start+match[0], "$( ) is not run here: use it in the task's script, or %s", literalDollarHint))
	case group(0) == "${":
		p.faults = append(p.faults, faultAt(start+match[0],
			"this is not ${NAME}, ${NAME:-text} or ${NAME:+text}: do the rest in the task's script, or %s", literalDollarHint))
	}
	return fixed("$")
}

func fixed(text string) envPart { return func(*evaluation) (string, error) { return text, nil } }

func joined(parts []envPart) envPart {
	return func(e *evaluation) (string, error) {
		var text strings.Builder
		for _, part := range parts {
			value, err := part(e)
			if err != nil {
				return "", err
			}
			if text.WriteString(value); text.Len() > maxExpanded {
				return "", fmt.Errorf("it is longer than %d MiB: pass large data with file()", maxExpanded>>20)
			}
		}
		return text.String(), nil
	}
}

func envVariable(name string) envPart {
	return func(e *evaluation) (string, error) {
		value, found, err := e.getenv(name)
		if err == nil && !found {
			err = fmt.Errorf("$%.250s is not set: set it earlier in env or on the worker, give a default with ${%.250[1]s:-text}, or %s", name, literalDollarHint)
		}
		return value, err
	}
}

// alternative implements ${NAME:-other} and, with ifSet, ${NAME:+other}.
func alternative(name string, ifSet bool, other envPart) envPart {
	return func(e *evaluation) (string, error) {
		value, _, err := e.getenv(name)
		if err == nil && (value != "") == ifSet {
			return other(e)
		}
		return value, err
	}
}

func (e *evaluation) getenv(name string) (value string, found bool, err error) {
	if e.scope.Getenv == nil {
		return "", false, nil
	}
	return e.scope.Getenv(name)
}

// EnvReferences returns the names of the environment variables that a source may read.
func EnvReferences(source string) (names []string) {
	if strings.Contains(source, "~/") {
		names = append(names, "HOME")
	}
	for _, groups := range dollars().FindAllStringSubmatch(source, -1) {
		names = append(append(names, groups[1]+groups[2]), EnvReferences(groups[4])...)
	}
	return names
}

// isBacktickCommand reports whether a value looks like a shell command in backticks: `date +%F`, but not `db.table`.
func isBacktickCommand(value string) bool {
	command, opened := strings.CutPrefix(value, "`")
	command, closed := strings.CutSuffix(command, "`")
	program, _, _ := strings.Cut(command, " ")
	return opened && closed && !strings.Contains(command, "`") && program != "" && strings.Trim(program, "abcdefghijklmnopqrstuvwxyz") == ""
}
