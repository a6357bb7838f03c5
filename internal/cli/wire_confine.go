package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/confine"
	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/runner"
)

// confinement is the value of --confine.
type confinement string

const (
	confineOn  confinement = "on"
	confineOff confinement = "off"
)

// prepareToConfine comes first in a command that runs tasks, since it may start the program again.
func (a *app) prepareToConfine(command, home string, log *zap.Logger) {
	if a.confine == confineOff {
		return
	}
	// Settings that came through a pipe could not be read a second time.
	if !slices.ContainsFunc(a.configs, isPipe) {
		confine.RestartToMount(a.hiddenPaths(home))
	}
	hideProcess(command, log)
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// hideProcess keeps the settings of a service from the tasks on its host.
func hideProcess(command string, log *zap.Logger) {
	if err := confine.HideProcess(command); err != nil {
		log.Warn("cannot hide the command line, so tasks can read it: give passwords in variables or files", zap.Error(err))
	}
}

// confinedRunner returns the runner for a worker that runs other people's tasks.
func (a *app) confinedRunner(home string, log *zap.Logger) *runner.Local {
	// A variable of another name may hold the same as a setting, as after --db "$DATABASE_URL".
	password, settings := dburl.PostgresPassword(a.db), a.privateSettings()
	env := slices.DeleteFunc(a.taskEnvironment(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return password != "" && value == password && strings.Contains(name, "PASS") ||
			slices.ContainsFunc(settings, func(private string) bool { return strings.Contains(value, private) })
	})
	return &runner.Local{Env: env, Confine: a.confine == confineOn, Hidden: a.hiddenPaths(home), Log: log}
}

// hiddenPaths lists the files and folders that hold Tideway's data, settings and keys.
func (a *app) hiddenPaths(home string) []string {
	paths := slices.Concat([]string{a.secretKeyFile, a.tlsKey}, a.keyFiles, a.configs)
	if userHome, err := os.UserHomeDir(); err == nil && confine.Within(confine.Resolve(userHome), confine.Resolve(home)) {
		// The user's own files, such as .ssh, lie in Tideway's home, and tasks need those.
		paths = append(paths, filepath.Join(home, "workers"))
	} else {
		paths = append(paths, home)
	}
	if dburl.IsPostgres(a.db) {
		paths = append(paths, dburl.PostgresCredentialFiles(a.db)...)
	} else {
		file := cmp.Or(strings.TrimPrefix(a.db, "sqlite://"), filepath.Join(home, "tideway.db"))
		// SQLite keeps its journals beside the file that a link leads to.
		paths = append(paths, file, file+".key", confine.Resolve(file)+"-wal", confine.Resolve(file)+"-shm")
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" || isPipe(path) })
}

// privateFiles lists what is never shipped with a DAG, or tasks would be handed what they are kept from reading.
func (a *app) privateFiles() []string {
	home, _ := a.homeDir() // Without one, there is no home to withhold.
	return a.hiddenPaths(home)
}
