package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (a *app) usersCommand() *cobra.Command {
	return withList(group("users", "Manage who may sign in",
		a.clientCommand(spec{use: "show [NAME]", short: "Show a user's groups and roles, by default your own", example: "tideway users show ann"}, a.showUser),
		a.createUserCommand(), a.importUsersCommand(),
		a.clientCommand(spec{
			use: "link NAME", short: "Print a link that signs a user in once, and lets them choose a password", example: "tideway users link admin",
		}, a.printLink),
		a.clientCommand(spec{
			use: "password NAME", short: "Set a user's password", example: "tideway users password ann",
			long: "It is read from standard input. To change your own through a server, give the current one on the line before it.",
		}, a.setPassword),
		a.disableCommand(true, "disabled", spec{use: "disable NAME", short: "Keep a user and their tokens out", example: "tideway users disable ann"}),
		a.disableCommand(false, "enabled", spec{use: "enable NAME", short: "Let a disabled user in again", example: "tideway users enable ann"}),
		actionCommand(a, spec{use: "delete NAME", short: "Delete a user with their roles and tokens", example: "tideway users delete ann"},
			api.DeleteUser, named, func(u *ops.User) string { return fmt.Sprintf("User %s is deleted.", u.Name) }),
	), listCommand(a, spec{use: "list", short: "List the users", example: "tideway users list"}, api.ListUsers, &ops.Paging{},
		"There are no users. A server creates admin when it first starts.", []string{"USER", "SIGNS IN BY", "GROUPS", "ROLES", "LAST SIGN-IN"},
		func(u *ops.User) []string {
			return []string{string(u.Name), signsInBy(u), dag.Join(u.Groups), describeGrants(u.Grants), formatTime(u.SignedInAt)}
		}))
}

func signsInBy(u *ops.User) string {
	switch {
	case u.Disabled:
		return "nothing: disabled"
	case u.Provider == "":
		return "having the database"
	case u.Provider == models.OIDCProvider:
		return "OpenID Connect"
	case u.HasPassword:
		return "password"
	default:
		return "link or token"
	}
}

func (a *app) showUser(ctx context.Context, c *client.Client, args []string) error {
	if len(args) == 0 {
		return callAndShow(ctx, a, c, api.GetMe, api.None{}, printUser)
	}
	return callAndShow(ctx, a, c, api.GetUser, named(args), printUser)
}

func printUser(w io.Writer, user *ops.User) {
	fields := table{{"User", printable(user.Name)}, {"Signs in by", signsInBy(user)}}
	fields.addIfSet("Email", printable(user.Email))
	fields.addIfSet("Groups", dag.Join(user.Groups))
	fields.add("Roles", cmp.Or(describeGrants(user.Grants), "none"))
	fields.addIfSet("Last sign-in", formatTime(user.SignedInAt))
	fields.print(w)
}

func (a *app) createUserCommand() *cobra.Command {
	var request ops.NewUser
	var groups, roles []string
	var oidc, withPassword bool
	command := a.clientCommand(spec{
		use: "create NAME", short: "Add a user", example: "tideway users create ann --role read,execute --project sales",
		long: "Without --password-stdin or --oidc, it prints a link by which they sign in and choose a password.",
	}, func(ctx context.Context, c *client.Client, args []string) (err error) {
		request.Name, request.Groups, request.Roles = models.UserName(args[0]), convertAll[models.GroupName](groups), convertAll[models.Role](roles)
		if oidc {
			request.Provider = models.OIDCProvider
		}
		if withPassword {
			if request.Password, err = a.readNewPassword(); err != nil {
				return err
			}
		}
		var created struct {
			ops.User
			Link string `json:"link,omitempty"`
		}
		if created.User, err = client.Call(ctx, c, api.CreateUser, api.With[ops.NewUser]{Body: request}); err != nil {
			return err
		}
		if oidc || withPassword {
			return a.showLine(created, "User %s is created.", created.Name)
		}
		link, err := a.createLink(ctx, c, args[0])
		if created.Link = link.URL; err != nil {
			a.note("Their sign-in link could not be made (%v). Make one with `tideway users link %s`.", err, created.Name)
			return a.showLine(created, "User %s is created.", created.Name)
		}
		return a.showLine(created, "User %s is created. This link signs them in once, within a day: %s", created.Name, link.URL)
	})
	flags := command.Flags()
	flags.StringVar(&request.Email, "email", "", "their `ADDRESS`")
	flags.StringSliceVar(&groups, "group", nil, "a `GROUP` to put them in")
	flags.StringSliceVar(&roles, "role", nil, "a `ROLE` to grant them: "+dag.Join(models.Roles()))
	declareProject(command, &request.Project, "the `PROJECT` that the roles are for (default: all)")
	flags.BoolVar(&withPassword, "password-stdin", false, "read their password from standard input")
	flags.BoolVar(&oidc, "oidc", false, "they sign in through OpenID Connect, and are to have roles before they first do")
	return command
}

func (a *app) createLink(ctx context.Context, c *client.Client, name string) (ops.Link, error) {
	link, err := client.Call(ctx, c, api.CreateLink, api.Named{Name: name})
	if strings.HasPrefix(link.URL, "/") {
		a.note("No server has started yet, so put its address before the link.")
	}
	return link, err
}

func (a *app) printLink(ctx context.Context, c *client.Client, args []string) error {
	link, err := a.createLink(ctx, c, args[0])
	if err != nil {
		return err
	}
	return a.showLine(link, "%s", link.URL)
}

func (a *app) setPassword(ctx context.Context, c *client.Client, args []string) error {
	me, err := client.Call(ctx, c, api.GetMe, api.None{})
	if err != nil {
		return err
	}
	var request ops.NewPassword
	own := me.HasPassword && me.Name == models.UserName(args[0])
	if own {
		if request.Current, err = a.readHidden("Current password"); err != nil {
			return err
		}
	}
	if own && !isTerminal(a.stdin) {
		request.Current, request.Password, _ = strings.Cut(strings.ReplaceAll(request.Current, "\r\n", "\n"), "\n")
	} else if request.Password, err = a.readNewPassword(); err != nil {
		return err
	}
	user, err := client.Call(ctx, c, api.SetPassword, api.ForNamed[ops.NewPassword]{Name: args[0], Body: request})
	if err != nil {
		return err
	}
	return a.showLine(user, "The password of %s is set, and their sessions have ended.", user.Name)
}

func (a *app) disableCommand(disabled bool, result string, s spec) *cobra.Command {
	return actionCommand(a, s, api.UpdateUser, func(args []string) api.ForNamed[ops.UserChange] {
		return api.ForNamed[ops.UserChange]{Name: args[0], Body: ops.UserChange{Disabled: &disabled}}
	}, func(u *ops.User) string { return fmt.Sprintf("User %s is %s.", u.Name, result) })
}
