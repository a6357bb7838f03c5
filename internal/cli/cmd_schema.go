package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/format/yaml"
)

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
