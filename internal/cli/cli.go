// Package cli is the tideway command. Its files are grouped by prefix:
//
//   - cmd_*.go: one command or group of commands each. rootCommand lists them.
//   - cobra_*.go: helpers for declaring commands, flags and shell completion.
//   - settings*.go: the flags that also come from the environment and from files.
//   - term_*.go: output for people, such as tables, progress and prompts.
//   - wire_*.go: opening the database and the queue, and assembling the scheduler, the worker and the server.
//
// Commands that operate on Tideway call the REST API through package client, over the network or in-process.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/proc"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/server"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	exitOK = 0
	// exitFailed means that a run failed or that files are invalid.
	exitFailed = 1
	// exitError means wrong usage, or that the command could not do its job.
	exitError = 2
)

// errFailed makes Main exit with exitFailed and print nothing: the command has already said what failed.
var errFailed = errors.New("failed")

// failIf returns errFailed if failed is true. A command calls it to set the exit status after printing its result.
func failIf(failed bool) error {
	if failed {
		return errFailed
	}
	return nil
}

// app holds the state that all commands share.
type app struct {
	settings
	json bool
	// poolSize limits the connections to Postgres. Zero means the store's default.
	poolSize int
	// sqliteFile is the path of the open SQLite database, or "".
	sqliteFile string
	// monitorFlag is the --listen flag of a scheduler or a worker; see declareMonitor.
	monitorFlag string
	// endpoint serves the probes of a service. It is nil if the process has none.
	endpoint *server.Endpoint
	// usesPassword is set when the command sends a password in place of a token.
	usesPassword          bool
	stdin, stdout, stderr *os.File
}

func newApp() *app {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	a.defineFlags()
	return a
}

// Main runs the command that os.Args name, and returns its exit status.
func Main() int {
	runIfChild()

	a := newApp()
	command, err := a.rootCommand().ExecuteContextC(ops.WithActor(context.Background(), localActor()))
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFailed):
		return exitFailed
	}
	fmt.Fprintln(a.stderr, "tideway:", printableLines(secret.HidePasswords(strings.TrimSpace(err.Error()))))
	if _, wrongUsage := errors.AsType[usageError](err); wrongUsage {
		fmt.Fprintf(a.stderr, "Usage: %s\nSee `%s --help`.\n", command.UseLine(), command.CommandPath())
	}
	return exitError
}

// runIfChild never returns if a worker has started this process as a task's watcher or as a built-in step.
func runIfChild() {
	proc.RunIfWatcher()
	step.RunIfStep(formatSteps()...)
}

// localActor is an admin, because whoever can open the database directly can change anything in it anyway.
func localActor() auth.Actor {
	if current, err := user.Current(); err == nil {
		return auth.Operator(models.UserName(current.Username))
	}
	return auth.Operator("unknown")
}

func (a *app) rootCommand() *cobra.Command {
	root := group("tideway", "Schedule and run workflows")
	root.Long = "Tideway schedules and runs workflows that are written as YAML files.\n\n" +
		"A setting comes from its flag, else from its TIDEWAY_* variable, else from the --config files."
	root.Example = "  tideway run dags/hello.yaml\n  tideway standalone --dags dags"
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(explainFlagError)
	root.Version = version()
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		// Set up completions only when a shell asks for them. The flags are not parsed yet in that case, so
		// app.complete loads the settings later.
		if command.Name() == cobra.ShellCompRequestCmd {
			a.addCompletions(root)
			return nil
		}
		return a.loadSettings(command)
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	a.declare(root.PersistentFlags(), "db", "redis", "dags", "home", "config", "server", "token", "tls-ca")

	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Write DAGs:", []*cobra.Command{a.initCommand(), a.runCommand(), a.validateCommand(), a.convertCommand(), a.cronCommand(), a.schemaCommand()}},
		{"Run Tideway:", []*cobra.Command{a.standaloneCommand(), a.schedulerCommand(), a.workerCommand(), a.serverCommand(), a.dbCommand(), a.benchCommand()}},
		{"Operate it:", []*cobra.Command{
			a.dagsCommand(), a.runsCommand(), a.tasksCommand(), a.backfillsCommand(), a.poolsCommand(), a.varsCommand(), a.workersCommand(),
			a.notificationsCommand(), a.whyCommand(), a.forecastCommand(),
		}},
		{"Share it:", []*cobra.Command{
			a.deployCommand(), a.projectsCommand(), a.secretsCommand(), a.usersCommand(), a.groupsCommand(), a.rolesCommand(), a.tokensCommand(), a.auditCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, command := range section.commands {
			command.GroupID = section.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.versionCommand())
	return root
}
