package fromazkaban

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// script builds the values of the keys `run` and `env` of a job's task.
type script struct {
	*jobPlanner
	plan  *jobplan.Plan
	lines []convert.Text
	// used holds the placeholders that the task's commands, environment and property file refer to.
	used []placeholder
}

// skipStatus matches code that may exit with 99. That status skips a task, but fails an Azkaban job.
var skipStatus = regexp.MustCompile(`(?i)(?:exit|return)\W{1,3}99\b`)

func (s *script) write() error {
	s.node.task.Env = map[string]convert.Text{}
	properties := s.propertyLines()
	if err := s.checkTranslatable(properties...); err != nil {
		return err
	}
	s.used = s.usedIn(append(textsOf(s.plan), properties...)...)
	s.addGuards()
	if err := s.setEnv(); err != nil {
		return err
	}
	if s.node.mayHaveOutputs() {
		s.lines = append(s.lines, convert.Literal(`export `+jobplan.OutputFileVariable+`="$TIDEWAY_OUTPUT"`))
	}
	s.addPropertyFile(properties)
	maySkip := s.node.code.matches(skipStatus)
	if maySkip || !s.inlineShellScript() {
		for _, args := range s.plan.Commands {
			line := s.command(args)
			if maySkip {
				line = convert.Concat(line, convert.Literal(" || exit 1"))
			}
			s.lines = append(s.lines, line)
		}
	}
	s.node.task.Run = convert.Join(s.lines, "\n")
	return nil
}

// addGuards makes the task fail if a variable is undefined, as the job would.
func (s *script) addGuards() {
	for _, p := range s.used {
		if p.mayBeUnset {
			s.lines = append(s.lines, convert.Concat(convert.Literal("test -n "), p.text(),
				convert.Literal(fmt.Sprintf(` || { echo "%s is not set: give --param %[1]s=VALUE" >&2; exit 1; }`, p.name))))
		}
	}
}

func (s *script) setEnv() error {
	const jobName = "JOB_NAME"
	for _, name := range slices.Sorted(maps.Keys(s.plan.Env)) {
		switch value := s.value(s.plan.Env[name]); {
		case name == jobName && !s.node.code.mentions(jobName) && !s.node.code.hasOpaqueCode():
		case value.Has(convert.VariablePart) && syntax.ValidName(name):
			s.lines = append(s.lines, convert.Concat(convert.Literal("export "+name+"="), convert.Word(value)))
		case value.Has(convert.VariablePart) || len(strings.Fields(name)) != 1 || name != strings.TrimSpace(name):
			return &jobplan.PropertyError{Key: "env." + name, Problem: "a task cannot set a variable of this name; keep to letters, digits and _"}
		default:
			s.node.task.Env[name] = value
		}
	}
	return nil
}

// inlineShellScript turns the single command bash -c "..." into the task's own script, where templates keep values from
// being read as code. It reports whether it could.
func (s *script) inlineShellScript() bool {
	args := s.plan.Commands[0]
	if len(s.plan.Commands) > 1 || len(args) != 3 || args[1] != "-c" || !slices.Contains([]string{"sh", "bash", "/bin/sh", "/bin/bash"}, args[0]) {
		return false
	}
	text := s.text(args[2], codeSeparators, placeholder.text)
	// The job's shell ran any shell syntax in a property's default, but a template would quote it as plain text.
	isCode := func(p placeholder) bool {
		return p.hasDefault && !convert.IsPlain(markPattern.ReplaceAllString(s.withDefaults(p.defaultText), "0"))
	}
	if strings.TrimSpace(args[2]) == "" || text.Has(convert.VariablePart) || slices.ContainsFunc(s.usedIn(args[2]), isCode) || !s.isSafe(text) {
		return false
	}
	// Setting Shell also switches off -e and pipefail, as in bash -c.
	s.node.task.Shell, s.lines = args[0], append(s.lines, text)
	return true
}

// isSafe reports whether no template value in code can be run as shell code. The template compiler makes that check.
func (s *script) isSafe(code convert.Text) bool {
	names := template.Names{Tasks: s.flow.ids}
	for _, p := range s.used {
		names.Params = append(names.Params, p.param.Name)
	}
	_, problems := template.CompileScript(code.Template(), nil, names)
	return len(problems) == 0
}

// command returns the script line for an argument list. If the template compiler refuses the line because the program
// would read a value as code, the values are passed in environment variables instead. The task's shell then cannot run
// them, and the program gets the same text as in Azkaban.
func (s *script) command(args []string) convert.Text {
	line := func(part func(placeholder) convert.Text) convert.Text {
		var words []convert.Text
		for _, arg := range args {
			words = append(words, s.text(arg, valueSeparators, part))
		}
		return convert.Command(words[0], words[1:]...)
	}
	if direct := line(placeholder.text); s.isSafe(direct) {
		return direct
	}
	return line(func(p placeholder) convert.Text {
		if p.kind != expressionPlaceholder {
			return p.text()
		}
		if p.name != "" {
			s.flow.notef(convert.Warning, s.useOf(p.name), "a program may read the value of ${%s} as code, as it could before: "+
				"pass it as an argument of its own, or give its parameter a pattern", p.name)
		}
		return convert.Variable(s.variableFor(p))
	})
}

var notInName = regexp.MustCompile(`\W`)

// variableFor returns an environment variable of the task that holds the value of p, and adds it if there is none.
func (s *script) variableFor(p placeholder) string {
	env, stem := s.node.task.Env, "VALUE_"+strings.ToUpper(notInName.ReplaceAllString(cmp.Or(p.name, "1"), "_"))
	for name, n := stem, 2; ; name, n = fmt.Sprint(stem, "_", n), n+1 {
		if _, own := s.plan.Env[name]; !own && (env[name] == nil || slices.Equal(env[name], p.text())) {
			env[name] = p.text()
			return name
		}
	}
}

var (
	propertyFilePattern = regexp.MustCompile(jobplan.PropFileVariable)
	// encodedMark matches a mark that EncodeProperties has escaped.
	encodedMark = regexp.MustCompile(`\\uFDD0(\d+)\\uFDD1`)
)

// propertyLines returns the lines of JOB_PROP_FILE as marked text, or nil if the job's code never names that file.
func (s *script) propertyLines() []string {
	code := s.node.code
	if !code.matches(propertyFilePattern) {
		return nil
	}
	values := maps.Clone(s.plan.Properties)
	maps.DeleteFunc(values, func(key, _ string) bool {
		_, ofSite := s.flow.site.Properties[key]
		return (isBuiltIn(key) || key == proxyUserKey || ofSite || key == "command" || strings.HasPrefix(key, "command.")) && !code.hasName(key)
	})
	// A run or a parent job can set a property even if no other property uses it as a variable.
	s.mayVary = func(name string) bool { return !s.flow.inlined[name] }
	for key, value := range values {
		if marked, ok := s.Variable(key, value, true); ok && code.hasName(key) && convert.IsPlain(value) && !strings.ContainsAny(value, ":=") {
			values[key] = marked
		}
	}
	encoded := encodedMark.ReplaceAllString(string(java.EncodeProperties(values)), markStart+"${1}"+markEnd)
	return strings.Split(strings.TrimSuffix(encoded, "\n"), "\n")
}

// addPropertyFile makes the script write JOB_PROP_FILE before its commands.
func (s *script) addPropertyFile(lines []string) {
	f, n := s.flow, s.node
	at, reads := n.code.find(propertyFilePattern)
	if !reads {
		if n.code.hasOpaqueCode() {
			f.notef(convert.Changed, n.At, "job %s runs a jar, or a script outside the project, and no longer has JOB_PROP_FILE: "+
				"if that reads it, pass the values as arguments or under env", n.Name)
		}
		return
	}
	if at.File == "" {
		at = n.At
	}
	f.notef(convert.Changed, at, "JOB_PROP_FILE is now written by the task. It lacks what only a run or a parent defines, and those keys of Azkaban "+
		"and the site that the code does not name; the values of templates are not escaped. Pass the values as arguments or under env instead")
	words := []convert.Text{convert.Literal(`printf '%s\n'`)}
	for _, line := range lines {
		words = append(words, convert.Word(s.value(line)))
	}
	n.task.Env[jobplan.PropFileVariable] = convert.Expression(`file("")`)
	s.lines = append(s.lines, convert.Concat(convert.Join(words, " \\\n  "), convert.Literal(` > "$`+jobplan.PropFileVariable+`"`)))
}
