package cli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/shell"
)

func newRoot() *cobra.Command { return (&app{stderr: os.Stderr}).rootCommand() }

func everyCommand(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, sub := range command.Commands() {
		all = append(all, everyCommand(sub)...)
	}
	return all
}

func TestEveryCommandHasAShortTextAndExamplesThatParse(t *testing.T) {
	for _, command := range everyCommand(newRoot()) {
		t.Run(command.CommandPath(), func(t *testing.T) {
			assert.NotEmpty(t, command.Short)
			require.NotEmpty(t, command.Example)
			for line := range strings.Lines(command.Example) {
				line, _, _ = strings.Cut(line, " > ")
				words, err := shell.Fields(line, nil)
				require.NoError(t, err)
				named, args, err := newRoot().Find(words[1:])
				require.NoError(t, err)
				assert.Contains(t, named.CommandPath(), command.CommandPath())
				require.NoError(t, named.ParseFlags(args), line)
				assert.NoError(t, named.ValidateArgs(named.Flags().Args()), line)
			}
		})
	}
}

func TestTheManualNamesEveryCommandAndFlag(t *testing.T) {
	content, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	manual := string(content)
	names := []string{}
	for _, command := range everyCommand(newRoot()) {
		if command.HasParent() {
			names = append(names, "`"+strings.TrimPrefix(command.CommandPath(), "tideway "))
		}
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	}
	assert.Empty(t, slices.DeleteFunc(names, func(name string) bool { return strings.Contains(manual, name) }))
}
