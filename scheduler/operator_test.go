package scheduler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func TestACancelEndsTheRunAtAnyMoment(t *testing.T) {
	for name, c := range map[string]struct{ before, after func(w *world) }{
		"with no scheduler": {func(w *world) { w.passes = nil }, func(*world) {}},
		"while queued":      {func(w *world) { w.pass() }, func(*world) {}},
		"as it is claimed": {func(w *world) {
			w.pass()
			w.workers[0].take()
		}, func(*world) {}},
		"while it will not stop": {func(w *world) { w.set("deaf") }, func(w *world) {
			w.expect(on("d", "latest"), "running: a=running b=cancelled")
			w.ledger.flags["deaf"] = false
		}},
		"after its worker died": {func(w *world) {
			w.settle()
			w.workers[0].kill()
		}, func(w *world) { w.advance(workerLease + 4*time.Second) }},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, `tasks: {a: {run: until never, retries: 3}, b: {depends_on: a}}`, func(w *world) {
				run := w.trigger("d", ops.Trigger{})
				c.before(w)
				got(w.ops.Runs.Cancel(w.ctx, run)).must(w)
				c.after(w)
				w.expect(run, "cancelled: a=cancelled b=cancelled")
				_, err := w.ops.Runs.Cancel(w.ctx, run)
				assert.ErrorContains(w, err, "has ended as cancelled: only a run that is queued, running or paused can be cancelled")
			})
		})
	}
}

func TestAPlanMadeBeforeAnActionIsVoid(t *testing.T) {
	scenario(t, `tasks: {a: {run: ok}}`, func(w *world) {
		run := w.trigger("d", ops.Trigger{})
		stale := got(w.passes.decide(w.ctx)).must(w)
		require.Len(w, stale.plan.Runs[0].Start, 1)
		got(w.ops.Runs.Pause(w.ctx, run)).must(w)
		require.NoError(w, w.passes.commit(w.ctx, stale))
		w.expect(run, "paused: a=pending")
		assert.Empty(w, w.queue.messages)
		got(w.ops.Runs.Resume(w.ctx, run)).must(w)
		w.expect(run, "success: a=success")
	})
}

func TestAPausedRunLetsItsTasksFinish(t *testing.T) {
	scenario(t, `tasks: {a: {run: until go}, b: {depends_on: a, run: ok}}`, func(w *world) {
		run := w.start("d")
		_, err := w.ops.Runs.Resume(w.ctx, run)
		assert.ErrorContains(w, err, "is running: only a run that is paused can be resumed")
		got(w.ops.Runs.Pause(w.ctx, run)).must(w)
		w.set("go")
		w.expect(run, "paused: a=success b=pending")
		got(w.ops.Runs.Resume(w.ctx, run)).must(w)
		w.expect(run, "success: a=success b=success")
	})
}

func TestARetryRedoesFailuresAndWhatLayBehindThem(t *testing.T) {
	const dag = `tasks:
  kept: {run: ok}
  m: {depends_on: kept, for_each: [a, b], run: [need, "{{ item }}"]}
  alert: {depends_on: m, trigger_rule: one_failed, run: ok}
  next: {depends_on: m, run: ok}`
	scenario(t, dag, func(w *world) {
		w.set("a")
		run := w.start("d")
		w.expect(run, "failed: kept=success m[0]=success m[1]=failed alert=success next=upstream_failed")
		w.set("b")
		preview := got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{DryRun: true})).must(w)
		assert.Equal(w, "[m[1] alert next]", fmt.Sprint(preview.Cleared))
		w.expect(run, "failed: kept=success m[0]=success m[1]=failed alert=success next=upstream_failed")

		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		w.expect(run, "success: kept=success m[0]=success m[1]=success*2 alert=skipped next=success")
	})
}

func TestAClearedTaskWaitsForItsOldAttempt(t *testing.T) {
	scenario(t, `tasks: {a: {run: until go}}`, func(w *world) {
		run := w.start("d")
		w.ledger.flags["deaf"] = true
		got(w.ops.Tasks.Clear(w.ctx, at(run, "a"), ops.Clear{})).must(w)
		w.expect(run, "running: a=pending")
		assert.Equal(w, "try 1 has yet to stop", w.task(run, "a").WaitingFor)
		w.set("go")
		w.expect(run, "success: a=success*2")
	})
}

func TestAClearedListMayBeShorter(t *testing.T) {
	scenario(t, `tasks: {m: {for_each: "{{ fromJSON(vars.list) }}", run: [emit, '{"v":{{ item }} }']}, r: {depends_on: m, run: [emit, '{"all":{{ tasks.m.outputs }} }']}}`, func(w *world) {
		clearWith := func(list string) {
			require.NoError(w, w.store.Variables.Set(w.ctx, models.Variable{Name: "list", Value: list}))
			got(w.ops.Tasks.Clear(w.ctx, at(on("d", "latest"), "m"), ops.Clear{Downstream: true})).must(w)
		}
		run := w.trigger("d", ops.Trigger{})
		clearWith("[1,2,3]")
		w.expect(run, "success: m[0]=success m[1]=success m[2]=success r=success")
		clearWith("[9]")
		w.expect(run, "success: m[0]=success*2 r=success*2")
		assert.JSONEq(w, `{"all":[{"v":9}]}`, string(w.task(run, "r").Outputs))
		clearWith("[7,8]")
		w.expect(run, "success: m[0]=success*3 m[1]=success*2 r=success*3")
	})
}

func TestClearingWorkRedoesItsSetupAndTeardownInOrder(t *testing.T) {
	const dag = `tasks:
  down: {depends_on: c, teardown: up, run: ok}
  c: {depends_on: b, run: ok}
  b: {depends_on: a, priority: 9, run: ok}
  a: {depends_on: up, run: ok}
  up: {run: ok}`
	scenario(t, dag, func(w *world) {
		run := w.start("d")
		w.ledger.order = nil
		got(w.ops.Tasks.Clear(w.ctx, at(run, "b"), ops.Clear{})).must(w)
		w.expect(run, "success: down=success*2 c=success b=success*2 a=success up=success*2")
		assert.Equal(w, []string{"up", "b", "down"}, w.ledger.order)
	})
}

func TestAClearedBranchIsSkippedAgain(t *testing.T) {
	scenario(t, `tasks: {pick: {switch: [{if: "true", then: a}, {else: b}]}, a: {depends_on: pick}, b: {depends_on: pick}}`, func(w *world) {
		run := w.start("d")
		got(w.ops.Tasks.Clear(w.ctx, at(run, "b"), ops.Clear{})).must(w)
		w.expect(run, "success: pick=success a=success b=skipped")
	})
}

func TestAMarkStopsTheTaskAndFreesWhatIsBehindIt(t *testing.T) {
	scenario(t, `tasks: {slow: {run: until never}, a: {run: fail}, b: {depends_on: [a, slow], run: ok}}`, func(w *world) {
		run := w.start("d")
		got(w.ops.Tasks.Mark(w.ctx, at(run, "slow"), ops.Mark{State: models.TaskSuccess})).must(w)
		w.expect(run, "failed: slow=success a=failed b=upstream_failed")
		got(w.ops.Tasks.Mark(w.ctx, at(run, "a"), ops.Mark{State: models.TaskSuccess})).must(w)
		w.expect(run, "success: slow=success a=success b=success")
		got(w.ops.Tasks.Mark(w.ctx, at(run, "b"), ops.Mark{State: models.TaskFailed})).must(w)
		w.expect(run, "failed: slow=success a=success b=failed")
	})
}

func TestASkippedTaskKeepsTheOrder(t *testing.T) {
	scenario(t, `tasks: {a: {run: until go}, b: {depends_on: a, run: fail}, c: {depends_on: b, run: ok}}`, func(w *world) {
		run := w.trigger("d", ops.Trigger{Skip: []models.TaskID{"b"}})
		w.expect(run, "running: a=running b=pending c=pending")
		w.set("go")
		w.expect(run, "success: a=success b=skipped c=success")
	})
}

func TestNoPlaceAmongTheActiveRunsLeaks(t *testing.T) {
	scenario(t, `{max_active_runs: 2, tasks: {a: {run: [until, "{{ run_id }}"], lost_retries: 0}}}`, func(w *world) {
		const runs = 40
		for i := range runs {
			w.trigger("d", ops.Trigger{RunID: models.RunID(fmt.Sprint("r", i))})
		}
		random := rand.New(rand.NewPCG(1, 2))
		for range 10 * runs {
			w.settle()
			running := w.runs(ops.RunQuery{State: models.RunRunning})
			queued := w.runs(ops.RunQuery{State: models.RunQueued})
			require.Len(w, running, min(2, len(running)+len(queued)))
			if len(running) == 0 {
				return
			}
			switch open := slices.Concat(running, queued); random.IntN(5) {
			case 0:
				got(w.ops.Runs.Cancel(w.ctx, open[random.IntN(len(open))].Ref())).must(w)
			case 1:
				w.workers[0].restart()
			case 2:
				got(w.ops.Runs.Cancel(w.ctx, running[0].Ref())).must(w)
				w.pass()
				w.startScheduler()
			default:
				w.ledger.flags[string(running[0].RunID)] = true
			}
		}
		require.Fail(w, "the runs did not end")
	})
}

func TestAPlaceIsNotGivenAwayByAPlanThatIsVoid(t *testing.T) {
	scenario(t, `{max_active_runs: 1, tasks: {a: {run: [until, "{{ run_id }}{{ try_number }}"]}}}`, func(w *world) {
		first := w.trigger("d", ops.Trigger{RunID: "first"})
		second := w.start("d")
		w.ledger.flags["first1"] = true
		w.workers[0].work()
		handover := got(w.passes.decide(w.ctx)).must(w)
		require.Len(w, handover.plan.Runs, 2)
		got(w.ops.Tasks.Clear(w.ctx, at(first, "a"), ops.Clear{})).must(w)
		require.NoError(w, w.passes.commit(w.ctx, handover))
		w.expect(first, "running: a=running*2")
		w.expect(second, "queued: a=pending")
	})
}
