package scheduler

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

func TestSensorsLeaveRoomForTheTaskThatTheyWaitFor(t *testing.T) {
	const dag = `defaults: {queue: small}
tasks:
  sensors: {for_each: "{{ 1..50 }}", priority: 9, wait: {command: need file}}
  later: {wait: {delay: 5s}}
  write: {depends_on: later, run: set file}`
	scenario(t, dag, func(w *world) {
		w.addWorker("small", 2, "small")
		run := w.start("d")
		assert.Equal(w, models.TaskWaiting, w.task(run, "sensors[49]").State)
		w.advance(time.Minute)
		assert.Equal(w, models.RunSuccess, w.run(run).State)
		assert.Equal(w, 1, w.task(run, "sensors[49]").Tries, "checks belong to one attempt")
	})
}

func TestATimeoutEndsAWaitWithNoRetry(t *testing.T) {
	const dag = `defaults: {retries: 3}
tasks:
  fails: {wait: {command: need never}, timeout: 10s}
  skips: {wait: {approval: true}, timeout: 10s, on_timeout: skip}
  last_check: {wait: {command: need late}, every: 1h, timeout: 10s}`
	scenario(t, dag, func(w *world) {
		run := w.start("d")
		w.advance(9 * time.Second)
		w.set("late")
		w.expect(run, "running: fails=waiting skips=waiting last_check=waiting")
		w.advance(time.Second)
		w.expect(run, "failed: fails=failed skips=skipped last_check=success")
		assert.Equal(w, "timed out after 10s", w.task(run, "fails").Reason)
	})
}

func TestWaitsOnTimeNeedNoWorkerAndOutlastARestart(t *testing.T) {
	const dag = `timezone: Europe/Berlin
tasks: {clock: {wait: {until: "11:31"}}, date: {wait: {until: "{{ ds }}T10:32Z"}}, delay: {wait: {delay: 30s}}, past: {wait: {until: "06:00"}}}`
	scenario(t, dag, func(w *world) {
		w.workers[0].kill()
		run := w.start("d")
		assert.Equal(w, "it waits until 2026-01-05T10:31:00Z", w.task(run, "clock").WaitingFor)
		w.advance(20 * time.Second)
		w.startScheduler()
		w.advance(10 * time.Second)
		w.expect(run, "running: clock=waiting date=waiting delay=success past=success")
		w.advance(30 * time.Second)
		w.expect(run, "running: clock=success date=waiting delay=success past=success")
	})
}

func TestATimeOfDayBeforeTheOnlyTickOfADayIsOnTheNextDay(t *testing.T) {
	for name, test := range map[string]struct{ schedule, waitingFor string }{
		"daily":             {`"0 22 * * *"`, "it waits until 2026-01-06T11:00:00Z"},
		"by interval start": {`"0 22 * * *", logical_date: interval_start`, "it waits until 2026-01-06T11:00:00Z"},
		"twice a day":       {`"0 22,23 * * *"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, `{schedule: `+test.schedule+`, timezone: Europe/Berlin, tasks: {a: {wait: {until: "12:00"}}}}`, func(w *world) {
				w.reach(5, 21, 0)
				assert.Equal(w, test.waitingFor, w.task(on("d", "latest"), "a").WaitingFor)
			})
		})
	}
}

func TestApprovals(t *testing.T) {
	reader := func(name models.UserName) auth.Actor {
		return auth.Actor{Name: name, Grants: []models.Grant{{Role: models.RoleRead}}}
	}
	scenario(t, `tasks: {ask: {retries: 2, wait: {approval: {message: "Publish {{ ds }}?", approvers: raj}}}}`, func(w *world) {
		approved, rejected := w.start("d"), w.start("d")
		assert.Equal(w, "it waits for an approval: Publish 2026-01-05?", w.task(approved, "ask").WaitingFor)
		_, err := w.ops.Tasks.DecideApproval(ops.WithActor(w.ctx, reader("eve")), at(approved, "ask"), true, ops.Answer{})
		assert.EqualError(w, err, "eve is not among the approvers of task ask")

		got(w.ops.Tasks.DecideApproval(ops.WithActor(w.ctx, reader("raj")), at(approved, "ask"), true, ops.Answer{Note: "fine"})).must(w)
		got(w.ops.Tasks.DecideApproval(w.ctx, at(rejected, "ask"), false, ops.Answer{Note: "wrong"})).must(w)
		w.expect(approved, "success: ask=success")
		w.expect(rejected, "failed: ask=failed")
		assert.JSONEq(w, `{"by":"raj","note":"fine"}`, string(w.task(approved, "ask").Outputs))
		assert.Equal(w, "rejected by ann: wrong", w.task(rejected, "ask").Reason)
		_, err = w.ops.Tasks.DecideApproval(w.ctx, at(rejected, "ask"), true, ops.Answer{})
		assert.EqualError(w, err, "the state of task ask is failed: it can be approved or rejected only while it is waiting")
	})
}

func TestWaitsOnAnotherDag(t *testing.T) {
	const dags = `schedule: "0 */2 * * *"
tasks:
  exact: {wait: {dag: up}}
  task: {wait: {dag: up, task: first, if_skipped: pass}}
  offset: {wait: {dag: up, offset: -1h}}
  fast: {wait: {dag: up, offset: -1h, fail_fast: true}}
  latest: {wait: {dag: up, offset: 30m, match: latest}}
  interval: {wait: {dag: up, match: interval}}
---
id: up
schedule: "@hourly"
tasks:
  first: {run: skip}
  second: {depends_on: first, trigger_rule: all_done, run: [need, "{{ strftime(logical_date, '%H') }}"], retries: 1, retry_delay: 5s}`
	scenario(t, dags, func(w *world) {
		w.reach(5, 11, 0)
		w.reach(5, 12, 0)
		run := on("d", "latest")
		w.expect(run, "running: exact=waiting task=success offset=waiting fast=failed latest=waiting interval=waiting")
		assert.Equal(w, "the state of run scheduled__2026-01-05T11:00:00+00:00 of DAG up is failed", w.task(run, "interval").WaitingFor)

		w.set("12")
		w.advance(5 * time.Second)
		w.expect(run, "running: exact=success task=success offset=waiting fast=failed latest=success interval=waiting")
		w.set("11")
		w.trigger("up", ops.Trigger{Date: "2026-01-05T11:00"})
		w.expect(run, "failed: exact=success task=success offset=success fast=failed latest=success interval=success")
	})
}

const nested = `defaults: {queue: one}
tasks:
  middle: {dag: {id: middle, params: {n: 20}}}
  after: {depends_on: middle, run: [emit, '{"got":{{ tasks.middle.outputs.n }} }']}
---
{id: middle, params: {n: 0}, max_active_runs: 1, tasks: {inner: {dag: {id: inner, params: {n: "{{ params.n + 1 }}"}}}}}
---
{id: inner, params: {n: 0}, max_active_runs: 1, tasks: {core: {dag: {id: core, params: {n: "{{ params.n * 2 }}"}}}}}
---
id: core
params: {n: 0}
max_active_runs: 1
paused: true
defaults: {queue: one}
tasks:
  work: {run: until go}
  say: {depends_on: work, run: [emit, '{"n":{{ params.n }} }']}
  tidy: {depends_on: say, teardown: work, run: set tidied}`

func TestNestedSubDagsShareOneSlot(t *testing.T) {
	scenario(t, nested, func(w *world) {
		w.addWorker("single", 1, "one")
		var parents []ops.RunRef
		for range 10 {
			parents = append(parents, w.trigger("d", ops.Trigger{Date: "2026-01-02"}))
		}
		w.set("go")
		for _, parent := range parents {
			w.expect(parent, "success: middle=success after=success")
		}
		assert.JSONEq(w, `{"got":42}`, string(w.task(parents[9], "after").Outputs))
		assert.Equal(w, "2026-01-02", w.run(on("core", "latest")).LogicalDate.Format(time.DateOnly))
	})
}

func TestCancellingAParentCancelsItsChildrenFirst(t *testing.T) {
	scenario(t, nested, func(w *world) {
		w.addWorker("single", 1, "one")
		parent := w.start("d")
		w.ledger.flags["deaf"] = true
		got(w.ops.Runs.Cancel(w.ctx, parent)).must(w)
		w.expect(parent, "running: middle=waiting after=cancelled")
		w.startScheduler()
		w.ledger.flags["deaf"] = false
		w.expect(parent, "cancelled: middle=cancelled after=cancelled")
		w.expect(on("core", "latest"), "cancelled: work=cancelled say=cancelled tidy=success")
	})
}

func TestEndlessRecursionFails(t *testing.T) {
	scenario(t, `tasks: {again: {if: "true", dag: d}}`, func(w *world) {
		run := w.start("d")
		assert.Contains(w, w.run(run).Reason, "nested more than 50 deep")
		assert.Len(w, w.runs(ops.RunQuery{State: models.RunFailed}), plan.MaxDepth+1)
	})
}

const job = `tasks: {job: {pool: p, timeout: 1h, external: {submit: until submitted, poll: need done, cancel: ok}}}`

func TestAnExternalJobKeepsItsPoolButNoWorker(t *testing.T) {
	scenario(t, job, func(w *world) {
		require.NoError(w, w.store.Pools.Set(w.ctx, "p", 1))
		w.set("submitted")
		first, second := w.start("d"), w.start("d")
		w.expect(first, "running: job=waiting")
		w.expect(second, "running: job=scheduled")
		assert.Empty(w, w.workers[0].processes)
		assert.JSONEq(w, `{"id":"7"}`, string(w.task(first, "job").Outputs))

		w.startScheduler()
		w.workers[0].restart()
		w.set("done")
		w.advance(time.Minute)
		w.expect(first, "success: job=success")
		w.expect(second, "success: job=success")
		assert.Len(w, w.ledger.order, 2)
	})
}

func TestAJobIsNotAbandonedWhileItsWorkerIsOverloaded(t *testing.T) {
	scenario(t, job, func(w *world) {
		require.NoError(w, w.store.Pools.Set(w.ctx, "p", 1))
		w.set("submitted")
		run := w.start("d")
		w.expect(run, "running: job=waiting")
		require.NoError(w, w.store.Workers.SetOverload(w.ctx, &w.workers[0].row, "the load is high"))
		got(w.ops.Runs.Cancel(w.ctx, run)).must(w)
		w.advance(12 * time.Minute)
		assert.Contains(w, w.task(run, "job").WaitingFor, "its job is to be cancelled, but no worker of queue default takes tasks: w1 is overloaded")

		require.NoError(w, w.store.Workers.SetOverload(w.ctx, &w.workers[0].row, ""))
		w.expect(run, "cancelled: job=cancelled")
		assert.NotContains(w, w.task(run, "job").Reason, "may still be running")
	})
}

func TestALostSubmitIsLookedForAndNotRepeated(t *testing.T) {
	scenario(t, job, func(w *world) {
		require.NoError(w, w.store.Pools.Set(w.ctx, "p", 1))
		run := w.start("d")
		w.workers[0].restart()
		w.set("done")
		w.expect(run, "success: job=success")
		assert.Len(w, w.ledger.order, 1)
	})
}

func TestAJobIsCancelledAtItsTimeout(t *testing.T) {
	scenario(t, job, func(w *world) {
		require.NoError(w, w.store.Pools.Set(w.ctx, "p", 1))
		w.set("submitted")
		run := w.start("d")
		w.jump(time.Hour)
		w.expect(run, "failed: job=failed")
		assert.Equal(w, "timed out after 1h", w.task(run, "job").Reason)
		assert.True(w, w.ledger.flags["cancelled job"])
	})
}

func TestCancellingAJobEndsEvenWithNoWorker(t *testing.T) {
	scenario(t, job, func(w *world) {
		require.NoError(w, w.store.Pools.Set(w.ctx, "p", 1))
		w.set("submitted")
		run := w.start("d")
		w.workers[0].kill()
		got(w.ops.Runs.Cancel(w.ctx, run)).must(w)
		w.advance(9 * time.Minute)
		assert.Equal(w, "its job is to be cancelled, but no live worker serves queue default", w.task(run, "job").WaitingFor)
		w.advance(3 * time.Minute)
		w.expect(run, "cancelled: job=cancelled")
		assert.Contains(w, got(w.ops.Tasks.Get(w.ctx, at(run, "job"))).must(w).Attempts[0].Reason, "may still be running")
	})
}

func TestACallbackDuringSubmitOrAPollIsNotLost(t *testing.T) {
	scenario(t, strings.Replace(job, "need done", "until answered", 1), func(w *world) {
		require.NoError(w, w.store.Pools.Set(w.ctx, "p", 1))
		w.set("submitted")
		run := w.start("d")
		worker := w.workers[0]
		polling := worker.processes[0]
		got(w.store.Attempts.ExpectCallback(w.ctx, polling.AttemptKey, polling.Token, models.HashOf([]byte("token")))).must(w)
		require.NoError(w, w.ops.Tasks.Callback(w.ctx, "token"))
		assert.ErrorContains(w, w.ops.Tasks.Callback(w.ctx, "token"), "it has been used")

		worker.end(polling, claim.Result{State: models.AttemptWaiting, Phase: models.PhasePoll})
		w.set("answered")
		w.expect(run, "success: job=success")
	})
}
