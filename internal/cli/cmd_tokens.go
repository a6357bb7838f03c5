package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (a *app) tokensCommand() *cobra.Command {
	return withList(group("tokens", "Create and revoke the tokens that programs use",
		a.createTokenCommand(),
		a.clientCommand(spec{use: "revoke ID", short: "Revoke a token, and those made with it", example: "tideway tokens revoke 7"}, a.revokeToken),
	), a.listTokensCommand())
}

func (a *app) createTokenCommand() *cobra.Command {
	var request ops.NewToken
	command := a.clientCommand(spec{
		use: "create NAME", short: "Print a new token, which has its user's roles",
		long:    "NAME says what it is for. It is shown only now.\nWith --server and no token, the user's password is read from standard input.",
		example: "tideway tokens create ci --user deployer --expires-in 90d",
	}, func(ctx context.Context, c *client.Client, args []string) error {
		if a.usesPassword = a.server != "" && a.token == ""; a.usesPassword {
			if err := a.signIn(ctx, c, request.User); err != nil {
				return err
			}
			defer client.Call(ctx, c, api.SignOut, api.None{}) //nolint:errcheck // If this fails, the session expires.
		}
		request.Name = args[0]
		token, err := client.Call(ctx, c, api.CreateToken, api.With[ops.NewToken]{Body: request})
		if err != nil {
			return err
		}
		return a.showLine(token, "%s", token.Token)
	})
	command.Flags().Var(newName(&request.User), "user", "the `USER` that it stands for (default: yourself)")
	command.Flags().StringVar(&request.ExpiresIn, "expires-in", "", "the `DURATION` after which it stops working (default: never)")
	return command
}

func (a *app) signIn(ctx context.Context, c *client.Client, user models.UserName) error {
	if user == "" {
		return usagef("say who you are with --user, or set TIDEWAY_TOKEN")
	}
	password, err := a.readHidden("Password of " + printable(user))
	if err == nil {
		_, err = client.Call(ctx, c, api.SignIn, api.With[ops.Credentials]{Body: ops.Credentials{User: user, Password: password}})
	}
	return err
}

func (a *app) listTokensCommand() *cobra.Command {
	var query ops.TokenQuery
	command := listCommand(a, spec{use: "list", short: "List your tokens, or everyone's for an admin", example: "tideway tokens list"},
		api.ListTokens, &query, "There are no tokens.", []string{"ID", "NAME", "USER", "CREATED", "LAST USED", "EXPIRES"}, func(t *ops.Token) []string {
			return []string{fmt.Sprint(t.ID), printable(t.Name), string(t.User), formatTime(&t.CreatedAt), formatTime(t.UsedAt), formatTime(t.ExpiresAt)}
		})
	command.Flags().Var(newName(&query.User), "user", "only those of this `USER`")
	return command
}

func (a *app) revokeToken(ctx context.Context, c *client.Client, args []string) error {
	id, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		// Do not quote the argument: the user may have given the token itself.
		return usagef("ID is the number of a token: see `tideway tokens list`")
	}
	token, err := client.Call(ctx, c, api.RevokeToken, api.OfToken{ID: models.CredentialID(id)})
	if err != nil {
		return err
	}
	if len(token.AlsoRevoked) > 0 {
		return a.showLine(token, "Token %d (%s) of %s is revoked, and so are the tokens that were made with it: %s.",
			token.ID, token.Name, token.User, strings.Trim(fmt.Sprint(token.AlsoRevoked), "[]"))
	}
	return a.showLine(token, "Token %d (%s) of %s is revoked.", token.ID, token.Name, token.User)
}
