package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

func TestLostAttemptsHaveTheirOwnBudget(t *testing.T) {
	scenario(t, `tasks: {a: {run: until never, lost_retries: 1}, once: {run: until never, retries: 5, lost_retries: 0}}`, func(w *world) {
		run := w.start("d")
		w.workers[0].kill()
		second := w.addWorker("w2", 4)
		w.advance(workerLease - time.Second)
		w.expect(run, "running: a=running once=running")
		w.advance(3 * time.Second)
		w.expect(run, "running: a=running*2 once=failed")
		second.restart()
		w.expect(run, "failed: a=failed*2 once=failed")

		attempts := got(w.ops.Tasks.Get(w.ctx, at(run, "a"))).must(w).Attempts
		assert.Equal(w, []models.AttemptState{models.AttemptLost, models.AttemptLost}, []models.AttemptState{attempts[0].State, attempts[1].State})
		assert.Equal(w, []string{"worker w1 stopped answering", "worker w2 was restarted"}, []string{attempts[0].Reason, attempts[1].Reason})
	})
}

func TestASuccessBetweenTheReapersReadAndWriteStands(t *testing.T) {
	scenario(t, `tasks: {a: {run: until go}, alert: {depends_on: {task: a, when: failure}, run: ok}}`, func(w *world) {
		run := w.start("d")
		worker := w.workers[0]
		worker.cutOff = true
		w.set("go")
		w.advance(workerLease - time.Second)
		w.jump(2 * time.Second)
		reaping := got(w.passes.decide(w.ctx)).must(w)
		require.Len(w, reaping.plan.Lose, 1)
		worker.report(worker.processes[0])
		require.NoError(w, w.passes.commit(w.ctx, reaping))
		w.expect(run, "success: a=success alert=skipped")
	})
}

func TestAResultFromBeforeALongOutageIsNotRepeated(t *testing.T) {
	for name, outageEnds := range map[string]func(w *world){
		"the scheduler reconnects": (*world).startScheduler,
		"the scheduler had hung":   func(*world) {},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, `tasks: {a: {run: until go}}`, func(w *world) {
				run := w.start("d")
				w.workers[0].cutOff = true
				w.set("go")
				w.jump(time.Hour)
				outageEnds(w)
				w.advance(workerLease - 4*time.Second)
				w.workers[0].cutOff = false
				w.expect(run, "success: a=success")
			})
		})
	}
}

func TestLostMessagesAreSentAgain(t *testing.T) {
	scenario(t, `tasks: {a: {run: ok}}`, func(w *world) {
		run := w.trigger("d", ops.Trigger{})
		w.pass()
		w.queue.messages = nil
		w.advance(time.Second)
		w.expect(run, "success: a=success")

		// The worker has left a message unanswered, so the next is for all, of whom any may be slow.
		run = w.trigger("d", ops.Trigger{})
		w.pass()
		w.queue.messages = nil
		w.advance(4 * time.Second)
		w.expect(run, "running: a=queued")
		w.advance(2 * time.Second)
		w.expect(run, "success: a=success")

		w.queue.down = true
		run = w.start("d")
		w.advance(time.Minute)
		w.queue.down = false
		w.advance(time.Second)
		w.expect(run, "success: a=success")
	})
}

func TestAQueuedTaskWithNoWorkerGivesUpItsPool(t *testing.T) {
	scenario(t, `tasks: {gpu: {queue: gpu, pool: p, priority: 2, run: ok}, cpu: {pool: p, run: ok}}`, func(w *world) {
		require.NoError(w, w.store.Pools.Set(w.ctx, "p", 1))
		gpu := w.addWorker("gpu", 1, "gpu")
		gpu.kill()
		run := w.start("d")
		w.expect(run, "running: gpu=queued cpu=scheduled")
		w.advance(workerLease + 4*time.Second)
		w.expect(run, "running: gpu=scheduled cpu=success")
		gpu.restart()
		w.expect(run, "success: gpu=success cpu=success")
	})
}

func TestADeposedSchedulerWritesNothing(t *testing.T) {
	scenario(t, `{schedule: "@hourly", catchup: latest, tasks: {a: {run: ok}}}`, func(w *world) {
		frozen := w.passes
		stale := got(frozen.decide(w.ctx)).must(w)
		require.Len(w, stale.plan.Dags, 1)
		storetest.Lead(w, w.store)
		assert.ErrorIs(w, frozen.commit(w.ctx, stale), store.ErrLeaseLost)
		w.passes = nil
		w.expectRuns("d", "")
	})
}

func TestAStickyRunWaitsForItsWorkerAndThenFails(t *testing.T) {
	scenario(t, `{sticky: true, tasks: {a: {run: ok}, ask: {depends_on: a, wait: {delay: 5s}}, b: {depends_on: ask, run: ok}}}`, func(w *world) {
		run := w.start("d")
		w.workers[0].kill()
		w.addWorker("w2", 4)
		w.advance(10 * time.Minute)
		assert.Equal(w, "worker w1, which the run is kept on, is gone", w.task(run, "b").WaitingFor)
		w.advance(2 * time.Minute)
		w.expect(run, "failed: a=success ask=success b=cancelled")
		assert.Equal(w, "worker w1, which holds the run's files, was gone for 10m", w.run(run).Reason)

		_, err := w.ops.Runs.Retry(w.ctx, run, ops.Retry{})
		require.ErrorContains(w, err, "is gone, with the files of task a")
		got(w.ops.Tasks.Clear(w.ctx, at(run, "a"), ops.Clear{Downstream: true})).must(w)
		w.settle()
		w.advance(6 * time.Second)
		w.expect(run, "success: a=success*2 ask=success*2 b=success*2")
		assert.EqualValues(w, "w2", w.run(run).Worker)
	})
}

func TestPartOfAStickyRunRunsAgainOnlyWhileItsDirectoryIsKept(t *testing.T) {
	scenario(t, `{sticky: true, tasks: {a: {run: ok}, b: {depends_on: a, run: need go}}}`, func(w *world) {
		early, late := w.start("d"), w.trigger("d", ops.Trigger{RunID: "late"})
		w.expect(late, "failed: a=success b=failed")
		w.set("go")
		got(w.ops.Runs.Retry(w.ctx, early, ops.Retry{})).must(w)
		w.expect(early, "success: a=success b=success*2")

		_, err := w.ops.Tasks.Clear(w.ctx, at(early, "b"), ops.Clear{})
		require.ErrorContains(w, err, "is gone, with the files of task a", "a success removes the directory")
		w.jump(25 * time.Hour)
		_, err = w.ops.Runs.Retry(w.ctx, late, ops.Retry{})
		require.ErrorContains(w, err, "is gone, with the files of task a")
	})
}

func TestAStickySubDagWhoseDirectoryIsGoneStartsOver(t *testing.T) {
	const dags = `tasks: {call: {dag: child}}
---
{id: child, sticky: true, tasks: {a: {run: ok}, b: {depends_on: a, run: need go}}}`
	scenario(t, dags, func(w *world) {
		run := w.start("d")
		w.expect(run, "failed: call=failed")
		w.jump(25 * time.Hour)
		w.set("go")
		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		w.expect(on("child", "latest"), "success: a=success*2 b=success*2")
	})
}

func TestAPinnedRunWhoseWorkerIsGoneFailsAndIsTornDownElsewhere(t *testing.T) {
	scenario(t, `tasks: {a: {run: ok}, tidy: {depends_on: a, teardown: true, run: ok}}`, func(w *world) {
		w.workers[0].kill()
		w.addWorker("w2", 4)
		run := w.trigger("d", ops.Trigger{Worker: "w1"})
		w.advance(10 * time.Minute)
		assert.Equal(w, "worker w1, which the run is pinned to, is gone", w.task(run, "a").WaitingFor)
		w.advance(2 * time.Minute)
		w.expect(run, "failed: a=cancelled tidy=success")
		assert.Equal(w, "worker w1, which the run is pinned to, was gone for 10m", w.run(run).Reason)

		_, err := w.ops.Runs.Trigger(w.ctx, "d", ops.Trigger{Worker: "w1"})
		assert.EqualError(w, err, "worker w1 is lost: start it, or name another")
	})
}

func TestAStickyRunThatHasNotBegunLeavesAWorkerThatIsGone(t *testing.T) {
	scenario(t, `{sticky: true, tasks: {a: {run: ok}}}`, func(w *world) {
		run := w.trigger("d", ops.Trigger{})
		placing := got(w.passes.decide(w.ctx)).must(w)
		w.workers[0].kill()
		require.NoError(w, w.store.Workers.Stop(w.ctx, &w.workers[0].row))
		require.NoError(w, w.passes.commit(w.ctx, placing))
		w.addWorker("w2", 1)
		w.expect(run, "success: a=success")
	})
}

func TestAnAttemptThatIsHandedBackCostsNoRetry(t *testing.T) {
	scenario(t, `tasks: {a: {run: ok, lost_retries: 0}}`, func(w *world) {
		run := w.trigger("d", ops.Trigger{})
		w.pass()
		worker := w.workers[0]
		worker.take()
		w.pass()
		clear(w.ledger.starts)
		worker.end(worker.processes[0], claim.Result{State: models.AttemptQueued})
		w.expect(run, "success: a=success")
	})
}

func TestAWrittenZeroOfRetriesHoldsForLostAttemptsToo(t *testing.T) {
	const dag = `defaults: {retries: 0}
tasks:
  once: {run: until go}
  given: {run: until go, lost_retries: 1}
  more: {run: until go, retries: 1}
  sensor: {wait: {command: until go}}`
	scenario(t, dag, func(w *world) {
		run := w.start("d")
		w.workers[0].restart()
		w.set("go")
		w.expect(run, "failed: once=failed given=success*2 more=success*2 sensor=success")
	})
}

func TestALateSuccessIsTakenUnlessTheRunHasGoneOnWithoutIt(t *testing.T) {
	const dag = `tasks:
  queued: {queue: own, run: until go, produces: x}
  failed: {queue: own, run: until go, retries: 0, for_each: [1]}
  behind: {depends_on: failed, run: ok}
  repeated: {run: until go}
  undone: {queue: own, run: until go, retries: 0}
  roll_back: {depends_on: {task: undone, when: failure}, run: ok}
---
{id: consumer, schedule: {assets: x}, tasks: {a: }}`
	scenario(t, dag, func(w *world) {
		own := w.addWorker("own", 4, "own")
		run := w.start("d")
		own.cutOff, w.workers[0].cutOff = true, true
		w.set("go")
		w.addWorker("spare", 4)
		// This worker keeps the next attempt queued, since it never takes it.
		w.addWorker("idle", 1, "own").row.Slots = 0
		w.advance(workerLease + 4*time.Second)
		w.expect(run, "running: queued=queued*2 failed[0]=failed behind=upstream_failed repeated=success*2 undone=failed roll_back=success")

		own.cutOff, w.workers[0].cutOff = false, false
		w.expect(run, "failed: queued=success failed[0]=success behind=success repeated=success*2 undone=failed roll_back=success")
		w.expectRuns("consumer", "05T10:31=success")
	})
}
