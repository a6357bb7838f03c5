package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/convert/fromazkaban"
	"github.com/tideway-scheduler/tideway/internal/convert/fromoozie"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
)

func (a *app) convertCommand() *cobra.Command {
	var out string
	command := spec{
		use: "convert PROJECT", short: "Write an Azkaban project or an Oozie application as native DAG files",
		long: "PROJECT is a folder or a zip file, and is not changed.\nThe new folder gets a file for each flow, workflow and coordinator, " +
			"and the project's other files.\n" +
			"The report lists what could not be carried over.\nIf the project has errors, nothing is written and the exit status is 1.",
		example: "tideway convert sales.zip --out dags/sales",
	}.command(func(_ context.Context, args []string) error {
		if out == "" {
			return usagef("missing --out, the folder to write to")
		}
		files, report, err := a.convertProject(args[0], out)
		if err == nil && len(report.Errors) == 0 {
			err = convert.Write(out, files)
		}
		if err != nil {
			return err
		}
		for i := range report.Dags {
			report.Dags[i].File = filepath.Join(out, report.Dags[i].File)
		}
		return cmp.Or(a.show(report, func(w io.Writer) { printConversion(w, report) }), failIf(len(report.Errors) > 0))
	})
	command.Flags().StringVar(&out, "out", "", "the `DIR` to write to, which must be new or empty")
	a.declare(command.Flags(), formatSettings...)
	return command
}

// convertProject translates the Azkaban or Oozie project at path into native DAG files. In the report's notes and
// errors, file names are relative to the working directory, so that the user can open them.
func (a *app) convertProject(path, out string) (convert.Files, *convert.Report, error) {
	loaded, err := dagbag.LoadProject(path, "", a.formats()...)
	if err != nil {
		return nil, nil, err
	}
	if len(loaded.Errors) > 0 {
		files, report := convert.Assemble(convert.Translation{Errors: loaded.Errors}, nil)
		return files, report, nil
	}
	project, err := loaded.Contents()
	if err != nil {
		return nil, nil, err
	}
	if out, err = filepath.Abs(out); err != nil {
		return nil, nil, err
	}
	var translation convert.Translation
	switch {
	case project == nil:
		return nil, nil, fmt.Errorf("%s is no Azkaban project and no Oozie application: name a folder or a zip file with .job files, "+
			"with .flow files and a .project file, or with a workflow.xml", path)
	case project.Format == oozie.Syntax:
		translation = fromoozie.Translate(project.Definitions, project.Files, a.oozie, filepath.Base(out))
	default:
		translation = fromazkaban.Translate(project.Definitions, project.Files, a.azkaban)
	}
	files, report := convert.Assemble(translation, project.Files)
	for i := range report.Notes {
		report.Notes[i].File = project.Openable(report.Notes[i].File)
	}
	for i := range report.Errors {
		report.Errors[i].File = project.Openable(report.Errors[i].File)
	}
	return files, report, nil
}

func printConversion(w io.Writer, report *convert.Report) {
	if len(report.Errors) > 0 {
		printProblems(w, report.Errors, nil)
		fmt.Fprintf(w, "%s, so nothing was written\n", dag.Count(len(report.Errors), "error"))
		return
	}
	for _, written := range report.Dags {
		fmt.Fprintf(w, "wrote %s with %s\n", printable(written.File), dag.Count(written.Tasks, "task"))
	}
	failing := 0
	for _, note := range report.Notes {
		fmt.Fprintln(w, printable(fmt.Sprintf("%s: %s: %s", note.Position, note.Kind, note.Message)))
		if note.Kind == convert.Fails {
			failing++
		}
	}
	fmt.Fprintf(w, "%s written, %s copied, %s", dag.Count(len(report.Dags), "DAG"), dag.Count(len(report.Copied), "file"), dag.Count(len(report.Notes), "note"))
	if failing > 0 {
		fmt.Fprintf(w, "; %s not converted, and will fail until written", dag.Count(failing, "task"))
	}
	fmt.Fprintln(w)
}
