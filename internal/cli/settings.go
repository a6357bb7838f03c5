package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/mail"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// settings are the flags that can also come from TIDEWAY_* variables and from --config files. To add one, define it in
// defineFlags, and name it in the declare call of each command that takes it.
type settings struct {
	db, redis, dags, home string
	configs               []string
	logLevel              zapcore.Level

	server, token, tlsCA     string
	secretKey, secretKeyFile string

	listen, baseURL, tlsCert, tlsKey string
	trustedProxies                   []string
	oidc                             auth.OIDC
	maxQueuedRuns                    int
	metricsListen                    string
	retention                        time.Duration

	name                           string
	slots, connections             int
	queues, runAs, projects        []string
	lease, drainTimeout, killGrace time.Duration
	logLimit, minFreeMemory        int64
	maxLoad                        float64
	confine                        confinement
	smtp, smtpFrom                 string
	tools                          tool.Locations
	// mailServer is the parsed form of the smtp setting, or nil if that is not set.
	mailServer *mail.Server

	azkabanListen     string
	azkabanProperties string
	azkabanTypes      map[string]string
	ooziePaths        map[string]string
	// readFormatSettings builds azkaban and oozie from the settings azkabanProperties, azkabanTypes and ooziePaths.
	azkaban azkaban.Site
	oozie   oozie.Site

	// keyFiles lists the key files named in the environment or in a settings file, so that a worker can hide them from
	// tasks even if it does not use them.
	keyFiles []string

	// all holds the flag of every setting. Commands share these flags.
	all *pflag.FlagSet
}

var (
	// These groups name the settings that several commands take together.
	logSettings    = []string{"log-level"}
	keySettings    = []string{"secret-key", "secret-key-file"}
	serverSettings = []string{
		"listen", "azkaban-listen", "base-url", "tls-cert", "tls-key", "trusted-proxies", "max-queued-runs",
		"oidc-issuer", "oidc-client-id", "oidc-client-secret", "oidc-scopes", "oidc-user-claim", "oidc-groups-claim",
	}
	taskSettings   = []string{"slots", "kill-grace", "log-limit", "smtp", "smtp-from", "tools"}
	workerSettings = slices.Concat(taskSettings, []string{"name", "queues", "lease", "drain-timeout", "min-free-memory", "max-load", "confine", "run-as", "projects"})
)

func (s *settings) defineFlags() {
	f := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	f.Var(newPath(&s.db, ""), "db", "the database: a postgres:// `URL` or libpq's keywords, or the path of a SQLite file (default: tideway.db in the home folder)")
	f.StringVar(&s.redis, "redis", "", "the queue: a redis://, rediss:// or redis-sentinel:// `URL`")
	f.Var(newPath(&s.dags, "./dags"), "dags", "the DAG folder, a `DIR`")
	f.Var(newPath(&s.home, ""), "home", "the `DIR` for the SQLite database and workers' files (default: ~/.tideway)")
	f.StringArrayVar(&s.configs, "config", nil, "a YAML `FILE` of settings; of several, the later wins")
	f.Var(newLogLevel(&s.logLevel), "log-level", "the least `LEVEL` that is logged: debug, info, warn or error")

	f.StringVar(&s.listen, "listen", defaultListen, "the `ADDR` to serve HTTP on; standalone takes a free port if the default is in use")
	f.StringVar(&s.azkabanListen, "azkaban-listen", "", "the `ADDR` to serve Azkaban's ajax API on (default: it is off)")
	f.StringVar(&s.baseURL, "base-url", "", "the `URL` by which people and jobs reach this server, with any base path (default: from --listen)")
	f.Var(newPath(&s.tlsCert, ""), "tls-cert", "serve HTTPS with the certificate chain in this PEM `FILE`")
	f.Var(newPath(&s.tlsKey, ""), "tls-key", "the PEM `FILE` with the certificate's key")
	f.StringSliceVar(&s.trustedProxies, "trusted-proxies", nil, "the addresses or `NETWORKS` whose X-Forwarded-For is believed")
	f.Var(newCount(&s.maxQueuedRuns, ops.DefaultMaxQueuedRuns), "max-queued-runs", "how many queued runs a DAG may have before triggers are refused")
	f.StringVar(&s.oidc.Issuer, "oidc-issuer", "", "the `URL` of an OpenID Connect provider to sign in with")
	f.StringVar(&s.oidc.ClientID, "oidc-client-id", "", "Tideway's client `ID` there")
	f.StringVar(&s.oidc.ClientSecret, "oidc-client-secret", "", "Tideway's client `SECRET` there")
	f.StringSliceVar(&s.oidc.Scopes, "oidc-scopes", []string{"profile", "email"}, "the `SCOPES` to ask for beside openid")
	f.StringVar(&s.oidc.UserClaim, "oidc-user-claim", "email", "the `CLAIM` that names a user")
	f.StringVar(&s.oidc.GroupsClaim, "oidc-groups-claim", "groups", "the `CLAIM` that lists a user's groups")
	f.StringVar(&s.metricsListen, "metrics-listen", "", "the `ADDR` to serve /healthz, /readyz and /metrics on, with no sign-in")
	f.StringVar(&s.server, "server", "", "work through the server at this `URL`, and not on --db")
	f.StringVar(&s.token, "token", "", "the `TOKEN` for --server; its variable keeps it out of the process list")
	f.Var(newPath(&s.tlsCA, ""), "tls-ca", "a PEM `FILE` with the authority of that server's certificate (default: the system's)")
	f.StringVar(&s.secretKey, "secret-key", "", "the `KEYS` of secrets, with commas between them; the first encrypts")
	f.Var(newPath(&s.secretKeyFile, ""), "secret-key-file", "a `FILE` that holds those keys (default: with SQLite, one that is made beside it)")
	f.Var(newDuration(&s.retention, "", 0), "retention", "how long finished runs are kept, as in 90d (default: for ever)")

	f.StringVar(&s.name, "name", "", "the worker's `NAME` (default: one that it makes up and keeps)")
	f.Var(newCount(&s.slots, 16), "slots", "how many tasks run at once")
	f.Var(newCount(&s.connections, 4), "db-connections", "the most connections to Postgres, beside one for heartbeats")
	f.StringSliceVar(&s.queues, "queues", []string{"default"}, "the `QUEUES` to take tasks from")
	f.Var(newChoice(&s.confine, confineOn, confineOn, confineOff), "confine", "whether tasks are kept from Tideway's own files, from each other, and from sudo and mounts: on or off")
	f.StringSliceVar(&s.runAs, "run-as", nil, "the only `USERS` that tasks may run as; one that names none gets the first (default: any)")
	f.StringSliceVar(&s.projects, "projects", nil, "the only `PROJECTS` whose tasks may run here (default: all)")
	f.Var(newDuration(&s.lease, "1m", time.Second), "lease", "how long the worker may be cut off before its tasks are killed and called lost")
	f.Var(newDuration(&s.drainTimeout, "1h", 0), "drain-timeout", "how long tasks may go on after SIGTERM")
	f.Var(newSize(&s.minFreeMemory, "", 0), "min-free-memory", "take no task while the host or container has less memory available, as in 2GiB")
	f.Var(newLoadAverage(&s.maxLoad), "max-load", "take no task while the host's one-minute load average is higher")
	f.Var(newDuration(&s.killGrace, "5s", 0), "kill-grace", "the time between a task's SIGTERM and SIGKILL")
	f.Var(newSize(&s.logLimit, "64MiB", 4<<10), "log-limit", "how much of one attempt's output is kept")
	f.StringVar(&s.smtp, "smtp", "", "the mail server of notifications and email steps: an smtp:// or smtps:// `URL`")
	f.StringVar(&s.smtpFrom, "smtp-from", "", "the `ADDRESS` that mail is sent from")
	f.Var(newTools(&s.tools), "tools", "where a tool such as spark-submit or yarn is, as `NAME=PATH`; may be repeated (default: on PATH)")
	f.Var(newPath(&s.azkabanProperties, ""), "azkaban-properties", "a `FILE` of the properties that every Azkaban job inherits, and of the site's zone and limits")
	f.Var(newMapping(&s.ooziePaths), "oozie-paths", "the folder that stands for the URIs with a prefix in Oozie applications, as `PREFIX=FOLDER`; may be repeated")
	f.Var(newMapping(&s.azkabanTypes), "azkaban-types", "an Azkaban job type of this site, as `TYPE=COMMAND`; may be repeated")
	s.all = f
}

// declare adds the named settings to a command's flags.
func (s *settings) declare(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.AddFlag(s.all.Lookup(name))
	}
}

func envName(setting string) string {
	return "TIDEWAY_" + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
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

// taskEnvironment returns the environment that tasks inherit. It leaves out Tideway's settings, and the submit key and
// callback URL that this process has if it is itself run by a task. It adds --tools, which built-in steps read.
func (s *settings) taskEnvironment() []string {
	private := map[string]bool{envName("submit-key"): true, envName("callback-url"): true}
	s.all.VisitAll(func(flag *pflag.Flag) { private[envName(flag.Name)] = true })
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return private[name]
	})
	if len(s.tools) > 0 {
		env = append(env, tool.LocationsVariable+"="+s.tools.String())
	}
	return env
}
