package cli

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/notify"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
	"github.com/tideway-scheduler/tideway/scheduler"
	"github.com/tideway-scheduler/tideway/worker"
)

func (a *app) newOps(db *store.Store) *ops.Ops {
	return ops.New(ops.Config{Store: db, Formats: a.formats(), Languages: a.languages(), Keys: a.keys(), MaxQueuedRuns: a.maxQueuedRuns})
}

func (a *app) apiConfig(db *store.Store) api.Config {
	return api.Config{Ops: a.newOps(db), Version: version(), DagSchema: func() any { return yaml.Schema() }}
}

// keys returns the keys that encrypt secrets. With SQLite, the default is a key file beside the database, which is
// created on first use.
func (a *app) keys() secret.Keys {
	if a.secretKeyFile == "" && a.sqliteFile != "" {
		return secret.Keys{Text: a.secretKey, File: a.sqliteFile + ".key", Own: true}
	}
	return secret.Keys{Text: a.secretKey, File: a.secretKeyFile}
}

func (a *app) workerConfig(db *store.Store, q queue.Queue, registry *metrics.Registry, log *zap.Logger, home string) worker.Config {
	queues := convertAll[models.QueueName](a.queues)
	slices.Sort(queues)
	return worker.Config{
		DB: worker.Database{
			Cluster: db.Cluster, Workers: db.Workers, Attempts: db.Attempts, Logs: db.Logs, Files: db.Files, Tasks: db.Tasks,
			Secrets: db.Secrets, Permanent: store.Permanent,
		},
		Queue: q, Languages: a.languages(), Log: log, Metrics: registry.Worker(a.slots), Home: home, Version: version(),
		Status: &worker.Status{}, Name: models.WorkerName(a.name), Slots: a.slots, Queues: slices.Compact(queues),
		Lease: a.lease, LogLimit: a.logLimit, KillGrace: a.killGrace, DrainTimeout: a.drainTimeout,
		MinFreeMemory: uint64(a.minFreeMemory), MaxLoad: a.maxLoad,
		Keys: a.keys(), Private: a.privateSettings(), RunAs: a.runAs, Projects: convertAll[models.ProjectName](a.projects),
		MailServer: a.mailServer, MailFrom: a.smtpFrom, MailSteps: []dag.StepName{dag.EmailStep, oozie.MailStep},
	}
}

// privateSettings returns the values of the settings that hold a password or a key.
func (a *app) privateSettings() []string {
	private, _ := a.keys().Texts() // checkWorkerSettings has reported any error.
	if dburl.Redacted(a.db) != a.db {
		private = append(private, a.db)
	}
	if queue.HoldsPassword(a.redis) {
		private = append(private, a.redis)
	}
	if u, err := url.Parse(a.smtp); err == nil && (u.Redacted() != u.String() || u.Query().Has("password") || u.Query().Has("token_url")) {
		private = append(private, a.smtp)
	}
	return private
}

func (a *app) checkWorkerSettings() error {
	if len(a.queues) == 0 {
		return usagef("--queues is empty: name at least one")
	}
	for _, name := range a.queues {
		if err := dag.CheckName(name); err != nil {
			return fmt.Errorf("--queues (TIDEWAY_QUEUES): %w", err)
		}
	}
	if err := dag.CheckName(a.name); a.name != "" && err != nil {
		return fmt.Errorf("--name (TIDEWAY_NAME): %w", err)
	}
	return a.keys().Check()
}

func (a *app) schedulerConfig(db *store.Store, q queue.Queue, registry *metrics.Registry, log *zap.Logger) scheduler.Config {
	notifier := notify.New(notify.Config{Store: db, Languages: a.languages(), Keys: a.keys(), SMTP: a.mailServer, From: a.smtpFrom, Log: log})
	folder := dagbag.New(a.dags, db, log, a.formats()...)
	folder.Private = a.privateFiles()
	return scheduler.Config{
		Store: db, Queue: q, Languages: a.languages(), Folder: folder, Retention: a.retention,
		Keys: a.keys(), Notifier: notifier, Health: &scheduler.Health{}, Metrics: registry.Scheduler(), Log: log,
	}
}

// newLogger returns a logger that writes readable lines to a terminal, and JSON anywhere else.
func (a *app) newLogger(level zapcore.Level) *zap.Logger {
	config := zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", MessageKey: "msg", EncodeDuration: zapcore.StringDurationEncoder,
		EncodeTime: zapcore.RFC3339NanoTimeEncoder, EncodeLevel: zapcore.LowercaseLevelEncoder,
	}
	encoder := zapcore.NewJSONEncoder(config)
	if isTerminal(a.stderr) {
		config.EncodeTime, config.EncodeLevel, config.ConsoleSeparator = zapcore.TimeEncoderOfLayout(time.TimeOnly), zapcore.CapitalLevelEncoder, "  "
		encoder = zapcore.NewConsoleEncoder(config)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(a.stderr), level))
}
