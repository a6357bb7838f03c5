// Package cli is the tideway command: its flags, its output, and the wiring of the parts.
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
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/models"
)

// The exit statuses.
const (
	exitOK = 0
	// exitFailed says that a run failed or files are invalid.
	exitFailed = 1
	// exitError says that the usage was wrong or nothing could be done.
	exitError = 2
)

// errFailed ends a command with exitFailed, once it has said what failed.
var errFailed = errors.New("failed")

// app is what all commands share.
type app struct {
	settings
	json bool
	// poolSize bounds the connections to Postgres. Zero leaves that to the store.
	poolSize int
	// sqliteFile is the database, once it is open, unless that is Postgres.
	sqliteFile string
	// monitorFlag is the --listen of a scheduler or a worker.
	monitorFlag string
	// usesPassword is set when the command sends a password in place of a token.
	usesPassword          bool
	stdin, stdout, stderr *os.File
}

func newApp() *app { return &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr} }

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

// runIfChild never returns in a process that a worker has started as its watcher or as a step.
func runIfChild() {
	proc.RunIfWatcher()
	step.RunIfStep(formatSteps()...)
}

// localActor is an admin, since whoever runs a command has the database itself.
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
		// A request for completions has yet to parse its flags, and no other command should pay for setting them up.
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
