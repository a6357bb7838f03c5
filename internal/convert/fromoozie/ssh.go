package fromoozie

import (
	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
)

func (j *job) ssh() {
	if j.body.Child("capture-output") != nil {
		j.refuse("the kind ssh captures no output: run ssh in a script, and write to $TIDEWAY_OUTPUT")
	}
	line := []convert.Text{convert.Literal(j.fixedIn(j.body, "command"))}
	split := func(text string) ([]string, error) { return action.SplitRemoteArgs(text), nil }
	for _, arg := range append(j.words(split, "args"), j.all(j.body, "arg")...) {
		line = append(line, convert.Word(arg))
	}
	j.task.Kind, j.task.Body = "ssh", convert.Fields{}.With("host", j.one("host")).With("command", convert.Join(line, " "))
}
