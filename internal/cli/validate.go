package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// validation is the result of validate. Its lists are never null.
type validation struct {
	Dags     []validDag    `json:"dags"`
	Errors   []dag.Problem `json:"errors"`
	Warnings []dag.Problem `json:"warnings"`
	// Ordinary lists the YAML files that hold no DAG.
	Ordinary []string `json:"ordinary_files"`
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
		long:    "It needs no database. The exit status is 1 if there are errors. PATH is the DAG folder unless given.",
		example: "tideway validate dags --strict",
	}.command(func(_ context.Context, args []string) error {
		report, err := a.loadPath(append(args, a.dags)[0], asProject, params)
		if err != nil {
			return err
		}
		result := validation{
			Dags: []validDag{}, Errors: append([]dag.Problem{}, report.Errors...),
			Warnings: append([]dag.Problem{}, report.Warnings...), Ordinary: append([]string{}, report.Ordinary...),
		}
		for _, entry := range report.Dags {
			result.Dags = append(result.Dags, validDag{ID: entry.DAG.ID, File: entry.File, Format: entry.DAG.Syntax, Tasks: ops.TaskDefinitions(entry.DAG)})
		}
		if err := a.show(result, result.print); err != nil {
			return err
		}
		if len(result.Errors) > 0 || strict && len(result.Warnings) > 0 {
			return errFailed
		}
		return nil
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

// loadPath takes the values of --param, which are an Oozie application's properties.
func (a *app) loadPath(path string, asProject bool, params []string) (*dagbag.Report, error) {
	properties, err := parsePairs("param", params)
	switch {
	case err != nil:
		return nil, err
	case asProject:
		return dagbag.LoadProject(path, a.dags, a.formatsGiven(properties)...)
	default:
		return dagbag.Load(path, a.dags, a.formatsGiven(properties)...)
	}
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
	fmt.Fprintf(w, "%s read, %s, %s\n", dag.Count(len(v.Dags), "DAG"), dag.Count(len(v.Errors), "error"), dag.Count(len(v.Warnings), "warning"))
}

func printProblems(w io.Writer, errs, warnings []dag.Problem) {
	for _, problem := range errs {
		fmt.Fprintln(w, printable(problem.Position.String()+": error: "+problem.Message))
	}
	for _, problem := range warnings {
		fmt.Fprintln(w, printable(problem.Position.String()+": warning: "+problem.Message))
	}
}
