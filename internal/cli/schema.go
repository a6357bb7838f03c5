package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/format/yaml"
)

func (a *app) schemaCommand() *cobra.Command {
	return spec{
		use: "schema", short: "Print the JSON Schema of DAG files, for editors",
		long:    "Name it in a file's first line:  # yaml-language-server: $schema=tideway.schema.json",
		example: "tideway schema > dags/tideway.schema.json",
	}.command(func(context.Context, []string) error {
		a.json = true
		return a.show(yaml.Schema(), nil)
	})
}
