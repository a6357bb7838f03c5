package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (a *app) projectsCommand() *cobra.Command {
	return withList(group("projects", "List projects, and create and delete those that take uploads",
		a.createProjectCommand(),
		actionCommand(a, spec{
			use: "delete NAME", short: "Delete an uploaded project with its versions, secrets, roles and stored schedules", example: "tideway projects delete sales",
			long: "Its DAGs go missing, and keep their history until `tideway dags delete`. It is refused while it has open runs.",
		}, api.DeleteProject, func(args []string) api.OfProject { return api.OfProject{Project: models.ProjectName(args[0])} },
			func(p *ops.Project) string { return fmt.Sprintf("Project %s is deleted.", p.Name) }),
	), listCommand(a, spec{use: "list", short: "List the projects", example: "tideway projects list"}, api.ListProjects, &ops.Paging{},
		"There are no projects.", []string{"PROJECT", "DAGS", "FROM", "DESCRIPTION"}, func(p *ops.Project) []string {
			return []string{printable(p.Name), fmt.Sprint(p.Dags), projectOrigin(p), printable(p.Description)}
		}))
}

func projectOrigin(p *ops.Project) string {
	switch v := p.Version; {
	case v != nil:
		return fmt.Sprintf("version %d, by %s at %s", v.Version, printable(v.CreatedBy), formatTime(&v.CreatedAt))
	case p.Uploaded:
		return fmt.Sprintf("no upload yet; created by %s at %s", printable(p.CreatedBy), formatTime(p.CreatedAt))
	default:
		return "the DAG folder"
	}
}

func (a *app) createProjectCommand() *cobra.Command {
	var description string
	command := actionCommand(a, spec{
		use: "create NAME", short: "Create a project that has no upload yet", example: "tideway projects create sales --description 'Reports for the sales team'",
		long: "You become its admin. A first `tideway deploy` creates a project too.",
	}, api.CreateProject, func(args []string) api.With[ops.NewProject] {
		return api.With[ops.NewProject]{Body: ops.NewProject{Name: models.ProjectName(args[0]), Description: description}}
	}, func(p *ops.Project) string {
		return fmt.Sprintf("Project %s is created. Fill it with `tideway deploy PATH --project %[1]s`.", p.Name)
	})
	command.Flags().StringVar(&description, "description", "", "the `TEXT` that says what it is for")
	return command
}
