package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// validation is the result of validate. Its lists are never nil, so that they are [] in JSON.
type validation struct {
	Dags     []validDag    `json:"dags"`
	Errors   []dag.Problem `json:"errors"`
	Warnings []dag.Problem `json:"warnings"`
	// Ordinary lists the YAML files that hold no DAG.
	Ordinary []string `json:"ordinary_files"`
	// LeftBehind lists the hidden files that tasks will not get, because git ignores them.
	LeftBehind []string `json:"unshipped_files"`
}

type validDag struct {
	ID     models.DagID         `json:"id"`
	File   string               `json:"file"`
	Format string               `json:"format"`
	Tasks  []ops.TaskDefinition `json:"tasks"`
}

func (a *app) validateCommand() *cobra.Command {
	var strict, asProject bool
	var params []string
	command := spec{
		use: "validate [PATH]", short: "Check a DAG file, a project, or a folder of them",
		long: "The exit status is 1 if there are errors. PATH is the DAG folder unless given.\n" +
			"It warns of what would fail in a run, such as a script that is missing. It needs no database, but with one or\n" +
			"with --server it also warns of secrets and variables that are not set.",
		example: "tideway validate dags --strict",
	}.command(func(ctx context.Context, args []string) error {
		report, err := a.loadPath(append(args, a.dags)[0], asProject, params)
		if err != nil {
			return err
		}
		if err := a.warnOfUnsetNames(ctx, report, report.Inspect()); err != nil {
			a.note("Secrets and variables are not checked: %v", err)
		}
		result := validation{
			LeftBehind: append([]string{}, report.LeftBehind()...),
			Dags:       []validDag{}, Errors: append([]dag.Problem{}, report.Errors...),
			Warnings: append([]dag.Problem{}, report.Warnings...), Ordinary: append([]string{}, report.Ordinary...),
		}
		for _, entry := range report.Dags {
			result.Dags = append(result.Dags, validDag{ID: entry.DAG.ID, File: entry.File, Format: entry.DAG.Syntax, Tasks: ops.TaskDefinitions(entry.DAG)})
		}
		return cmp.Or(a.show(result, result.print), failIf(len(result.Errors) > 0 || strict && len(result.Warnings) > 0))
	})
	command.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	command.Flags().StringArrayVar(&params, "param", nil, "a property of an Oozie application, as `NAME=VALUE`")
	declareAsProject(command, &asProject)
	a.declare(command.Flags(), formatSettings...)
	return command
}

func declareAsProject(command *cobra.Command, asProject *bool) {
	command.Flags().BoolVar(asProject, "project", false, "read PATH as one project, and not as a folder of projects")
}

// loadPath compiles the DAG files at path. params are the values of --param, which an Oozie application reads as its
// properties.
func (a *app) loadPath(path string, asProject bool, params []string) (*dagbag.Report, error) {
	properties, err := parsePairs("param", params)
	if err != nil {
		return nil, err
	}
	load := dagbag.Load
	if asProject {
		load = dagbag.LoadProject
	}
	report, err := load(path, a.dags, a.formatsGiven(properties)...)
	if err == nil {
		report.Withhold(a.privateFiles())
	}
	return report, err
}

// warnOfUnsetNames warns of the secrets and variables that are not set, if there is a database to ask.
func (a *app) warnOfUnsetNames(ctx context.Context, report *dagbag.Report, lookups []dagbag.Lookup) error {
	const timeout = 5 * time.Second
	if len(lookups) == 0 || !a.hasDatabase() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return a.withClient(ctx, func(c *client.Client) error {
		var known dagbag.Defined
		variables, err := client.List(ctx, c, api.ListVariables, ops.Paging{})
		for _, variable := range variables {
			known.Variables = append(known.Variables, models.Variable{Name: variable.Name})
		}
		// List secrets per project, since a list for all projects would silently omit unreadable projects.
		asked := map[models.ProjectName]bool{}
		for _, lookup := range lookups {
			if err == nil && lookup.IsSecret && !asked[lookup.Project] {
				var secrets []ops.Secret
				secrets, err = client.List(ctx, c, api.ListSecrets, ops.ProjectQuery{OfProject: ops.OfProject{Project: lookup.Project}})
				for _, secret := range secrets {
					known.Secrets = append(known.Secrets, models.Secret{Project: secret.Project, Name: secret.Name})
				}
				asked[lookup.Project] = true
			}
		}
		if err == nil {
			report.CheckLookups(lookups, known)
		}
		return err
	})
}

func (v *validation) print(w io.Writer) {
	const ordinaryShown = 10
	printProblems(w, v.Errors, v.Warnings)
	for _, file := range v.Ordinary[:min(len(v.Ordinary), ordinaryShown)] {
		fmt.Fprintf(w, "%s: note: not a DAG, as it has no top-level tasks or schedule\n", printable(file))
	}
	if more := len(v.Ordinary) - ordinaryShown; more > 0 {
		fmt.Fprintf(w, "note: %d more YAML files are not DAGs\n", more)
	}
	printLeftBehind(w, v.LeftBehind)
	fmt.Fprintf(w, "%s read, %s, %s\n", dag.Count(len(v.Dags), "DAG"), dag.Count(len(v.Errors), "error"), dag.Count(len(v.Warnings), "warning"))
}

func printLeftBehind(w io.Writer, files []string) {
	for _, file := range files {
		fmt.Fprintf(w, "%s: note: not shipped to tasks, as it is hidden and git ignores it: use secrets, or name it under files\n", printable(file))
	}
}

func printProblems(w io.Writer, errs, warnings []dag.Problem) {
	for _, problem := range errs {
		fmt.Fprintln(w, printable(problem.Position.String()+": error: "+problem.Message))
	}
	for _, problem := range warnings {
		fmt.Fprintln(w, printable(problem.Position.String()+": warning: "+problem.Message))
	}
}
