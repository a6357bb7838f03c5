package scheduler

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

func TestARecursionWithoutEndStopsAtItsFirstDescent(t *testing.T) {
	const dags = `tasks:
  first: {dag: d, if: "ds != ''", retries: 3}
  second: {dag: d, depends_on: first, trigger_rule: all_done}
  tidy: {dag: e, depends_on: second, trigger_rule: all_done, if: "not (run_id startsWith 'sub')"}
---
{id: e, tasks: {a: {run: ok}}}`
	scenario(t, dags, func(w *world) {
		run := w.start("d")
		assert.Equal(w, models.TaskFailed, w.task(run, "first").State)
		assert.Contains(w, w.task(run, "second").Reason, "sub-DAGs are nested more than 50 deep")
		assert.Len(w, w.runs(ops.RunQuery{DagID: "d"}), 1+plan.MaxDepth)
		w.expectRuns("e", "05T10:30=success")
	})
}

func TestARecursionWithAnEndGoesAsDeepAsTheLimit(t *testing.T) {
	const dags = `params: {page: 0}
tasks: {fetch: {}, next: {depends_on: fetch, if: params.page < 50, dag: {id: d, params: {page: "{{ params.page + 1 }}"}}}}`
	scenario(t, dags, func(w *world) {
		w.expect(w.start("d"), "success: fetch=success next=success")
		assert.Len(w, w.runs(ops.RunQuery{DagID: "d"}), 51)
	})
}

func TestAnAssetLoopThatWasPublishedEndsAfterOneRound(t *testing.T) {
	const dags = `schedule: {assets: [x]}
tasks: {call: {dag: "{{ 'e' + '' }}"}}
---
{id: e, tasks: {make: {produces: y, run: ok}}}
---
{id: f, schedule: {assets: [y]}, tasks: {make: {produces: x, run: ok}, other: {produces: z}}}`
	scenario(t, dags, func(w *world) {
		w.expect(w.start("f"), "success: make=success other=success")
		w.expectRuns("d", "05T10:30=failed")
		assert.Contains(w, w.run(on("e", "latest")).Reason, "leads to an asset that started this run")
		assert.Equal(w, "make", w.started())
	})
}

func TestASchedulerThatTakesOverWritesAHalfWrittenListAgain(t *testing.T) {
	scenario(t, `tasks: {each: {for_each: "{{ 1..int(vars.n) }}"}}`, func(w *world) {
		setLength := func(n string) { assert.NoError(w, w.store.Variables.Set(w.ctx, models.Variable{Name: "n", Value: n})) }
		setLength("5000")
		run := w.trigger("d", ops.Trigger{})
		w.pass()
		assert.Len(w, w.run(run).Tasks, 1, "no item shows before all are written")
		setLength("2")
		w.startScheduler()
		w.expect(run, "success: each[0]=success each[1]=success")
	})
}
