// Package bench measures Tideway for `tideway bench` and the benchmarks. It runs real processes of this binary on a
// throwaway schema or SQLite file. tasks.go measures how fast a Workload runs, and files.go what a DAG folder costs.
package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/sleep"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type Setup struct {
	Binary string
	// DB is a postgres:// URL, or empty for SQLite. Without Redis, one standalone process does everything.
	DB, Redis string
	// Dir is where the files go. It should be on the disk that Tideway's home is on.
	Dir string
	// Slots are shared among the Workers.
	Slots, Workers int
	// Env is the environment of the processes, without Tideway's settings.
	Env []string
}

// Mode names the way that Tideway runs in a setup.
func (s *Setup) Mode() string {
	switch {
	case s.DB == "":
		return "embedded"
	case s.Redis == "":
		return "standalone on Postgres"
	default:
		return "cluster"
	}
}

// rig is a throwaway installation of Tideway: a folder, a database and services.
type rig struct {
	Setup
	dir, url string
	store    *store.Store
	ops      *ops.Ops
	dropDB   func() error
	services []*service
}

// withRig calls measure with a new rig whose services are not started yet, and removes the rig afterwards.
func withRig[T any](ctx context.Context, setup Setup, measure func(*rig) (T, error)) (result T, err error) {
	r := &rig{Setup: setup, dropDB: func() error { return nil }}
	if err := os.MkdirAll(setup.Dir, 0o700); err != nil {
		return result, err
	}
	if r.dir, err = os.MkdirTemp(setup.Dir, "bench-"); err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	if r.dir, err = filepath.Abs(r.dir); err != nil {
		return result, err
	}
	if err := r.open(ctx); err != nil {
		return result, err
	}
	return measure(r)
}

func (r *rig) open(ctx context.Context) (err error) {
	r.url = r.path("tideway.db")
	if r.DB != "" {
		url, drop, err := store.Scratch(ctx, r.DB)
		if err != nil {
			return err
		}
		r.url, r.dropDB = url, drop
	}
	if r.store, err = store.Open(ctx, store.Options{URL: r.url}); err != nil {
		return err
	}
	// No Languages are set, since the bench only triggers runs and evaluates no expression.
	r.ops = ops.New(ops.Config{Store: r.store})
	if _, err := r.store.Migrate(ctx); err != nil {
		return err
	}
	return errors.Join(os.Mkdir(r.path("dags"), 0o755), os.Mkdir(filepath.Dir(r.path(stampsFile)), 0o755))
}

func (r *rig) trigger(ctx context.Context, id models.DagID) error {
	_, err := r.ops.Runs.Trigger(ops.WithActor(ctx, auth.Operator("bench")), id, ops.Trigger{})
	return err
}

func (r *rig) close() error {
	r.stop()
	if r.store != nil {
		r.purgeRedis()
		r.store.Close()
	}
	return errors.Join(r.dropDB(), os.RemoveAll(r.dir))
}

// purgeRedis reports nothing: a server that cannot be reached has failed the measurement already.
func (r *rig) purgeRedis() {
	ctx := context.Background()
	cluster, err := r.store.Cluster.ID(ctx)
	if err != nil || r.Redis == "" {
		return
	}
	if q, err := queue.OpenRedis(ctx, r.Redis, cluster, zap.NewNop()); err == nil {
		defer q.Close()
		_ = q.Purge(ctx)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

// write puts a file in the DAG folder. It backdates the file, so that the scheduler does not wait for it to settle.
func (r *rig) write(name, content string) error {
	path, old := filepath.Join(r.path("dags"), name), time.Now().Add(-time.Hour)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		return err
	}
	return os.Chtimes(path, old, old)
}

// start starts the services, and returns how long the scheduler took to read the DAG folder.
func (r *rig) start(ctx context.Context) (time.Duration, error) {
	commands := [][]string{{"standalone", "--listen", "127.0.0.1:0", "--slots", strconv.Itoa(r.Slots)}}
	workers := 1
	if r.Redis != "" {
		commands, workers = [][]string{{"scheduler"}}, r.Workers
		for i := range workers {
			commands = append(commands, []string{"worker", "--slots", strconv.Itoa(max(1, (r.Slots+i)/workers))})
		}
	}
	began := time.Now()
	for _, args := range commands {
		s, err := r.startService(args)
		if err != nil {
			return 0, err
		}
		r.services = append(r.services, s)
	}
	awaitLog := func(s *service, message string) error {
		return r.await(ctx, func() (bool, error) { return strings.Contains(s.log(), message), nil })
	}
	if err := awaitLog(r.services[0], "scheduler is active"); err != nil {
		return 0, err
	}
	took := time.Since(began)
	for _, s := range r.services[len(r.services)-workers:] {
		if err := awaitLog(s, "worker started"); err != nil {
			return 0, err
		}
	}
	faults, err := r.store.Dags.Errors(ctx)
	if len(faults) > 0 {
		err = fmt.Errorf("%s: %s", faults[0].File, faults[0].Message)
	}
	return took, err
}

func (r *rig) stop() {
	for _, s := range r.services {
		s.stop()
	}
	r.services = nil
}

// await polls until done returns true or a service ends. The pauses grow, to take little CPU from the measurement.
func (r *rig) await(ctx context.Context, done func() (bool, error)) error {
	for began := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		for _, s := range r.services {
			if err := s.failure(); err != nil {
				return err
			}
		}
		if !sleep.For(ctx, min(2*time.Millisecond+time.Since(began)/50, 100*time.Millisecond)) {
			return context.Cause(ctx)
		}
	}
}

func (r *rig) pause(ctx context.Context, duration time.Duration) error {
	began := time.Now()
	return r.await(ctx, func() (bool, error) { return time.Since(began) >= duration, nil })
}
