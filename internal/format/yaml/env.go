package yaml

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
)

var (
	envTemplate     = expanded("text with variables", template.CompileEnv)
	foldersTemplate = expanded("a list of folders", template.CompileFolders)

	envForm = form[dag.Env]{shape{expected: `a mapping of variables to text, as in "LANG: C"`, values: &envTemplate.shape}, readEnv}

	validVariable = keyRule(`%.60q cannot name a variable: write "NAME: value", with no = or space in the name`,
		func(c rune) bool { return c == '=' || unicode.IsSpace(c) })

	argumentsForm = form[[]dag.Expr]{listOf("", textTemplate).shape, readArguments}
)

// expanded returns a form for text in which $NAME and a leading ~/ are expanded, even under `template: false`.
func expanded(purpose string, compile compiler) form[dag.Expr] {
	return form[dag.Expr]{textTemplate.shape, func(r *reader, f field) (dag.Expr, bool) {
		if !strings.ContainsAny(f.text, "$~`") {
			return textTemplate.convert(r, f)
		}
		return r.compileShared(f.node, purpose, func(source string, names template.Names) (dag.Expr, []template.Fault) {
			if r.scope.literal {
				source = strings.NewReplacer("{{", `{{ "{{" }}`, "{%", `{{ "{%" }}`).Replace(source)
			}
			return compile(source, names)
		})
	}}
}

func readEnv(r *reader, f field) (env dag.Env, ok bool) {
	ok = true
	for _, e := range f.entries {
		if removes(e) || r.stopped() {
			continue
		}
		validKey, as := validVariable(r, e.key), envTemplate
		if strings.HasSuffix(e.key.text, "PATH") {
			as = foldersTemplate
		}
		if value, valid := as.read(r, field{e.value, clip(e.key.text)}); valid && validKey {
			env = append(env, dag.EnvEntry{Name: e.key.text, Value: value})
		} else {
			ok = false
		}
	}
	return env, ok
}

// removes reports whether the value of an entry is an explicit null, which drops an inherited entry.
func removes(e entry) bool { return e.value.isNull() && !e.value.isBlank() }

// mergeEnv merges inherited variables (far) with nearer variables, in order. An overridden entry is kept if a later
// entry reads its value, as in "PATH: /opt/bin:$PATH". Otherwise it is dropped, since its template may name something
// that this DAG does not have.
func mergeEnv(far, near *node) *node {
	if far.kind != mappingNode || near.kind != mappingNode {
		return near
	}
	var kept []entry
	unread := map[string]bool{}
	for _, e := range slices.Backward(slices.Concat(far.entries, near.entries)) {
		if unread[e.key.text] {
			continue
		}
		kept, unread[e.key.text] = append(kept, e), true
		for _, name := range template.EnvReferences(e.value.text) {
			delete(unread, name)
		}
	}
	joined, removed := near.derive(mappingNode), map[string]bool{}
	for _, e := range near.entries {
		removed[e.key.text] = removes(e)
	}
	for _, e := range slices.Backward(kept) {
		if removes(e) || !removed[e.key.text] {
			joined.addEntry(e)
		}
	}
	return joined
}

// readArguments reads the list of a program and its arguments.
func readArguments(r *reader, f field) ([]dag.Expr, bool) {
	var before []string
	return listOf("", form[dag.Expr]{textTemplate.shape, func(r *reader, item field) (dag.Expr, bool) {
		as := textTemplate
		if namesVariable(item.text) && !expandsItself(before) {
			as = envTemplate
		}
		before = append(before, item.text)
		return as.convert(r, item)
	}}).convert(r, f)
}

// wordWithVariable matches one word, such as a path or an option, that begins with ~/ or has $NAME in capitals.
var wordWithVariable = sync.OnceValue(func() *regexp.Regexp {
	const (
		variable = `\$[A-Z][A-Z0-9_]*\b|\$\{[A-Z][A-Z0-9_]*(?::[-+][^{}]*)?\}`
		rest     = `(?:[\pL\pN_./:=,@+%*$-]|\{\{.*\}\}|` + variable + `)*`
	)
	return regexp.MustCompile(`^(?:~/|` + rest + `(?:` + variable + `))` + rest + `$`)
})

// namesVariable reports whether an argument uses an environment variable, as $HOME/in and --day=$DAY do. It returns
// false for a script, a pattern or a class name, in which $ has another meaning.
func namesVariable(argument string) bool {
	return strings.ContainsAny(argument, "$~") && wordWithVariable().MatchString(argument)
}

// expandsItself reports whether the next argument goes to a program that expands variables itself, such as ssh or sh
// -c. before holds the arguments that precede it.
func expandsItself(before []string) bool {
	names := func(programs ...string) bool {
		return slices.ContainsFunc(before, func(word string) bool { return slices.Contains(programs, path.Base(word)) })
	}
	if names("ssh", "envsubst") {
		return true
	}
	if !names("sh", "bash", "dash", "ash", "ksh", "zsh", "su") {
		return false
	}
	option := before[len(before)-1]
	return strings.HasPrefix(option, "-") && strings.HasSuffix(option, "c")
}
