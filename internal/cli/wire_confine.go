package cli

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/confine"
	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/setup"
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

// confineTasks completes the settings of a worker that runs other people's tasks.
func (a *app) confineTasks(config *setup.Worker) {
	config.Confine, config.Hidden = a.confine == confineOn, a.hiddenPaths(config.Home)
	// A variable of another name may hold the same as a setting, as after --db "$DATABASE_URL".
	password := a.postgresPassword()
	config.Env = slices.DeleteFunc(config.Env, func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return password != "" && value == password && strings.Contains(name, "PASS") ||
			slices.ContainsFunc(config.Private, func(private string) bool { return strings.Contains(value, private) })
	})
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
		paths = append(paths, a.postgresFiles()...)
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

// postgresPassword returns Tideway's own password for Postgres, from the URL, PGPASSWORD or a password file.
func (a *app) postgresPassword() string {
	if !dburl.IsPostgres(a.db) {
		return ""
	}
	config, err := dburl.ParsePostgres(a.db)
	if err != nil {
		return ""
	}
	return config.Password
}

// postgresFiles returns the files that Tideway signs in to Postgres with.
func (a *app) postgresFiles() []string {
	option := func(name, variable string) string {
		if match := regexp.MustCompile(`(?:^|[?& ])` + name + `='?([^&' ]+)`).FindStringSubmatch(a.db); match != nil {
			path, _ := url.PathUnescape(match[1])
			return path
		}
		return os.Getenv(variable)
	}
	userHome, _ := os.UserHomeDir()
	files := []string{option("sslkey", "PGSSLKEY")}
	if usual := filepath.Join(userHome, ".postgresql", "postgresql.key"); files[0] == "" {
		if _, err := os.Stat(usual); err == nil {
			files[0] = usual
		}
	}
	if password := a.postgresPassword(); password != "" && password != os.Getenv("PGPASSWORD") && dburl.Redacted(a.db) == a.db {
		files = append(files, cmp.Or(option("passfile", "PGPASSFILE"), filepath.Join(userHome, ".pgpass")))
		if option("service", "PGSERVICE") != "" {
			files = append(files, cmp.Or(option("servicefile", "PGSERVICEFILE"), filepath.Join(userHome, ".pg_service.conf")))
		}
	}
	return files
}
