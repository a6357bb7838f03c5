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

// beforeCapture and afterCapture wrap a command to turn its key=value lines into task outputs, while still logging
// them. pipefail is set because a worker without bash would otherwise miss the command's failure. Each output is
// written in the KEY<<END form, which accepts any key, even twice in a row.
const (
	beforeCapture = "set -o pipefail # sed makes outputs of the lines key=value and key: value\n"
	afterCapture  = ` |
  sed -nE 'p; s/[[:cntrl:]]$//; s/^[[:blank:]]*([^#!{[<=:[:blank:]]+)[[:blank:]]*[=:][[:blank:]]*(.*)/\1<<END_OF_VALUE\
\2\
END_OF_VALUE/w '"$TIDEWAY_OUTPUT"`
)

func (a *actionTranslator) shell() {
	a.setKind("", nil)
	a.refuseArchives()
	a.dropConfiguration("$OOZIE_ACTION_CONF_XML")
	lines, inPlace := a.copyCommands()
	program := a.evaluateChild(a.body, "exec")
	if program == "" {
		a.cannotConvert("<exec> is empty")
	}
	// A program that is neither shipped nor in the application is left to be found on PATH.
	if name := path.Base(program); inPlace[name] != "" {
		program = "./" + name
	} else if a.inProject(program) != "" {
		from := a.locate(program).from
		inPlace[from], program = from, "./"+from
	}
	lines = append(lines, a.makeRunnable(inPlace, program)...)
	line := convert.Command(convert.Literal(program), a.childTexts(a.body, "argument")...)
	if a.body.Child("capture-output") != nil {
		line = convert.Concat(convert.Literal(beforeCapture), line, convert.Literal(afterCapture))
	}
	// Turn every failure into exit status 1, since status 99 would make Tideway skip the task.
	a.task.Run, a.task.Env = convert.Join(append(lines, convert.Concat(line, convert.Literal(" || exit 1"))), "\n"), a.pairs("env-var")
}

func command(program string, args ...string) convert.Text {
	var words []convert.Text
	for _, arg := range args {
		words = append(words, convert.Literal(arg))
	}
	return convert.Command(convert.Literal(program), words...)
}

// copyCommands returns the script lines that copy the shipped files into the working directory. inPlace maps each
// file's name in that directory to its source.
func (a *actionTranslator) copyCommands() (lines []convert.Text, inPlace map[string]string) {
	inPlace = map[string]string{}
	for _, file := range slices.Concat(a.libraries()) {
		inPlace[path.Base(file)] = file
	}
	if len(inPlace) > 0 {
		lines = append(lines, convert.Literal("cp -R lib/* ."))
	}
	for _, s := range a.shippedFiles("file") {
		switch inPlace[s.name] = s.from; {
		case files.HasScheme(s.from):
			lines = append(lines, command("hdfs", "dfs", "-get", s.from, "./"+s.name))
		case s.from != s.name:
			lines = append(lines, command("cp", "-R", "--", s.from, s.name))
		}
	}
	return lines, inPlace
}

// makeRunnable returns the lines that make the program executable, and let it call the other shipped scripts by name.
func (a *actionTranslator) makeRunnable(inPlace map[string]string, program string) (lines []convert.Text) {
	var locked []string
	var hasHelpers bool
	for _, name := range slices.Sorted(maps.Keys(inPlace)) {
		file := a.files[path.Join(path.Dir(a.File), inPlace[name])]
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

func (a *actionTranslator) ssh() {
	if a.body.Child("capture-output") != nil {
		a.cannotConvert("the kind ssh captures no output: run ssh in a script, and write to $TIDEWAY_OUTPUT")
	}
	// In Oozie only the last command decides the result, so turn off the shell options that fail on an earlier command.
	command := a.evaluateChild(a.body, "command")
	if strings.Contains(command, "|") {
		command = "set +e +o pipefail; " + command
	} else if strings.ContainsAny(command, ";\n") {
		command = "set +e; " + command
	}
	line := []convert.Text{convert.Literal(command)}
	split := func(text string) ([]string, error) { return action.SplitRemoteArgs(text), nil }
	for _, arg := range append(a.words(split, "args"), a.childTexts(a.body, "arg")...) {
		line = append(line, convert.Word(arg))
	}
	a.task.Kind, a.task.Body = "ssh", convert.Fields{}.With("host", a.childText("host")).With("command", convert.Join(line, " "))
}
