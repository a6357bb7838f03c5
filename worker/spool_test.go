package worker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/setup"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

// testLimit keeps a head of 50 bytes and a tail of 50.
const testLimit = 100

// claimFixture is a worker that holds one attempt. Nothing ships in the background: the test says when.
type claimFixture struct {
	*worker
	t       *testing.T
	log     *spool
	success *store.Result
	// down is a context with which every call to the database fails.
	down context.Context
}

func newClaimFixture(t *testing.T) *claimFixture {
	t.Helper()
	ctx, db, folder := t.Context(), storetest.SQLite(t), t.TempDir()
	down, cancel := context.WithCancel(ctx)
	cancel()
	w := &worker{Worker: setup.Worker{Store: db, Log: zap.NewNop(), Home: t.TempDir(), LogLimit: testLimit}, reporting: down}
	w.outage = outage.New(w.Log, "down", "up")
	w.row = models.Worker{Name: "w", Session: "s", Slots: 1, Queues: []models.QueueName{models.DefaultQueue}, Lease: time.Hour}
	require.NoError(t, db.Workers.Register(ctx, &w.row, ""))
	var err error
	w.home, err = openHome(ctx, w.Home, "cluster", "w")
	require.NoError(t, err)
	t.Cleanup(w.home.close)

	require.NoError(t, os.WriteFile(filepath.Join(folder, "d.yaml"), []byte("tasks: {a: {run: x}}"), 0o600))
	report, err := dagbag.Load(folder, folder)
	require.NoError(t, err)
	term := storetest.Lead(t, db)
	require.NoError(t, report.Publish(ctx, term, false))
	_, err = ops.New(ops.Config{Store: db, Languages: template.Languages()}).Runs.Trigger(ops.WithActor(ctx, auth.Operator("test")), "d", ops.Trigger{})
	require.NoError(t, err)
	facts, err := db.Planner.Snapshot(ctx)
	require.NoError(t, err)
	_, err = term.Commit(ctx, plan.New(facts, template.Languages(), db.Now()).Next(db.Now()), &store.Changes{})
	require.NoError(t, err)
	open, err := db.Attempts.Open(ctx)
	require.NoError(t, err)
	require.NotEmpty(t, open)
	key := open[0].AttemptKey
	claimed, err := db.Attempts.Claim(ctx, key, &w.row, "token")
	require.NoError(t, err)
	require.NotNil(t, claimed)

	dir := w.home.path("attempts", "token")
	require.NoError(t, os.Mkdir(dir, 0o700))
	return &claimFixture{
		worker: w, t: t, log: newSpool(w, dir, key), down: down,
		success: &store.Result{Attempt: key, Token: "token", State: models.AttemptSuccess, Phase: models.PhaseRun, EndedAt: time.Now()},
	}
}

func (f *claimFixture) print(letter string, count int) {
	fmt.Fprint(f.log, strings.Repeat(letter, count))
}

func (f *claimFixture) ship() { require.NoError(f.t, f.log.ship(f.t.Context(), 0)) }

// stored shows the log in the database as runs of letters and gaps, as in "a50 _900 b50".
func (f *claimFixture) stored() string {
	chunks, err := f.Store.Logs.Read(f.t.Context(), f.log.key, 0, 1000)
	require.NoError(f.t, err)
	var text string
	for _, chunk := range chunks {
		require.GreaterOrEqual(f.t, int(chunk.Position), len(text), "chunks overlap")
		text += strings.Repeat("_", int(chunk.Position)-len(text)) + string(chunk.Content)
	}
	var runs []string
	for text != "" {
		rest := strings.TrimLeft(text, text[:1])
		runs, text = append(runs, fmt.Sprint(text[:1], len(text)-len(rest))), rest
	}
	return strings.Join(runs, " ")
}

func (f *claimFixture) state() models.AttemptState {
	attempts, err := f.Store.Attempts.List(f.t.Context(), f.log.key.InstanceKey)
	require.NoError(f.t, err)
	return attempts[0].State
}

func TestSpoolKeepsAllUpToTheLimit(t *testing.T) {
	f := newClaimFixture(t)
	f.print("a", 30)
	f.ship()
	assert.Equal(t, "a30", f.stored())
	f.print("b", 40)
	require.Error(t, f.log.ship(f.down, 0))
	f.print("c", 30)
	f.report(t.Context(), f.log, f.success)
	assert.Equal(t, "a30 b40 c30", f.stored())
	assert.Equal(t, models.AttemptSuccess, f.state())
	assert.NoDirExists(t, f.log.dir)
}

func TestSpoolKeepsHeadAndTailPastTheLimit(t *testing.T) {
	f := newClaimFixture(t)
	for _, letter := range []string{"a", "b", "c"} {
		f.print(letter, 1000)
		f.ship()
	}
	assert.Equal(t, "a50 _2900 c50", f.stored())
	f.print("d", 1000)
	f.report(t.Context(), f.log, f.success)
	assert.Equal(t, "a50 _3900 d50", f.stored())
}
