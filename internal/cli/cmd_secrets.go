package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/secret"
)

func (a *app) secretsCommand() *cobra.Command {
	command := withList(group("secrets", "Set the secrets that templates read as secrets.NAME",
		a.secretCommand(spec{
			use: "set NAME", short: "Set a secret, from standard input", example: "tideway secrets set warehouse_url --project sales",
			long: "One line break at its end is dropped. No command shows it again.",
		}, a.setSecret),
		a.secretCommand(spec{use: "delete NAME", short: "Delete a secret", example: "tideway secrets delete warehouse_url --project sales"}, a.deleteSecret),
		spec{
			use: "keygen", short: "Print a new key for --secret-key", example: "tideway secrets keygen > secret.key",
			long: "Whoever has the key and the database can read every secret, so run `umask 077` before you write it to a file.",
		}.command(func(context.Context, []string) error {
			key := secret.NewKey()
			return a.showLine(key, "%s", key)
		}),
		actionCommand(a, spec{
			use: "rotate", short: "Encrypt all secrets with the newest key", example: "tideway secrets rotate",
			long: "That is the first of --secret-key, which every part must have by then. In embedded mode a new key is made.",
		}, api.RotateSecrets, func([]string) api.None { return api.None{} }, describeRotation),
	), a.listSecretsCommand())
	a.declare(command.PersistentFlags(), keySettings...)
	return command
}

func (a *app) secretCommand(s spec, run func(context.Context, *client.Client, ops.SecretRef) error) *cobra.Command {
	var ref ops.SecretRef
	command := a.clientCommand(s, func(ctx context.Context, c *client.Client, args []string) error {
		ref.Name = args[0]
		return run(ctx, c, ref)
	})
	// Replace the usual error for an extra argument, which would quote what is probably the secret's value.
	counted := command.Args
	command.Args = func(command *cobra.Command, args []string) error {
		if len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "=") {
			return usagef("give only the name: a value is read from standard input, so that it stays out of the shell's history")
		}
		return counted(command, args)
	}
	declareProject(command, &ref.Project, "the `PROJECT` whose DAGs can read it (default: all)")
	return command
}

func (a *app) setSecret(ctx context.Context, c *client.Client, ref ops.SecretRef) error {
	value, err := a.readHidden("Value of " + printable(ref.Name))
	if err != nil {
		return err
	}
	set, err := client.Call(ctx, c, api.SetSecret, api.ForSecret{SecretRef: ref, Body: ops.SecretValue{Value: value}})
	if err != nil {
		return err
	}
	return a.showLine(set, "Secret %s is set for %s.", set.Name, describeScope(set.Project))
}

func (a *app) deleteSecret(ctx context.Context, c *client.Client, ref ops.SecretRef) error {
	deleted, err := client.Call(ctx, c, api.DeleteSecret, ref)
	if err != nil {
		return err
	}
	return a.showLine(deleted, "Secret %s of %s is deleted.", deleted.Name, describeScope(deleted.Project))
}

func (a *app) listSecretsCommand() *cobra.Command {
	var query ops.ProjectQuery
	command := listCommand(a, spec{use: "list", short: "List the names of secrets", example: "tideway secrets list"},
		api.ListSecrets, &query, "There are no secrets.", []string{"NAME", "FOR", "KEY", "SET BY", "SET AT"}, func(s *ops.Secret) []string {
			return []string{s.Name, describeScope(s.Project), s.KeyID, printable(s.SetBy), formatTime(&s.SetAt)}
		})
	declareProject(command, &query.Project, "only those that this `PROJECT` can read")
	return command
}

func describeRotation(r *ops.Rotation) string {
	switch {
	case r.Secrets == 0:
		return "There are no secrets to encrypt."
	case r.Changed == 0:
		return fmt.Sprintf("Every secret has key %s already. To change that, put a new key first in --secret-key.", r.KeyID)
	default:
		return fmt.Sprintf("Every secret now has key %s; %d of %d had another.", r.KeyID, r.Changed, r.Secrets)
	}
}
