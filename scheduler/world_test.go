package scheduler

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/queue"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// epoch is when every world begins: Monday 5 January 2026, 10:30 UTC.
var epoch = time.Date(2026, 1, 5, 10, 30, 0, 0, time.UTC)

// world is the real planner, store and operations on a fake clock, with a queue and workers that a test moves by hand.
type world struct {
	testing.TB
	ctx     context.Context
	elapsed atomic.Int64
	config  Config
	store   *store.Store
	ops     *ops.Ops
	queue   *fakeQueue
	workers []*fakeWorker
	// passes is nil while no scheduler runs.
	passes *passLoop
	ledger ledger
}

func newWorld(tb testing.TB, url string) *world {
	tb.Helper()
	w := &world{TB: tb, ctx: ops.WithActor(tb.Context(), auth.Operator("ann")), queue: &fakeQueue{}, ledger: newLedger()}
	w.store = storetest.Open(tb, store.Options{URL: url, Throwaway: true, Clock: w.now})
	w.ops = ops.New(ops.Config{Store: w.store, Languages: allLanguages()})
	w.config = Config{Store: w.store, Queue: w.queue, Languages: allLanguages(), Log: zap.NewNop()}
	return w
}

func sqliteURL(tb testing.TB) string {
	tb.Helper()
	return filepath.Join(tb.TempDir(), "tideway.db")
}

// scenario runs a test on both databases, with these DAGs, a scheduler and one worker of four slots.
func scenario(t *testing.T, dags string, test func(w *world)) {
	t.Helper()
	t.Parallel()
	for name, url := range map[string]func(testing.TB) string{"sqlite": sqliteURL, "postgres": testenv.Postgres} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, url(t))
			w.startScheduler()
			w.addWorker("w1", 4)
			w.publish(dags)
			test(w)
		})
	}
}

func (w *world) now() time.Time { return epoch.Add(time.Duration(w.elapsed.Load())) }

// result is what a call returned, for must to check.
type result[T any] struct {
	value T
	err   error
}

func got[T any](value T, err error) result[T] { return result[T]{value, err} }

func (r result[T]) must(tb testing.TB) T {
	tb.Helper()
	require.NoError(tb, r.err)
	return r.value
}

func (w *world) startScheduler() {
	w.Helper()
	w.passes = got(newPassLoop(w.ctx, &w.config, storetest.Lead(w, w.store))).must(w)
}

// publish takes the text of a DAG file, whose first DAG is named d.
func (w *world) publish(text string) {
	w.Helper()
	w.publishParsed(yaml.Parse("d.yaml", []byte(text), nil))
}

func (w *world) publishParsed(parsed dag.Parsed) {
	w.Helper()
	require.Empty(w, parsed.Errors)
	var publications []store.Publication
	for _, definition := range parsed.Definitions {
		d := definition.DAG
		compiled := got(d.Encode()).must(w)
		publications = append(publications, store.Publication{
			Version: models.DagVersion{Hash: models.HashOf([]byte(compiled)), DagID: d.ID, Format: d.Format, Compiled: compiled},
			Project: models.DefaultProject, File: "d.yaml", ScheduleHash: models.HashOf([]byte(d.Schedule.String())), Paused: d.Paused,
		})
	}
	require.NoError(w, w.passes.term.PublishDags(w.ctx, publications, w.now()))
}

// pass makes one pass, and reports whether it had anything to do.
func (w *world) pass() bool {
	w.Helper()
	if w.passes == nil {
		return false
	}
	d := got(w.passes.decide(w.ctx)).must(w)
	require.NoError(w, w.passes.commit(w.ctx, d))
	w.passes.offer(w.ctx)
	busy := d.plan.Writes() || len(d.plan.Questions) > 0 || w.passes.pause(d) <= 0
	if len(w.passes.backfillsDue) > 0 {
		<-w.passes.backfillsDue
		got(advanceBackfills(w.ctx, w.store, w.passes.term)).must(w)
		return true
	}
	return busy
}

// settle lets all happen that can without time passing.
func (w *world) settle() {
	w.Helper()
	for round := 0; ; round++ {
		require.Less(w, round, 2000, "the world does not come to rest")
		busy := w.pass()
		for _, worker := range w.workers {
			busy = worker.work() || busy
		}
		if !busy {
			return
		}
	}
}

// advance lets time pass with all parts running. Over a long time it takes long steps.
func (w *world) advance(duration time.Duration) {
	w.Helper()
	w.settle()
	step := time.Second
	if duration > 2*time.Minute {
		step = 55 * time.Second
	} else if duration > 20*time.Second {
		step = 4 * time.Second
	}
	for ; duration > 0; duration -= step {
		w.jump(min(step, duration))
		w.settle()
	}
}

// jump moves the clock with only the workers' heartbeats going on.
func (w *world) jump(duration time.Duration) {
	w.elapsed.Add(int64(duration))
	for _, worker := range w.workers {
		worker.heartbeat()
	}
}

func (w *world) trigger(id models.DagID, request ops.Trigger) ops.RunRef {
	w.Helper()
	// Manual runs are named after the time.
	w.elapsed.Add(int64(time.Microsecond))
	run := got(w.ops.Runs.Trigger(w.ctx, id, request)).must(w)
	return run.Ref()
}

// start triggers a DAG and lets the run go as far as it can.
func (w *world) start(id models.DagID) ops.RunRef {
	w.Helper()
	ref := w.trigger(id, ops.Trigger{})
	w.settle()
	return ref
}

func (w *world) run(ref ops.RunRef) ops.RunDetail {
	w.Helper()
	return got(w.ops.Runs.Get(w.ctx, ref)).must(w)
}

func (w *world) task(ref ops.RunRef, name string) ops.Task {
	w.Helper()
	for _, task := range w.run(ref).Tasks {
		if task.String() == name {
			return task
		}
	}
	require.FailNow(w, "no task "+name)
	return ops.Task{}
}

// expect checks a run against text such as "failed: a=success b=failed*2", where *2 counts attempts past the first.
func (w *world) expect(ref ops.RunRef, want string) {
	w.Helper()
	w.settle()
	run := w.run(ref)
	words := []string{string(run.State) + ":"}
	for _, task := range run.Tasks {
		word := fmt.Sprintf("%s=%s", task.TaskName, task.State)
		if task.Tries > 1 {
			word += fmt.Sprint("*", task.Tries)
		}
		words = append(words, word)
	}
	require.Equal(w, want, strings.Join(words, " "))
}

// expectRuns checks the runs of a DAG, oldest first, against text such as "05T11:00=success 05T12:00=running".
func (w *world) expectRuns(id models.DagID, want string) {
	w.Helper()
	w.settle()
	var words []string
	for _, run := range w.runs(ops.RunQuery{DagID: id}) {
		words = append([]string{run.LogicalDate.Format("02T15:04") + "=" + string(run.State)}, words...)
	}
	require.Equal(w, want, strings.Join(words, " "))
}

func on(id models.DagID, run string) ops.RunRef {
	return ops.RunRef{DagID: id, RunID: models.RunID(run)}
}

func at(ref ops.RunRef, task models.TaskID) ops.TaskRef {
	return ops.TaskRef{RunRef: ref, TaskID: task}
}

// fakeQueue holds messages until a fakeWorker takes them.
type fakeQueue struct {
	queue.Queue
	messages []queue.Message
	down     bool
}

func (q *fakeQueue) Send(_ context.Context, messages []queue.Message) error {
	if q.down {
		return os.ErrDeadlineExceeded
	}
	q.messages = append(q.messages, messages...)
	return nil
}

func (w *world) runs(query ops.RunQuery) (runs []ops.Run) {
	for {
		page := got(w.ops.Runs.List(w.ctx, query)).must(w)
		if runs, query.Cursor = append(runs, page.Items...), page.Next; page.Next == "" {
			return runs
		}
	}
}
