package fromoozie

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
)

// These go round a command whose output is captured. All of it still reaches the log, and without pipefail a worker
// that has no bash would miss a failure. Each output is written as KEY<<END, which takes any key, also twice in a row.
const (
	beforeCapture = "set -o pipefail # sed makes outputs of the lines key=value and key: value\n"
	afterCapture  = ` |
  sed -nE 'p; s/[[:cntrl:]]$//; s/^[[:blank:]]*([^#!{[<=:[:blank:]]+)[[:blank:]]*[=:][[:blank:]]*(.*)/\1<<END_OF_VALUE\
\2\
END_OF_VALUE/w '"$TIDEWAY_OUTPUT"`
)

func (j *actionTranslator) shell() {
	j.is("", nil)
	j.refuseArchives()
	j.dropConfiguration("$OOZIE_ACTION_CONF_XML")
	lines, inPlace := j.gather()
	program := j.fixedIn(j.body, "exec")
	if program == "" {
		j.refuse("<exec> is empty")
	}
	// A bare name that is not shipped is more likely on PATH, unless the application has it.
	if name := path.Base(program); inPlace[name] != "" {
		program = "./" + name
	} else if j.inProject(program) != "" {
		from := j.locate(program).from
		inPlace[from], program = from, "./"+from
	}
	lines = append(lines, j.makeRunnable(inPlace, program)...)
	line := convert.Command(convert.Literal(program), j.all(j.body, "argument")...)
	if j.body.Child("capture-output") != nil {
		line = convert.Concat(convert.Literal(beforeCapture), line, convert.Literal(afterCapture))
	}
	// Exit status 99 would skip the task.
	j.task.Run, j.task.Env = convert.Join(append(lines, convert.Concat(line, convert.Literal(" || exit 1"))), "\n"), j.pairs("env-var")
}

func command(program string, args ...string) convert.Text {
	var words []convert.Text
	for _, arg := range args {
		words = append(words, convert.Literal(arg))
	}
	return convert.Command(convert.Literal(program), words...)
}

// gather returns the lines that bring the shipped files into the working directory, and where each name comes from.
func (j *actionTranslator) gather() (lines []convert.Text, inPlace map[string]string) {
	inPlace = map[string]string{}
	for _, file := range slices.Concat(j.libraries()) {
		inPlace[path.Base(file)] = file
	}
	if len(inPlace) > 0 {
		lines = append(lines, convert.Literal("cp -R lib/* ."))
	}
	for _, s := range j.shipments("file") {
		switch inPlace[s.name] = s.from; {
		case files.HasScheme(s.from):
			lines = append(lines, command("hdfs", "dfs", "-get", s.from, "./"+s.name))
		case s.from != s.name:
			lines = append(lines, command("cp", "-R", "--", s.from, s.name))
		}
	}
	return lines, inPlace
}

// makeRunnable returns the lines that let the program run, and let it call the other scripts by their names.
func (j *actionTranslator) makeRunnable(inPlace map[string]string, program string) (lines []convert.Text) {
	var locked []string
	var hasHelpers bool
	for _, name := range slices.Sorted(maps.Keys(inPlace)) {
		file := j.files[path.Join(path.Dir(j.File), inPlace[name])]
		isHelper := "./"+name != program && (path.Ext(name) == ".sh" || file != nil && bytes.HasPrefix(file.Data, []byte("#!")))
		if (isHelper || "./"+name == program) && (file == nil || file.Mode&0o100 == 0) {
			locked = append(locked, "./"+name)
		}
		hasHelpers = hasHelpers || isHelper
	}
	if locked != nil {
		lines = append(lines, command("chmod", slices.Insert(locked, 0, "+x")...))
	}
	if hasHelpers {
		lines = append(lines, convert.Literal(`PATH="$PWD:$PATH"`))
	}
	return lines
}

func (j *actionTranslator) ssh() {
	if j.body.Child("capture-output") != nil {
		j.refuse("the kind ssh captures no output: run ssh in a script, and write to $TIDEWAY_OUTPUT")
	}
	// In Oozie only the last command decides the result.
	command := j.fixedIn(j.body, "command")
	if strings.Contains(command, "|") {
		command = "set +e +o pipefail; " + command
	} else if strings.ContainsAny(command, ";\n") {
		command = "set +e; " + command
	}
	line := []convert.Text{convert.Literal(command)}
	split := func(text string) ([]string, error) { return action.SplitRemoteArgs(text), nil }
	for _, arg := range append(j.words(split, "args"), j.all(j.body, "arg")...) {
		line = append(line, convert.Word(arg))
	}
	j.task.Kind, j.task.Body = "ssh", convert.Fields{}.With("host", j.one("host")).With("command", convert.Join(line, " "))
}
