package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// TestOutcomes holds the DAGs whose runs end with no time passing and nobody stepping in.
func TestOutcomes(t *testing.T) {
	for name, c := range map[string]struct{ dag, want, reason string }{
		"a clean-up does not hide a failure": {
			`tasks: {a: {run: fail}, b: {depends_on: a, run: ok}, tidy: {depends_on: b, trigger_rule: all_done, run: ok}}`,
			"failed: a=failed b=upstream_failed tidy=success", "task a failed: exit status 1",
		},
		"a skip travels": {
			`tasks: {a: {run: skip}, b: {depends_on: a, run: ok}, c: {depends_on: b, trigger_rule: none_failed}}`,
			"success: a=skipped b=skipped c=success", "",
		},
		"conditions read outputs": {
			`tasks: {a: {run: 'emit {"n":2}'}, b: {depends_on: a, if: tasks.a.outputs.n > 2, run: ok}, c: {depends_on: a, if: tasks.a.outputs.n == 2, run: ok}}`,
			"success: a=success b=skipped c=success", "",
		},
		"an allowed failure counts as a success": {
			`tasks: {a: {run: fail, allow_failure: true}, b: {depends_on: a, run: ok}, c: {depends_on: {task: a, when: failure}, run: ok}}`,
			"success: a=failed b=success c=skipped", "",
		},
		"edges after a failure": {
			`tasks: {a: {run: fail}, s: {depends_on: {task: a, when: success}}, f: {depends_on: {task: a, when: failure}}, any: {depends_on: {task: a, when: always}}}`,
			"failed: a=failed s=upstream_failed f=success any=success", "task a failed: exit status 1",
		},
		"a switch spares what descends from its choice": {
			`tasks:
  pick: {switch: [{if: "false", then: a}, {if: "true", then: b}, {else: join}]}
  a: {depends_on: pick, trigger_rule: all_done, run: ok}
  b: {depends_on: pick, run: ok}
  join: {depends_on: [pick, a, b], trigger_rule: none_failed_min_one_success}`,
			"success: pick=success a=skipped b=success join=success", "",
		},
		"an end decides, and stops what runs": {
			`tasks:
  slow: {run: until never}
  a: {run: fail}
  done: {depends_on: {task: a, when: failure}, end: success, message: "nothing to do on {{ ds }}"}
  tidy: {depends_on: slow, teardown: slow, run: ok}`,
			"success: slow=cancelled a=failed done=success tidy=success", "nothing to do on 2026-01-05",
		},
		"an end can fail the run": {
			`tasks: {a: {run: ok}, stop: {depends_on: a, end: failed, message: bad totals}}`,
			"failed: a=success stop=failed", "bad totals",
		},
		"on_failure cancel": {
			`{on_failure: cancel, tasks: {slow: {run: until never}, a: {run: fail}, b: {depends_on: a}, c: {depends_on: slow}}}`,
			"failed: slow=cancelled a=failed b=upstream_failed c=cancelled", "task a failed: exit status 1",
		},
		"a teardown needs its setup to have started": {
			`tasks: {a: {run: fail}, up: {depends_on: a, run: ok}, work: {depends_on: up, run: ok}, down: {depends_on: work, teardown: up, run: ok}}`,
			"failed: a=failed up=upstream_failed work=upstream_failed down=skipped", "task a failed: exit status 1",
		},
		"a teardown follows a setup that failed": {
			`tasks: {up: {run: fail}, work: {depends_on: up, run: ok}, down: {depends_on: work, teardown: up, run: ok}}`,
			"failed: up=failed work=upstream_failed down=success", "task up failed: exit status 1",
		},
		"one failed item fails a mapped task": {
			`tasks: {m: {for_each: [ok, fail, skip], run: ["{{ item }}"]}, r: {depends_on: m}}`,
			"failed: m[0]=success m[1]=failed m[2]=skipped r=upstream_failed", "task m[1] failed: exit status 1",
		},
		"one skipped item does not skip it": {
			`tasks: {m: {for_each: [1, 2], if: item == 2, run: ok}, r: {depends_on: m}}`,
			"success: m[0]=skipped m[1]=success r=success", "",
		},
		"an empty list does": {
			`tasks: {a: {run: 'emit {"xs":[]}'}, m: {depends_on: a, for_each: "{{ tasks.a.outputs.xs }}", run: ok}, r: {depends_on: m}}`,
			"success: a=success m=skipped r=skipped", "",
		},
		"a condition can guard a list": {
			`tasks: {a: {run: 'emit {"n":0}'}, m: {depends_on: a, if: tasks.a.outputs.n > 0, for_each: "{{ tasks.a.outputs.xs }}", run: ok}}`,
			"success: a=success m=skipped", "",
		},
		"text is no list": {
			`tasks: {a: {run: 'emit {"xs":"a,b"}'}, m: {depends_on: a, for_each: "{{ tasks.a.outputs.xs }}", run: ok}}`,
			"failed: a=success m=failed", `task m failed: for_each: tasks.a.outputs.xs gives the text "a,b", not a list: make a list of it, as with split(x, ",")`,
		},
		"a list can be too long": {
			`tasks: {m: {for_each: "{{ 0..100000 }}", run: ok}}`,
			"failed: m=failed", "task m failed: for_each: the list has 100001 items, and the limit is 100000: give each item a batch",
		},
		"an unknown pool": {
			`tasks: {a: {pool: nowhere, run: ok, retries: 3}, b: {run: ok}}`,
			"failed: a=failed b=success", "task a failed: there is no pool \"nowhere\": add it to _pools.yaml, or run `tideway pools set nowhere SLOTS`",
		},
		"an unknown sub-DAG": {
			`tasks: {a: {dag: e}}`, "failed: a=failed", `task a failed: dag: there is no DAG "e": use one of d`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, c.dag, func(w *world) {
				run := w.start("d")
				w.expect(run, c.want)
				assert.Equal(w, c.reason, w.run(run).Reason)
			})
		})
	}
}

func TestAConditionThatFailsIsInTheLog(t *testing.T) {
	scenario(t, `tasks: {a: {run: ok}, b: {depends_on: a, if: tasks.a.outputs.rows > 0, run: ok}}`, func(w *world) {
		run := w.start("d")
		w.expect(run, "failed: a=success b=failed")
		page := got(w.ops.Logs.Read(w.ctx, ops.LogQuery{TaskRef: at(run, "b")})).must(w)
		assert.Contains(w, page.Reason, "tasks.a.outputs.rows > 0")
	})
}

func TestRetriesWaitWithoutASlot(t *testing.T) {
	scenario(t, `tasks: {a: {run: need mended, retries: 2, retry_delay: 10s, pool: p}}`, func(w *world) {
		require.NoError(w, w.store.Pools.Set(w.ctx, "p", 1))
		first, second := w.start("d"), w.start("d")
		w.expect(second, "running: a=up_for_retry")
		assert.Equal(w, "it is tried again at 2026-01-05T10:30:10Z", w.task(first, "a").WaitingFor)
		w.advance(9 * time.Second)
		w.expect(first, "running: a=up_for_retry")
		w.advance(time.Second)
		w.expect(first, "running: a=up_for_retry*2")
		w.advance(10 * time.Second)
		w.expect(first, "failed: a=failed*3")
	})
}

func TestARunTimesOutAndStillTearsDown(t *testing.T) {
	scenario(t, `{timeout: 10s, tasks: {a: {run: until never}, b: {depends_on: a}, down: {depends_on: b, teardown: true, run: ok}}}`, func(w *world) {
		run := w.start("d")
		w.advance(9 * time.Second)
		w.expect(run, "running: a=running b=pending down=pending")
		w.advance(time.Second)
		w.expect(run, "failed: a=cancelled b=cancelled down=success")
		assert.Equal(w, "the run timed out after 10s", w.run(run).Reason)
	})
}

func TestFinishRunningStartsNothingNew(t *testing.T) {
	const dag = `{on_failure: finish_running, tasks: {slow: {run: until go}, a: {run: fail}, next: {depends_on: slow, run: ok}, idle: {wait: {delay: 1h}}}}`
	scenario(t, dag, func(w *world) {
		run := w.start("d")
		w.expect(run, "running: slow=running a=failed next=cancelled idle=cancelled")
		w.set("go")
		w.expect(run, "failed: slow=success a=failed next=cancelled idle=cancelled")
	})
}

func TestItemsKeepToMaxParallelAndReachAReducerInOrder(t *testing.T) {
	const dag = `tasks:
  gate: {for_each: [a, b, c], max_parallel: 2, run: [until, "{{ item }}"]}
  m: {depends_on: gate, for_each: [5, 6], run: [emit, '{"n":{{ item * index }} }']}
  sum: {depends_on: m, run: [emit, '{"all":{{ tasks.m.outputs }} }']}`
	scenario(t, dag, func(w *world) {
		run := w.start("d")
		w.expect(run, "running: gate[0]=running gate[1]=running gate[2]=pending m=pending sum=pending")
		assert.Equal(w, "2 items are under way, which is max_parallel", w.task(run, "gate[2]").WaitingFor)
		w.set("b")
		w.expect(run, "running: gate[0]=running gate[1]=success gate[2]=running m=pending sum=pending")
		w.set("a")
		w.set("c")
		assert.JSONEq(w, `{"all":[{"n":0},{"n":6}]}`, string(w.task(run, "sum").Outputs))
	})
}

func TestHeavierTasksGoFirst(t *testing.T) {
	const dag = `defaults: {queue: one}
tasks: {low: {run: ok}, head: {run: ok}, tail: {depends_on: head, run: ok}, urgent: {priority: 9, run: ok}}`
	scenario(t, dag, func(w *world) {
		w.addWorker("single", 1, "one")
		w.start("d")
		assert.Equal(w, []string{"urgent", "head", "low", "tail"}, w.ledger.order)
	})
}

func TestLimitsSayWhatTheyHoldBack(t *testing.T) {
	const dag = `tasks:
  both: {pool: {p: 2, q: 1}, priority: 2, run: until go}
  small: {pool: p, run: until go}
  once: {max_active: 1, run: until go}
  gpu: {queue: gpu, run: ok}`
	scenario(t, dag, func(w *world) {
		require.NoError(w, w.store.Pools.Set(w.ctx, "p", 2))
		require.NoError(w, w.store.Pools.Set(w.ctx, "q", 5))
		first, second := w.start("d"), w.start("d")
		w.expect(first, "running: both=running small=scheduled once=running gpu=scheduled")
		assert.Equal(w, "it waits for 1 slot of pool p, held by d/both since 2026-01-05T10:30:00Z", w.task(first, "small").WaitingFor)
		assert.Equal(w, "the task is active 1 times, which is max_active", w.task(second, "once").WaitingFor)
		assert.Equal(w, "no live worker serves queue gpu", w.task(second, "gpu").WaitingFor)
		assert.Equal(w, []ops.Pool{{Name: "p", Slots: 2, Used: 2}, {Name: "q", Slots: 5, Used: 1}}, got(w.ops.Pools.List(w.ctx, ops.Paging{})).must(w).Items)

		require.NoError(w, w.store.Pools.Set(w.ctx, "p", 1))
		w.expect(second, "running: both=failed small=scheduled once=scheduled gpu=scheduled")
		assert.Contains(w, w.task(second, "both").Reason, "needs 2 slots of pool p, which has 1")
	})
}

func TestAnOpenRunKeepsItsVersion(t *testing.T) {
	scenario(t, `tasks: {a: {run: until go}, b: {depends_on: a, run: fail}, c: {depends_on: b, run: ok}}`, func(w *world) {
		run := w.start("d")
		w.publish(`tasks: {a: {run: ok}, added: {run: ok}, b: {depends_on: added, run: ok}}`)
		w.set("go")
		w.expect(run, "failed: a=success b=failed c=upstream_failed")

		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{Version: ops.OriginalVersion})).must(w)
		w.expect(run, "failed: a=success b=failed*2 c=upstream_failed")
		rerun := got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		assert.True(w, rerun.VersionChanged)
		w.expect(run, "success: a=success added=success b=success*3")
	})
}

func TestVariablesReachThePlanner(t *testing.T) {
	scenario(t, `tasks: {a: {if: '(vars.mode ?? "off") == "on"'}}`, func(w *world) {
		w.expect(w.start("d"), "success: a=skipped")
		require.NoError(w, w.store.Variables.Set(w.ctx, models.Variable{Name: "mode", Value: "on"}))
		w.expect(w.start("d"), "success: a=success")
	})
}
