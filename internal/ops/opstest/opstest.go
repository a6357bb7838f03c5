// Package opstest gives a test the operations on an empty store with a fake clock. The test plays the scheduler and
// the worker step by step, so that nothing runs in the background.
package opstest

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

// Epoch is where the clock starts. It is a Monday.
var Epoch = time.Date(2026, 1, 5, 10, 30, 0, 0, time.UTC)

const MaxQueuedRuns = 100

type Env struct {
	*testing.T
	*ops.Ops
	// Ctx is the context of root, who may do anything.
	Ctx                 context.Context
	Store               *store.Store
	Statements, elapsed atomic.Int64
	worker              *models.Worker
}

// New returns an Env on SQLite.
func New(t *testing.T) *Env {
	t.Helper()
	return open(t, filepath.Join(t.TempDir(), "tideway.db"))
}

// Each runs test on SQLite and on Postgres. The package must call testenv.Main in TestMain.
func Each(t *testing.T, test func(e *Env)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(New(t)) })
	t.Run("postgres", func(t *testing.T) { test(open(t, testenv.Postgres(t))) })
}

func open(t *testing.T, url string) *Env {
	t.Helper()
	e := &Env{T: t, Ctx: ops.WithActor(t.Context(), auth.Operator("root"))}
	clock := func() time.Time { return Epoch.Add(time.Duration(e.elapsed.Load())) }
	e.Store = storetest.Open(t, store.Options{URL: url, Throwaway: true, Statements: &e.Statements, Clock: clock})
	keys := secret.Keys{File: filepath.Join(t.TempDir(), "key"), Own: true}
	e.Ops = ops.New(ops.Config{Store: e.Store, Formats: []dag.Format{yaml.Format{}}, Languages: template.Languages(), Keys: keys, MaxQueuedRuns: MaxQueuedRuns})
	return e
}

func (e *Env) Advance(by time.Duration) { e.elapsed.Add(int64(by)) }

// Zip returns an archive of files, which are given as a name followed by its content.
func Zip(files ...string) *bytes.Buffer {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for pair := range slices.Chunk(files, 2) {
		file, _ := w.Create(pair[0])
		_, _ = file.Write([]byte(pair[1]))
	}
	_ = w.Close()
	return &archive
}

// Deploy uploads a project. files alternates between a file's name and its content.
func (e *Env) Deploy(project models.ProjectName, files ...string) {
	_, err := e.Projects.Deploy(e.Ctx, ops.Upload{Project: project, Archive: Zip(files...)})
	require.NoError(e, err, "%#v", err)
}

// Start triggers a run, and then calls Settle so that the scheduler starts it.
func (e *Env) Start(id models.DagID, run models.RunID) ops.RunRef {
	_, err := e.Runs.Trigger(e.Ctx, id, ops.Trigger{RunID: run})
	require.NoError(e, err)
	e.Settle()
	return ops.RunRef{DagID: id, RunID: run}
}

// Settle makes passes of the scheduler until it has nothing more to do at the current time. The scheduler then counts
// as running for an hour.
func (e *Env) Settle() {
	term := storetest.Lead(e, e.Store)
	facts, err := e.Store.Planner.Snapshot(e.Ctx)
	require.NoError(e, err)
	for planner, busy := plan.New(facts, template.Languages(), e.Now()), true; busy; {
		changes, err := e.Store.Planner.Changes(e.Ctx)
		require.NoError(e, err)
		next := planner.Next(e.Now())
		facts, err = term.Commit(e.Ctx, next, changes)
		require.NoError(e, err)
		planner.Apply(facts)
		busy = next.Writes() || len(next.Questions) > 0
	}
}

// AddWorker registers the worker w1, which serves the default queue and stays live.
func (e *Env) AddWorker(slots int) {
	e.worker = &models.Worker{Name: "w1", Session: "s", Slots: slots, Lease: 1000 * time.Hour, Queues: []models.QueueName{models.DefaultQueue}}
	require.NoError(e, e.Store.Workers.Register(e.Ctx, e.worker, ""))
}

// Claim starts the first queued attempt of a task on the worker. It returns a successful result, which the test may
// change before passing it to End.
func (e *Env) Claim(task models.TaskID) claim.Result {
	open, err := e.Store.Attempts.Open(e.Ctx)
	require.NoError(e, err)
	at := slices.IndexFunc(open, func(a models.Attempt) bool { return a.TaskID == task && a.State == models.AttemptQueued })
	require.GreaterOrEqual(e, at, 0, "task %s is not queued", task)
	result := claim.Result{Attempt: open[at].AttemptKey, Token: models.Token(rand.Text()), State: models.AttemptSuccess, Phase: open[at].Phase}
	_, err = e.Store.Attempts.Claim(e.Ctx, result.Attempt, e.worker, result.Token)
	require.NoError(e, err)
	e.Settle()
	return result
}

// End reports the result and the log of an attempt as the worker would, and then calls Settle.
func (e *Env) End(result claim.Result, log ...models.LogChunk) {
	result.EndedAt = e.Now()
	_, err := e.Store.Attempts.Finish(e.Ctx, result, log...)
	require.NoError(e, err)
	e.Settle()
}
