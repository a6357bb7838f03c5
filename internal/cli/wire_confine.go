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

// prepareToConfine sets this process up to isolate tasks from Tideway's files and settings. It may re-execute the
// program, so a command must call it before it opens or starts anything.
func (a *app) prepareToConfine(command, home string, log *zap.Logger) {
	if a.confine == confineOff {
		return
	}
	// Do not restart if a settings file is a pipe, since it could not be read a second time.
	if !slices.ContainsFunc(a.configs, isPipe) {
		confine.RestartToMount(a.hiddenPaths(home))
	}
	hideProcess(command, log)
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// hideProcess keeps tasks on this host from reading the service's command line and environment.
func hideProcess(command string, log *zap.Logger) {
	if err := confine.HideProcess(command); err != nil {
		log.Warn("cannot hide the command line, so tasks can read it: give passwords in variables or files", zap.Error(err))
	}
}

// confinedRunner returns the runner for a worker that runs other people's tasks.
func (a *app) confinedRunner(home string, log *zap.Logger) *runner.Local {
	// Drop any other variable that holds one of Tideway's passwords or keys, as after --db "$DATABASE_URL".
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
		// Hiding all of --home would hide the user's home too, and tasks need files there such as .ssh.
		paths = append(paths, filepath.Join(home, "workers"))
	} else {
		paths = append(paths, home)
	}
	if dburl.IsPostgres(a.db) {
		paths = append(paths, dburl.PostgresCredentialFiles(a.db)...)
	} else {
		file := cmp.Or(strings.TrimPrefix(a.db, "sqlite://"), filepath.Join(home, "tideway.db"))
		// If file is a symbolic link, SQLite keeps its -wal and -shm files beside the link's target.
		paths = append(paths, file, file+".key", confine.Resolve(file)+"-wal", confine.Resolve(file)+"-shm")
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" || isPipe(path) })
}

// privateFiles lists the files that must never be bundled with a DAG, since tasks could then read these hidden files.
func (a *app) privateFiles() []string {
	home, _ := a.homeDir() // Without one, there is no home to withhold.
	return a.hiddenPaths(home)
}
