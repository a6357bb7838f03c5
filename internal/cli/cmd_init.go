package cli

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/format/yaml"
)

// schemaFile is the name of the JSON Schema file that `tideway init` writes, with which editors check DAG files.
const schemaFile = "tideway.schema.json"

//go:embed all:starter
var starter embed.FS

type initResult struct {
	Folder string   `json:"folder"`
	Files  []string `json:"files"`
}

func (a *app) initCommand() *cobra.Command {
	return spec{
		use: "init [DIR]", short: "Write a starter DAG folder",
		long: "It holds a DAG, a file of defaults, and the schema that editors check them by. DIR is the DAG folder unless given.\n" +
			"A folder that has files already gets only the schema, so run this again after an upgrade.",
		example: "tideway init",
	}.command(func(_ context.Context, args []string) error {
		result := initResult{Folder: append(args, a.dags)[0]}
		if err := result.write(); err != nil {
			return fmt.Errorf("cannot write the DAG folder: %w", err)
		}
		return a.show(result, result.print)
	})
}

func (r *initResult) write() error {
	if err := os.MkdirAll(r.Folder, 0o777); err != nil {
		return err
	}
	present, err := os.ReadDir(r.Folder)
	if err != nil {
		return err
	}
	// Write the starter files only into an unused folder: their schedule and defaults would affect real DAGs.
	if !slices.ContainsFunc(present, func(file fs.DirEntry) bool { return !strings.HasPrefix(file.Name(), ".") && file.Name() != schemaFile }) {
		files, _ := fs.Sub(starter, "starter") // The name is valid.
		if err := os.CopyFS(r.Folder, files); err != nil {
			return err
		}
		r.Files, _ = fs.Glob(files, "*") // The pattern is valid.
	}
	schema, err := json.MarshalIndent(yaml.Schema(), "", "  ")
	if err != nil {
		return err
	}
	r.Files = append(r.Files, schemaFile)
	return os.WriteFile(filepath.Join(r.Folder, schemaFile), append(schema, '\n'), 0o666)
}

func (r initResult) print(w io.Writer) {
	for _, file := range r.Files {
		fmt.Fprintln(w, "wrote", printable(filepath.Join(r.Folder, file)))
	}
	if len(r.Files) == 1 {
		fmt.Fprintf(w, "\nThe folder's other files are left as they are. For an editor's help, begin a DAG file with:\n  %s\n", schemaLine)
		return
	}
	fmt.Fprintf(w, "\nRun the DAG once:\n  tideway run %s\nSchedule it, and open the web pages:\n  tideway standalone --dags %s\n",
		shellWords(filepath.Join(r.Folder, "hello.yaml")), shellWords(r.Folder))
}

const schemaLine = "# yaml-language-server: $schema=" + schemaFile

func (a *app) schemaCommand() *cobra.Command {
	return spec{
		use: "schema", short: "Print the JSON Schema of DAG files, for editors",
		long:    "`tideway init` writes it too. Name it in a DAG file's first line:\n\n  " + schemaLine,
		example: "tideway schema > dags/tideway.schema.json",
	}.command(func(context.Context, []string) error {
		a.json = true
		return a.show(yaml.Schema(), nil)
	})
}
