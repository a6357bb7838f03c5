package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/users"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

type userImport struct {
	Created []models.UserName `json:"created"`
	// Kept lists the users who existed already.
	Kept     []models.UserName  `json:"kept"`
	Groups   []models.GroupName `json:"groups"`
	Errors   []dag.Problem      `json:"errors"`
	Warnings []dag.Problem      `json:"warnings"`
}

func (a *app) importUsersCommand() *cobra.Command {
	return a.clientCommand(spec{
		use: "import FILE", short: "Add the users, groups and roles of an azkaban-users.xml", example: "tideway users import azkaban-users.xml",
		long: "Users who exist already stay as they are, so it is safe to repeat. A file with errors changes nothing.",
	}, a.importUsers)
}

func (a *app) importUsers(ctx context.Context, c *client.Client, args []string) error {
	file, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer file.Close()
	directory := users.Read(args[0], file)
	result := userImport{
		Created: []models.UserName{}, Kept: []models.UserName{}, Groups: []models.GroupName{},
		Errors: append([]dag.Problem{}, directory.Errors...), Warnings: append([]dag.Problem{}, directory.Warnings...),
	}
	if result.check(directory); len(result.Errors) > 0 {
		return errors.Join(a.show(&result, result.print), errFailed)
	}
	if err := result.add(ctx, c, directory); err != nil {
		return err
	}
	return a.show(&result, result.print)
}

// check validates all names and passwords before any user is created, so that an import does not fail halfway.
func (r *userImport) check(directory *users.Directory) {
	note := func(at dag.Position, err error) {
		if err != nil {
			r.Errors = append(r.Errors, dag.Problem{Position: at, Message: err.Error()})
		}
	}
	for _, group := range directory.Groups {
		note(group.At, auth.CheckGroupName(group.Name))
	}
	for _, user := range directory.Users {
		note(user.At, auth.CheckName(user.Name))
		for _, group := range user.Groups {
			note(user.At, auth.CheckGroupName(group))
		}
		if err := auth.CheckOldPassword(user.Password); err != nil {
			note(user.At, err)
		} else if auth.CheckPassword(user.Password) != nil {
			r.Warnings = append(r.Warnings, dag.Problem{Position: user.At, Message: fmt.Sprintf(
				"%s has a short password or none: have them choose one, with `tideway users link %[1]s`", user.Name)})
		}
	}
}

func (r *userImport) add(ctx context.Context, c *client.Client, directory *users.Directory) error {
	for _, user := range directory.Users {
		_, err := client.Call(ctx, c, api.CreateUser, api.With[ops.NewUser]{Body: ops.NewUser{
			Name: user.Name, Password: user.Password, Imported: true, Email: user.Email, Groups: user.Groups, Roles: user.Roles,
		}})
		switch problem, refused := errors.AsType[*api.Problem](err); {
		case refused && problem.Status == http.StatusConflict:
			r.Kept = append(r.Kept, user.Name)
		case err != nil:
			return fmt.Errorf("%s: %w", user.At, err)
		default:
			r.Created = append(r.Created, user.Name)
		}
	}
	for _, group := range directory.Groups {
		if len(group.Roles) == 0 {
			continue
		}
		if _, err := client.Call(ctx, c, api.Grant, api.With[ops.RoleChange]{Body: ops.RoleChange{Group: group.Name, Roles: group.Roles}}); err != nil {
			return fmt.Errorf("%s: %w", group.At, err)
		}
		r.Groups = append(r.Groups, group.Name)
	}
	return nil
}

func (r *userImport) print(w io.Writer) {
	if printProblems(w, r.Errors, r.Warnings); len(r.Errors) > 0 {
		fmt.Fprintln(w, "Nothing was imported.")
		return
	}
	fmt.Fprintf(w, "Created %s, and granted the roles of %s.\n", dag.Count(len(r.Created), "user"), dag.Count(len(r.Groups), "group"))
	if len(r.Kept) > 0 {
		fmt.Fprintln(w, "Left as they were, since they exist already:", dag.Join(r.Kept))
	}
}
