package scheduler

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// started returns the tasks that workers have started since the last call.
func (w *world) started() string {
	w.settle()
	order := strings.Join(w.ledger.order, " ")
	w.ledger.order = nil
	return order
}

const family = `tasks: {each: {for_each: [ok, fail], dag: {id: middle, params: {do: "{{ item }}"}}}}
---
{id: middle, params: {do: ok}, tasks: {before: {run: ok}, call: {depends_on: before, dag: {id: inner, params: {do: "{{ params.do }}"}}}}}
---
{id: inner, params: {do: ok}, tasks: {first: {run: ok}, last: {depends_on: first, run: ["{{ params.do }}"]}}}`

func TestARetryReopensSubDagsAndAClearStartsThemAfresh(t *testing.T) {
	scenario(t, family, func(w *world) {
		run := w.start("d")
		w.started()
		w.publish(strings.Replace(family, `run: ["{{ params.do }}"]`, "run: until go", 1))
		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{Version: ops.OriginalVersion})).must(w)
		assert.Equal(w, "last", w.started())
		w.expect(run, "failed: each[0]=success each[1]=failed*2")

		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		assert.Equal(w, "last", w.started())
		w.startScheduler()
		got(w.ops.Runs.Cancel(w.ctx, run)).must(w)
		w.expectRuns("inner", "05T10:30=success 05T10:30=cancelled")

		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		w.set("go")
		assert.Equal(w, "last", w.started())
		w.expect(run, "success: each[0]=success each[1]=success*4")
		attempts := got(w.ops.Tasks.Get(w.ctx, w.task(run, "each[1]").In(run))).must(w).Attempts
		assert.Equal(w, attempts[0].Child, attempts[3].Child)

		got(w.ops.Tasks.Clear(w.ctx, w.task(run, "each[1]").In(run), ops.Clear{})).must(w)
		assert.Equal(w, "before first last", w.started())
		assert.Len(w, w.runs(ops.RunQuery{DagID: "inner"}), 3)
	})
}

func TestAnAutomaticRetryReopensASubDagUnlessItsEndTaskDecided(t *testing.T) {
	const dags = `defaults: {retries: 1, retry_delay: 1s}
tasks: {sub: {dag: e}, judged: {depends_on: sub, dag: f}}
---
{id: e, tasks: {a: {run: ok}, b: {depends_on: a, run: need mended}}}
---
{id: f, tasks: {count: {run: ok}, none: {depends_on: count, end: failed}}}`
	scenario(t, dags, func(w *world) {
		run := w.start("d")
		assert.Equal(w, "run sub__1:sub:1 of DAG e did not succeed: task b failed: exit status 1", w.task(run, "sub").Reason)
		w.set("mended")
		w.advance(2 * time.Second)
		w.expect(run, "failed: sub=success*2 judged=failed*2")
		assert.Equal(w, "a b b count count", w.started())
		w.expectRuns("e", "05T10:30=success")
	})
}

func TestARetryOfASubDagKeepsOnlyWorkThatStillCounts(t *testing.T) {
	const dags = `tasks: {sub: {dag: {id: e, params: {v: "{{ vars.v }}"}}}}
---
{id: e, params: {v: ""}, tasks: {a: {run: ok}, b: {depends_on: a, run: need mended}}}`
	scenario(t, dags, func(w *world) {
		require.NoError(w, w.store.Variables.Set(w.ctx, models.Variable{Name: "v", Value: "old"}))
		run := w.start("d")
		require.NoError(w, w.store.Variables.Set(w.ctx, models.Variable{Name: "v", Value: "new"}))
		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		assert.Equal(w, "a b a b", w.started(), "other parameters")

		require.NoError(w, w.store.Dags.Delete(w.ctx, "e"))
		w.publish(dags)
		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		assert.Equal(w, "a b", w.started(), "its run was deleted")

		w.set("mended")
		got(w.ops.Runs.Retry(w.ctx, on("e", "latest"), ops.Retry{})).must(w)
		assert.Equal(w, "b", w.started())
		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		assert.Empty(w, w.started(), "it has been retried by itself")
		w.expect(run, "success: sub=success*4")
	})
}

func TestARetryOfAStickySubDagThatLostItsWorkerRunsAllOfIt(t *testing.T) {
	const dags = `tasks: {sub: {dag: e, retries: 1, retry_delay: 1s}}
---
{id: e, sticky: true, tasks: {write: {run: ok}, read: {depends_on: write, run: until go}}}`
	scenario(t, dags, func(w *world) {
		run := w.start("d")
		assert.Equal(w, "write read", w.started())
		w.workers[0].kill()
		w.addWorker("w2", 1)
		w.set("go")
		w.advance(2 * workerLease)
		w.advance(12 * time.Minute)
		assert.Equal(w, "write read", w.started())
		w.expect(run, "success: sub=success*2")
	})
}
