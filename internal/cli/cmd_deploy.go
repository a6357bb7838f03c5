package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (a *app) deployCommand() *cobra.Command {
	var dryRun bool
	command := a.projectCommand(spec{
		use: "deploy PATH", short: "Upload a folder or a zip file as a project's next version",
		long: "It is checked first, and one that has any error changes nothing. Open runs keep the version that they have.\n" +
			"A folder gives the DAGs that validate reads there: it takes along the defaults and ignore rules from above it.\n" +
			"Its hidden files are left out if git ignores them or it lies in no repository, unless a DAG names them under files.",
		example: "tideway deploy ./sales --project sales",
	}, func(ctx context.Context, c *client.Client, project models.ProjectName, args []string) error {
		content, err := a.readProject(args[0], project)
		if err != nil {
			return err
		}
		deployment, err := client.Call(ctx, c, api.Deploy, api.Upload{Upload: ops.Upload{Project: project, DryRun: dryRun, Archive: bytes.NewReader(content)}})
		return a.showDeployment(&deployment, dryRun, err)
	})
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only check it")
	command.AddCommand(
		a.projectCommand(spec{use: "list", short: "List a project's versions", example: "tideway deploy list --project sales"}, a.listVersions),
		a.withFormatSettings(a.projectCommand(spec{
			use: "rollback [VERSION]", short: "Deploy an earlier version again, as a new one", example: "tideway deploy rollback --project sales",
			long: "By default that is the one before. A second rollback goes one further back.",
		}, a.rollBack)),
		a.downloadCommand(),
	)
	return a.withFormatSettings(command)
}

func (a *app) projectCommand(s spec, run func(context.Context, *client.Client, models.ProjectName, []string) error) *cobra.Command {
	var project models.ProjectName
	command := a.clientCommand(s, func(ctx context.Context, c *client.Client, args []string) error {
		if project == "" {
			return usagef("name the project with --project")
		}
		return run(ctx, c, project, args)
	})
	declareProject(command, &project, "the project's `NAME`")
	return command
}

func (a *app) readProject(path string, project models.ProjectName) ([]byte, error) {
	if err := ops.CheckProjectName(project); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		return archive.Read(file)
	}
	content, leftOut, err := a.packer().Project(path, project)
	if len(leftOut) > 0 {
		a.note("Left out, as hidden or private: %s", firstFew(leftOut))
	}
	return content, err
}

func (a *app) packer() dagbag.Packer {
	return dagbag.Packer{DagsDir: a.dags, Formats: a.formats(), Private: a.privateFiles()}
}

// showFileErrors prints the errors in an upload's files as `tideway validate` does. It returns other errors unchanged.
func (a *app) showFileErrors(err error) error {
	if refusal, ok := errors.AsType[*api.Problem](err); ok && len(refusal.Errors) > 0 && refusal.Errors[0].File != "" {
		var problems []dag.Problem
		for _, fault := range refusal.Errors {
			problems = append(problems, dag.Problem{Position: dag.Position{File: fault.File, Line: fault.Line, Column: fault.Column}, Message: fault.Message})
		}
		defer a.note("tideway: %s", refusal.Detail)
		return cmp.Or(a.show(refusal, func(w io.Writer) { printProblems(w, problems, nil) }), errFailed)
	}
	return err
}

// showDeployment prints a deployment, or the errors in its files.
func (a *app) showDeployment(d *ops.Deployment, dryRun bool, err error) error {
	if err != nil {
		return a.showFileErrors(err)
	}
	return a.show(d, func(w io.Writer) {
		printProblems(w, nil, d.Warnings)
		verb, origin := "is", ""
		if dryRun {
			verb = "would be"
		}
		if d.Restores > 0 {
			origin = fmt.Sprintf(" as a copy of version %d", d.Restores)
		}
		fmt.Fprintf(w, "Version %d of %s %s deployed%s, with %s: %s\n", d.Version, d.Project, verb, origin, dag.Count(d.Dags, "DAG"), firstFew(d.DagIDs))
		if len(d.Removed) > 0 {
			fmt.Fprintf(w, "No longer in it, and so not scheduled: %s\n", firstFew(d.Removed))
		}
	})
}

func firstFew[Name ~string](ids []Name) string {
	const shown = 20
	return dag.JoinFew(ids, shown)
}

func (a *app) listVersions(ctx context.Context, c *client.Client, project models.ProjectName, _ []string) error {
	versions, err := client.List(ctx, c, api.ListVersions, ops.VersionsQuery{Project: project})
	if err != nil {
		return err
	}
	return showList(a, versions, "", []string{"VERSION", "DEPLOYED", "BY", "DAGS", "SIZE", "NOTE"}, func(v *ops.ProjectVersion) []string {
		var notes []string
		if v.Version == versions[0].Version {
			notes = append(notes, "in use")
		}
		if v.Restores > 0 {
			notes = append(notes, fmt.Sprint("a copy of ", v.Restores))
		}
		return []string{fmt.Sprint(v.Version), formatTime(&v.CreatedAt), printable(v.CreatedBy), fmt.Sprint(v.Dags), humanize.IBytes(uint64(v.Size)), dag.Join(notes)}
	})
}

// parseVersion returns the optional argument VERSION, or 0.
func parseVersion(args []string) (int, error) {
	if len(args) == 0 {
		return 0, nil
	}
	number, err := strconv.Atoi(strings.TrimPrefix(args[0], "v"))
	if err != nil || number < 1 {
		return 0, usagef("%q is not the number of a version: see `tideway deploy list`", args[0])
	}
	return number, nil
}

func (a *app) rollBack(ctx context.Context, c *client.Client, project models.ProjectName, args []string) error {
	number, err := parseVersion(args)
	if err != nil {
		return err
	}
	deployment, err := client.Call(ctx, c, api.Rollback, api.ForProject[ops.Rollback]{Project: project, Body: ops.Rollback{Version: number}})
	return a.showDeployment(&deployment, false, err)
}

func (a *app) downloadCommand() *cobra.Command {
	var out string
	command := a.projectCommand(spec{
		use: "download [VERSION]", short: "Fetch the zip file of a version, by default the one in use", example: "tideway deploy download 3 --project sales --out old.zip",
	}, func(ctx context.Context, c *client.Client, project models.ProjectName, args []string) error {
		number, err := parseVersion(args)
		var content bytes.Buffer
		if err == nil {
			err = client.Copy(ctx, c, api.Download, ops.ArchiveRef{Project: project, Version: number}, &content)
		}
		if err != nil {
			return err
		}
		if out == "-" {
			_, err = content.WriteTo(a.stdout)
			return err
		}
		// Never overwrite a file under the default name: it may well be the user's own copy of the project.
		path := cmp.Or(out, string(project)+".zip")
		if _, err := os.Stat(path); err == nil && out == "" {
			return fmt.Errorf("%s exists: name the file to write with --out", path)
		}
		if err := os.WriteFile(path, content.Bytes(), 0o666); err != nil {
			return err
		}
		return a.showLine(struct {
			File string `json:"file"`
		}{path}, "Wrote %s.", path)
	})
	command.Flags().Var(newPath(&out, ""), "out", "the `FILE` to write, or - for standard output (default: PROJECT.zip)")
	return command
}
