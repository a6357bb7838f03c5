package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
	"github.com/tideway-scheduler/tideway/worker"
)

func (a *app) newOps(db *store.Store) *ops.Ops {
	return ops.New(ops.Config{Store: db, Formats: a.formats(), Languages: a.languages(), Keys: a.keys(), MaxQueuedRuns: a.maxQueuedRuns})
}

func (a *app) apiConfig(db *store.Store) api.Config {
	return api.Config{Ops: a.newOps(db), Version: version(), DagSchema: func() any { return yaml.Schema() }}
}

// keys returns those of secrets. For a SQLite database that is open, they are made when first needed.
func (a *app) keys() secret.Keys {
	if a.secretKeyFile == "" && a.sqliteFile != "" {
		return secret.Keys{Text: a.secretKey, File: a.sqliteFile + ".key", Own: true}
	}
	return secret.Keys{Text: a.secretKey, File: a.secretKeyFile}
}

func (a *app) openStore(ctx context.Context) (*store.Store, error) {
	url := a.db
	if url == "" {
		home, err := a.homeDir()
		if err != nil {
			return nil, err
		}
		if url, err = filepath.Abs(filepath.Join(home, "tideway.db")); err != nil {
			return nil, err
		}
	}
	return a.open(ctx, store.Options{URL: url, Connections: a.poolSize})
}

func (a *app) open(ctx context.Context, options store.Options) (*store.Store, error) {
	db, err := store.Open(ctx, options)
	if err == nil {
		a.sqliteFile = db.File()
	}
	return db, err
}

// openForClient creates a SQLite database that is missing, and never upgrades one or waits for one.
func (a *app) openForClient(ctx context.Context) (*store.Store, error) {
	db, err := a.openStore(ctx)
	if err != nil {
		return nil, err
	}
	schema, err := db.Schema(ctx)
	if err == nil && schema.Have == 0 && db.Embedded() {
		_, err = db.Migrate(ctx)
	} else if err == nil {
		err = schema.Check()
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// needCluster refuses the settings of a single process.
func (a *app) needCluster(part string) error {
	const alternative = "or use `tideway standalone`, which needs neither"
	switch {
	case !store.IsPostgres(a.db):
		return fmt.Errorf("a %s needs Postgres and Redis: set --db (TIDEWAY_DB) to a postgres:// URL, %s", part, alternative)
	case a.redis == "":
		return fmt.Errorf("a %s needs Postgres and Redis: set --redis (TIDEWAY_REDIS) to a redis:// URL, %s", part, alternative)
	default:
		return nil
	}
}

// awaitSchema waits until a scheduler has migrated the database.
func awaitSchema(ctx context.Context, db *store.Store, log *zap.Logger) error {
	for told := false; ; told = true {
		schema, err := db.Schema(ctx)
		if err == nil {
			err = schema.Check()
		}
		if err == nil || errors.Is(err, store.ErrNewerSchema) {
			return err
		}
		if !told {
			log.Info("waiting for the database", zap.Error(err))
		}
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}

// openQueue returns the queue on Redis, or with no Redis, one within this process.
func (a *app) openQueue(ctx context.Context, db *store.Store, log *zap.Logger) (queue.Queue, error) {
	if a.redis == "" {
		return queue.NewMemory(), nil
	}
	cluster, err := db.ClusterID(ctx)
	if err != nil {
		return nil, err
	}
	return queue.OpenRedis(ctx, a.redis, cluster, log)
}

func (a *app) workerConfig(db *store.Store, q queue.Queue, log *zap.Logger, home string) worker.Config {
	queues := convert[models.QueueName](a.queues)
	slices.Sort(queues)
	config := worker.Config{
		Store: db, Queue: q, Languages: a.languages(), Log: log, Home: home, Version: version(),
		Name: models.WorkerName(a.name), Slots: a.slots, Queues: slices.Compact(queues),
		Lease: a.lease, LogLimit: a.logLimit, KillGrace: a.killGrace, DrainTimeout: a.drainTimeout,
		MinFreeMemory: uint64(a.minFreeMemory), MaxLoad: a.maxLoad, Env: a.taskEnvironment(),
		Keys: a.keys(), Private: a.privateSettings(), RunAs: a.runAs, Projects: convert[models.ProjectName](a.projects),
	}
	if a.smtp != "" {
		mail := []string{variableOf("smtp") + "=" + a.smtp}
		if a.smtpFrom != "" {
			mail = append(mail, variableOf("smtp-from")+"="+a.smtpFrom)
		}
		config.StepEnv = map[dag.StepName][]string{dag.EmailStep: mail, oozie.MailStep: mail}
	}
	return config
}

// privateSettings returns those that hold a password or a key.
func (a *app) privateSettings() []string {
	private, _ := a.keys().Texts() // They have been checked.
	for _, address := range []string{a.db, a.redis, a.smtp} {
		if u, err := url.Parse(address); err == nil && (u.Redacted() != u.String() || u.Query().Has("password")) {
			private = append(private, address)
		}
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

// newLogger writes lines for people to a terminal, and JSON anywhere else.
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
