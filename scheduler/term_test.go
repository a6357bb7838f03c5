package scheduler

import (
	"context"
	"crypto/rand"
	"fmt"
	neturl "net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

var quickTiming = timing{
	lease: time.Second, passTimeout: 600 * time.Millisecond, fileTimeout: 300 * time.Millisecond,
	campaignEvery: 20 * time.Millisecond, retryAfter: 200 * time.Millisecond,
}

// liveScheduler is a scheduler that runs on the real clock, with faults that a test can switch on.
type liveScheduler struct {
	*scheduler
	queue.Queue
	queueDown atomic.Bool
	stop      context.CancelFunc
	ended     chan error
}

func (l *liveScheduler) Check(context.Context) error {
	if l.queueDown.Load() {
		return &outage.Error{Cause: "Redis is full"}
	}
	return nil
}

// newLiveWorld returns a world with one DAG and no scheduler, on a Postgres that further stores can open.
func newLiveWorld(t *testing.T) (w *world, url string) {
	t.Helper()
	t.Parallel()
	url = testenv.Postgres(t)
	w = newWorld(t, url)
	w.store = storetest.Open(t, store.Options{URL: url})
	w.ops = ops.New(ops.Config{Store: w.store, Languages: allLanguages()})
	w.config.Store = w.store
	w.startScheduler()
	w.publish("tasks: {a: {if: 1 < 2, end: success}}")
	require.NoError(t, w.passes.term.Resign(w.ctx))
	w.passes = nil
	return w, url
}

// startLive starts a scheduler. setUp may give it a fault or a folder first.
func startLive(t *testing.T, url, host string, setUp func(*liveScheduler)) *liveScheduler {
	t.Helper()
	l := &liveScheduler{Queue: queue.NewMemory(), ended: make(chan error, 1)}
	db := storetest.Open(t, store.Options{URL: url})
	l.scheduler = newScheduler(Config{Store: db, Queue: l, Languages: allLanguages(), Log: zap.NewNop()}, quickTiming)
	l.host = host
	if setUp != nil {
		setUp(l)
	}
	var ctx context.Context
	ctx, l.stop = context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { l.ended <- l.run(ctx) })
	t.Cleanup(running.Wait)
	return l
}

// hookedEvaluator calls hook before each evaluation.
type hookedEvaluator struct {
	dag.Evaluator
	hook func()
}

func (e hookedEvaluator) Evaluate(source string, scope *dag.Scope) (dag.Value, error) {
	e.hook()
	return e.Evaluator.Evaluate(source, scope)
}

func hookEvaluators(languages dag.Languages, hook func()) {
	for name, evaluator := range languages {
		languages[name] = hookedEvaluator{evaluator, hook}
	}
}

// hungFormat stands for a hung mount: reading a file ignores every context.
type hungFormat struct {
	yaml.Format
	released <-chan struct{}
}

func (f hungFormat) Read(files dag.FileSet) dag.Parsed {
	<-f.released
	return f.Format.Read(files)
}

// slowFormat stands for a slow mount.
type slowFormat struct {
	yaml.Format
	perFile time.Duration
}

func (f slowFormat) Read(files dag.FileSet) dag.Parsed {
	time.Sleep(f.perFile)
	return f.Format.Read(files)
}

func (w *world) await(what string, condition func() bool) {
	w.Helper()
	require.Eventually(w, condition, time.Minute, 10*time.Millisecond, what)
}

func (w *world) awaitLeader(host string) {
	w.Helper()
	w.await("the lease goes to "+host, func() bool { return got(w.store.Cluster.ActiveScheduler(w.ctx)).value == host })
}

func (w *world) awaitFault(kind models.SchedulerFaultKind) {
	w.Helper()
	w.await("the fault is "+string(kind), func() bool { return got(w.store.Cluster.SchedulerStatus(w.ctx)).value.Fault.Kind == kind })
}

func (w *world) awaitSuccess(ref ops.RunRef) {
	w.Helper()
	w.await("the run succeeds", func() bool { return got(w.ops.Runs.Get(w.ctx, ref)).value.State == models.RunSuccess })
}

func TestAStuckSchedulerGivesUpItsLeaseFailsItsProbeAndEnds(t *testing.T) {
	w, url := newLiveWorld(t)
	stuck := startLive(t, url, "stuck", func(l *liveScheduler) { hookEvaluators(l.Languages, func() { <-t.Context().Done() }) })
	w.awaitLeader("stuck")
	ref := w.trigger("d", ops.Trigger{})
	w.awaitFault(models.SchedulerStuck)
	w.awaitLeader("")
	assert.ErrorContains(t, stuck.Health.Ready(), "stuck")

	startLive(t, url, "standby", nil)
	w.awaitSuccess(ref)
	w.awaitFault("")
	w.await("the liveness probe fails", func() bool { return stuck.Health.Alive() != nil })
	assert.ErrorIs(t, <-stuck.ended, errCannotCancel)
}

func TestAStuckSchedulerCanBeStopped(t *testing.T) {
	w, url := newLiveWorld(t)
	entered := make(chan struct{})
	stuck := startLive(t, url, "stuck", func(l *liveScheduler) {
		hookEvaluators(l.Languages, func() {
			close(entered)
			<-t.Context().Done()
		})
	})
	w.trigger("d", ops.Trigger{})
	<-entered
	stuck.stop()
	require.NoError(t, <-stuck.ended)
	assert.Empty(t, got(w.store.Cluster.ActiveScheduler(w.ctx)).must(w))
}

func TestSchedulersDoNotCutOffASlowPassForEver(t *testing.T) {
	w, url := newLiveWorld(t)
	slow := func(l *liveScheduler) {
		hookEvaluators(l.Languages, func() { time.Sleep(2 * quickTiming.passTimeout) })
	}
	startLive(t, url, "one", slow)
	startLive(t, url, "two", slow)
	w.awaitSuccess(w.trigger("d", ops.Trigger{}))
}

func TestAHungFolderStopsNoPublishedDagAndAStandbyTakesOver(t *testing.T) {
	w, url := newLiveWorld(t)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "d.yaml"), []byte("tasks: {a: {end: success}}"), 0o600))
	hung := startLive(t, url, "hung", func(l *liveScheduler) {
		l.Folder = dagbag.New(dir, l.Store, zap.NewNop(), hungFormat{released: t.Context().Done()})
	})
	w.awaitFault(models.SchedulerFolderDown)
	w.awaitSuccess(w.trigger("d", ops.Trigger{}))
	assert.NoError(t, hung.Health.Alive())
	assert.ErrorContains(t, hung.Health.Ready(), "DAG folder")

	startLive(t, url, "standby", nil)
	w.awaitLeader("standby")
	hung.stop()
	require.NoError(t, <-hung.ended)
}

func TestNoRunStartsBeforeASlowFirstScanHasEnded(t *testing.T) {
	w, url := newLiveWorld(t)
	dir, longAgo := t.TempDir(), time.Now().Add(-time.Hour)
	for i := range 30 {
		file := filepath.Join(dir, fmt.Sprint("slow", i, ".yaml"))
		require.NoError(t, os.WriteFile(file, []byte("tasks: {a: {end: success}}"), 0o600))
		require.NoError(t, os.Chtimes(file, longAgo, longAgo))
	}
	ref := w.trigger("d", ops.Trigger{})
	startLive(t, url, "slow", func(l *liveScheduler) {
		l.timing.fileTimeout = 2 * time.Second
		l.Folder = dagbag.New(dir, l.Store, zap.NewNop(), slowFormat{perFile: 100 * time.Millisecond})
	})
	w.await("the run leaves the queue", func() bool { return got(w.ops.Runs.Get(w.ctx, ref)).value.State != models.RunQueued })
	assert.NoError(t, got(w.store.Dags.Get(w.ctx, "slow29")).err)
}

func TestASchedulerWithoutItsQueueSaysSoAndIsReplacedOnlyByOneThatHasIt(t *testing.T) {
	w, url := newLiveWorld(t)
	cutOff := func(l *liveScheduler) {
		// The lease must not run out by chance on a busy host.
		l.timing.lease = 3 * time.Second
		l.queueDown.Store(true)
	}
	first := startLive(t, url, "first", cutOff)
	w.awaitLeader("first")
	second := startLive(t, url, "second", cutOff)
	w.await("the standby is not ready", func() bool { return second.Health.Ready() != nil })
	w.awaitFault(models.SchedulerQueueDown)
	assert.Contains(t, got(w.store.Cluster.SchedulerStatus(w.ctx)).must(w).Fault.Cause, "Redis is full")
	assert.NoError(t, first.Health.Alive())
	assert.Equal(t, "first", got(w.store.Cluster.ActiveScheduler(w.ctx)).must(w))

	second.queueDown.Store(false)
	w.awaitLeader("second")
	w.awaitFault("")
}

func TestAFailingSchedulerSaysSoAndLeavesTheLeaseToAStandby(t *testing.T) {
	w, url := newLiveWorld(t)
	// This role can take the lease, but can read no other table.
	role := "r" + strings.ToLower(rand.Text())
	conn := got(pgx.Connect(w.ctx, url)).must(w)
	defer conn.Close(w.ctx)
	got(conn.Exec(w.ctx, "CREATE ROLE "+role+" LOGIN; GRANT ALL ON scheduler_lease, schema_versions TO "+role)).must(w)
	limited := got(neturl.Parse(url)).must(w)
	limited.User = neturl.User(role)

	failing := startLive(t, limited.String(), "failing", nil)
	w.awaitFault(models.SchedulerFailing)
	assert.ErrorContains(t, failing.Health.Ready(), "fails")
	assert.NoError(t, failing.Health.Alive())

	startLive(t, url, "standby", nil)
	w.awaitSuccess(w.trigger("d", ops.Trigger{}))
	w.awaitLeader("standby")
	w.awaitFault("")
}
