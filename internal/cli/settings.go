package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"
	"go.yaml.in/yaml/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// settings are the flags that can also come from the environment and from files.
type settings struct {
	db, redis, dags, home string
	configs               []string
	logLevel              zapcore.Level

	listen, baseURL string
	retention       time.Duration

	name                           string
	slots, connections             int
	queues                         []string
	lease, drainTimeout, killGrace time.Duration
	logLimit, minFreeMemory        int64
	maxLoad                        float64
	smtp, smtpFrom                 string

	all *pflag.FlagSet
}

var (
	logSettings    = []string{"log-level"}
	serverSettings = []string{"listen", "base-url"}
	taskSettings   = []string{"slots", "kill-grace", "log-limit", "smtp", "smtp-from"}
	workerSettings = slices.Concat(taskSettings, []string{"name", "queues", "lease", "drain-timeout", "min-free-memory", "max-load"})
)

func (s *settings) flags() *pflag.FlagSet {
	if s.all != nil {
		return s.all
	}
	f := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	f.Var(newPath(&s.db, ""), "db", "the database: a postgres:// `URL` (default: SQLite in the home folder)")
	f.StringVar(&s.redis, "redis", "", "the queue: a redis:// or rediss:// `URL`")
	f.Var(newPath(&s.dags, "./dags"), "dags", "the DAG folder, a `DIR`")
	f.Var(newPath(&s.home, ""), "home", "the `DIR` for the SQLite database and workers' files (default ~/.tideway)")
	f.StringArrayVar(&s.configs, "config", nil, "a YAML `FILE` of settings; of several, the later wins")
	f.Var(&levelValue{&s.logLevel}, "log-level", "debug, info, warn or error")

	f.StringVar(&s.listen, "listen", defaultListen, "the `ADDR` to serve HTTP on")
	f.StringVar(&s.baseURL, "base-url", "", "the `URL` by which external jobs reach this server (default: from --listen)")
	f.Var(newDuration(&s.retention, 0, 0), "retention", "how long finished runs are kept, as in 90d (default: for ever)")

	f.StringVar(&s.name, "name", "", "the worker's `NAME` (default: one that it makes up and keeps)")
	f.Var(newCount(&s.slots, 16), "slots", "how many tasks run at once")
	f.Var(newCount(&s.connections, 4), "db-connections", "the most connections to Postgres, beside one for heartbeats")
	f.StringSliceVar(&s.queues, "queues", []string{"default"}, "the `QUEUES` to take tasks from")
	f.Var(newDuration(&s.lease, time.Minute, time.Second), "lease", "how long the worker may be cut off before its tasks are killed and called lost")
	f.Var(newDuration(&s.drainTimeout, time.Hour, 0), "drain-timeout", "how long tasks may go on after SIGTERM")
	f.Var(newSize(&s.minFreeMemory, 0, 0), "min-free-memory", "take no task while the host has less memory available, as in 2GiB")
	f.Var(&loadValue{&s.maxLoad}, "max-load", "take no task while the host's one-minute load average is higher")
	f.Var(newDuration(&s.killGrace, 5*time.Second, 0), "kill-grace", "the time between a task's SIGTERM and SIGKILL")
	f.Var(newSize(&s.logLimit, 64<<20, 4<<10), "log-limit", "how much of one attempt's output is kept")
	f.StringVar(&s.smtp, "smtp", "", "the mail server of email steps: an smtp:// or smtps:// `URL`")
	f.StringVar(&s.smtpFrom, "smtp-from", "", "the `ADDRESS` that email steps send from")
	s.all = f
	return f
}

// declare gives a command these settings.
func (s *settings) declare(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.AddFlag(s.flags().Lookup(name))
	}
}

func variableOf(setting string) string {
	return "TIDEWAY_" + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
}

// resolve fills the command's settings that no flag has set, from the environment or else the files.
func (s *settings) resolve(command *cobra.Command) error {
	if !s.all.Changed("config") {
		s.configs = filepath.SplitList(os.Getenv(variableOf("config")))
	}
	filed := map[string]origin{}
	for _, path := range slices.DeleteFunc(s.configs, func(path string) bool { return path == "" }) {
		values, err := s.readConfig(path)
		if err != nil {
			return err
		}
		maps.Copy(filed, values)
	}
	var errs []error
	s.all.VisitAll(func(flag *pflag.Flag) {
		found := filed[flag.Name]
		if value := os.Getenv(variableOf(flag.Name)); value != "" {
			found = origin{value: value, where: variableOf(flag.Name)}
		}
		if found.value == "" || flag.Changed || flag.Name == "config" || command.Flags().Lookup(flag.Name) != flag {
			return
		}
		if err := flag.Value.Set(found.value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", found.where, err))
		}
		flag.Changed = true
	})
	return errors.Join(errs...)
}

// origin is a setting's value and where it was written.
type origin struct{ value, where string }

// readConfig reads a mapping from the names of settings, with - or _, to values.
func (s *settings) readConfig(path string) (map[string]origin, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w; check --config (TIDEWAY_CONFIG)", err)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return nil, nil
	}
	root := document.Content[0]
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s:%d: the file must map settings to values, as in \"slots: 8\"", path, root.Line)
	}
	var names []string
	s.all.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	values := map[string]origin{}
	for pair := range slices.Chunk(root.Content, 2) {
		name, where := strings.ReplaceAll(pair[0].Value, "_", "-"), fmt.Sprintf("%s:%d", path, pair[0].Line)
		if !slices.Contains(names, name) || name == "config" {
			return nil, fmt.Errorf("%s: unknown setting %.60q: %s", where, pair[0].Value, dag.Suggest(name, names))
		}
		var one string
		var list []string
		if pair[1].Decode(&one) != nil && pair[1].Decode(&list) != nil {
			return nil, fmt.Errorf("%s: %s takes one value, or a list", where, name)
		}
		values[name] = origin{value: one + strings.Join(list, ","), where: where + ": " + name}
	}
	return values, nil
}

func (s *settings) homeDir() (string, error) {
	if s.home != "" {
		return s.home, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w: set --home (TIDEWAY_HOME)", err)
	}
	return filepath.Join(home, ".tideway"), nil
}

// taskEnvironment is this process's, less Tideway's settings and whatever a task that started it was given.
func (s *settings) taskEnvironment() []string {
	private := map[string]bool{}
	s.flags().VisitAll(func(flag *pflag.Flag) { private[variableOf(flag.Name)] = true })
	for _, name := range []string{"server", "token", "secret-key", "submit-key", "callback-url"} {
		private[variableOf(name)] = true
	}
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return private[name]
	})
}
