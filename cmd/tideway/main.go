// Command tideway schedules and runs workflows.
package main

import (
	"os"

	"github.com/tideway-scheduler/tideway/internal/cli"
)

func main() { os.Exit(cli.Main()) }
