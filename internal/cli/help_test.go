package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/shell"
)

func newRoot() *cobra.Command { return newApp().rootCommand() }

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
