package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

func printRendering(w io.Writer, rendering *ops.Rendering) {
	for _, name := range rendering.Inherited {
		fmt.Fprintf(w, "# ${%s} stands for its value on the worker\n", name)
	}
	for _, key := range slices.Sorted(maps.Keys(rendering.Values)) {
		value, _ := dag.FormatValue(rendering.Values[key])
		fmt.Fprintf(w, "# %s: %s\n", key, printable(value))
	}
	for _, name := range slices.Sorted(maps.Keys(rendering.Env)) {
		fmt.Fprintf(w, "export %s=%s\n", name, shellWords(rendering.Env[name]))
	}
	for _, command := range rendering.Commands {
		fmt.Fprintf(w, "# %s\n%s\n", command.Role, renderedText(&command))
	}
	if len(rendering.Values)+len(rendering.Commands) == 0 {
		fmt.Fprintf(w, "# Task %s runs no command.\n", rendering.TaskName)
	}
}

func renderedText(command *ops.RenderedCommand) string {
	switch {
	case command.Error != "":
		return "# not yet known: " + printable(command.Error)
	case command.Step != "" && command.Readable != "":
		return printableLines(command.Readable)
	case command.Step != "":
		input, _ := dag.EncodeValue(command.Input)
		return string(command.Step) + " " + string(input)
	case len(command.Args) > 0:
		return shellWords(command.Args...)
	default:
		return strings.TrimSuffix(command.Script, "\n")
	}
}

func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		text, _ := syntax.Quote(word, syntax.LangBash)
		quoted[i] = cmp.Or(text, strconv.Quote(word))
	}
	return strings.Join(quoted, " ")
}
