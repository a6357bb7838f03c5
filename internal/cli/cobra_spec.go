package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

// usageError is a mistake on the command line. Main prints the command's usage line after it.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// explainFlagError rewords pflag's errors so that they say how to fix the command line.
func explainFlagError(command *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if _, raw := errors.AsType[*strconv.NumError](err); raw {
			return usagef("--%s takes true, false or no value, and not %.60q", invalid.GetFlag().Name, invalid.GetValue())
		}
		return usagef("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return usageError{err}
	}
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		return usagef("unknown flag -%s: if it is an argument, put -- before it", letters)
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if nearest, found := dag.Nearest(unknown.GetSpecifiedName(), names); found {
		return usagef("unknown flag --%s: did you mean --%s?", unknown.GetSpecifiedName(), nearest)
	}
	return usagef("unknown flag --%s", unknown.GetSpecifiedName())
}

// group returns a command that does nothing but hold subcommands.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, Args: cobra.ArbitraryArgs}
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			command.SetOut(command.ErrOrStderr())
			_ = command.Help()
			return errors.New("a command is missing: add one of those above")
		}
		var names []string
		for _, sub := range command.Commands() {
			names = append(names, sub.Name())
		}
		return fmt.Errorf("there is no command %q: %s", command.CommandPath()+" "+args[0], dag.Suggest(args[0], names))
	}
	if command.AddCommand(commands...); len(commands) > 0 {
		command.Example = commands[0].Example
	}
	return command
}

// spec holds the help text of a command. Its field use, such as "list [DAG_ID]", also declares the required and the
// optional arguments, and spec.command checks the command line against it.
type spec struct{ use, short, long, example string }

func (s spec) command(run func(ctx context.Context, args []string) error) *cobra.Command {
	names := strings.Fields(s.use)[1:]
	required := 0
	for _, name := range names {
		if !strings.HasPrefix(name, "[") {
			required++
		}
	}
	return &cobra.Command{
		Use: s.use, Short: s.short, Long: strings.TrimSpace(s.short + ".\n\n" + s.long),
		Example: "  " + strings.ReplaceAll(s.example, "\n", "\n  "),
		Args: func(_ *cobra.Command, args []string) error {
			// An empty argument is most often a shell variable that was not set.
			switch empty := slices.Index(args, ""); {
			case len(args) < required:
				return usagef("missing %s", strings.Join(names[len(args):required], " "))
			case len(args) > len(names) && len(names) == 0:
				return usagef("%q is an argument, and the command takes none", args[0])
			case len(args) > len(names):
				return usagef("%q is one argument too many: put quotes around one that holds spaces or a *", args[len(names)])
			case empty >= 0 && names[empty] != "VALUE":
				return usagef("%s is empty", strings.Trim(names[empty], "[]"))
			default:
				return nil
			}
		},
		RunE: func(command *cobra.Command, args []string) error { return run(command.Context(), args) },
	}
}

func optionalArg(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

// parsePairs reads the values of a flag that is given as NAME=VALUE, any number of times.
func parsePairs(flag string, pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		_, repeated := values[name]
		switch {
		case !found || name == "":
			return nil, usagef("--%s %.60q is not NAME=VALUE", flag, pair)
		case repeated:
			return nil, usagef("--%s %s is given twice: give it once, and a list as JSON", flag, name)
		}
		if err := checkText("--"+flag+" "+name, value); err != nil {
			return nil, err
		}
		values[name] = value
	}
	return values, nil
}

// checkText refuses text that is not UTF-8, which encoding/json would silently alter.
func checkText(name, value string) error {
	if !utf8.ValidString(value) {
		return fmt.Errorf("the value of %s is not UTF-8 text: encode it, as with base64", name)
	}
	return nil
}

func parseParams(pairs []string) (ops.Params, error) {
	values, err := parsePairs("param", pairs)
	params := ops.Params{}
	for name, value := range values {
		params[name], _ = json.Marshal(value) // A string always encodes.
	}
	return params, err
}

func convertAll[To, From ~string](list []From) []To {
	converted := make([]To, len(list))
	for i := range list {
		converted[i] = To(list[i])
	}
	return converted
}

// withList adds a list command to a group, and runs it when the group is given no subcommand.
func withList(group, list *cobra.Command) *cobra.Command {
	unknown := group.RunE
	group.AddCommand(list)
	group.Example = list.Example
	group.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 {
			return unknown(command, args)
		}
		return list.RunE(command, args)
	}
	return group
}
