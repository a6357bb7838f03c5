package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

func (a *app) varsCommand() *cobra.Command {
	return withList(group("vars", "List and set the variables that templates read as vars.NAME",
		a.clientCommand(spec{use: "get NAME", short: "Print a variable's value", example: "tideway vars get bucket"}, a.getVariable),
		a.clientCommand(spec{
			use: "set NAME VALUE", short: "Set a variable", example: "tideway vars set bucket s3://exports",
			long: "Variables are stored and shown as plain text, and are no place for passwords: see `tideway secrets`.\n" +
				"Put -- before a value that begins with a dash.",
		}, a.setVariable),
		actionCommand(a, spec{use: "delete NAME", short: "Delete a variable", example: "tideway vars delete bucket"},
			api.DeleteVariable, named, func(v *ops.Variable) string { return fmt.Sprintf("Variable %s is deleted.", v.Name) }),
	), listCommand(a, spec{use: "list", short: "List the variables", example: "tideway vars list"}, api.ListVariables, &ops.Paging{},
		"There are no variables.", []string{"NAME", "VALUE"}, func(v *ops.Variable) []string {
			return []string{v.Name, printable(fmt.Sprintf("%.200s", v.Value))}
		}))
}

func (a *app) getVariable(ctx context.Context, c *client.Client, args []string) error {
	variable, err := client.Call(ctx, c, api.GetVariable, named(args))
	switch {
	case err != nil:
		return err
	case a.json:
		return a.show(variable, nil)
	}
	// Print the value without replacing control characters, because scripts need the exact text.
	_, err = fmt.Fprintln(a.stdout, variable.Value)
	return err
}

func (a *app) setVariable(ctx context.Context, c *client.Client, args []string) error {
	if err := checkText(args[0], args[1]); err != nil {
		return err
	}
	variable, err := client.Call(ctx, c, api.SetVariable, api.ForNamed[ops.VariableValue]{Name: args[0], Body: ops.VariableValue{Value: args[1]}})
	if err != nil {
		return err
	}
	return a.showLine(variable, "Variable %s is set.", variable.Name)
}
