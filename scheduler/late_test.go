package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (w *world) claimAllOn(worker *fakeWorker) {
	for busy := true; busy; {
		busy = w.pass() || worker.take()
	}
}

// claimAll lets the first worker claim what is ready, without running it, and returns the claims by task.
func (w *world) claimAll() map[models.TaskID]*process {
	w.claimAllOn(w.workers[0])
	claims := map[models.TaskID]*process{}
	for _, p := range w.workers[0].processes {
		claims[p.TaskID] = p
	}
	return claims
}

// outlastLease cuts the first worker off until its attempts have been called lost.
func (w *world) outlastLease() {
	w.workers[0].cutOff = true
	w.advance(workerLease + 4*time.Second)
}

func TestALateSuccessInASubDagReopensTheRunsAboveIt(t *testing.T) {
	const dags = `tasks: {call: {dag: middle}, after: {depends_on: call, run: ok}}
---
{id: middle, tasks: {call: {dag: leaf, retries: 1, retry_delay: 1h}}}
---
{id: leaf, on_failure: finish_running, tasks: {a: {run: until go, retries: 0}, b: {depends_on: a, run: ok}, c: {wait: {delay: 0s}}}}
---
{id: undone, tasks: {call: {dag: other}, roll_back: {depends_on: {task: call, when: failure}}}}
---
{id: other, tasks: {a: {run: until go, retries: 0}, b: {depends_on: a, run: ok}}}
---
{id: plain, tasks: {call: {dag: last}, after: {depends_on: call, run: ok}}}
---
{id: last, tasks: {a: {run: until go, retries: 0}}}`
	scenario(t, dags, func(w *world) {
		run, undone, plain := w.start("d"), w.start("undone"), w.start("plain")
		w.workers[0].cutOff = true
		w.set("go")
		w.outlastLease()
		w.expect(on("middle", "latest"), "running: call=up_for_retry")
		w.expect(plain, "failed: call=failed after=upstream_failed")

		w.workers[0].cutOff = false
		w.advance(4 * time.Second)
		w.expect(on("leaf", "latest"), "success: a=success b=success c=success")
		w.expect(run, "success: call=success after=success")
		w.expect(plain, "success: call=success after=success")
		w.expect(undone, "failed: call=failed roll_back=success")
		w.expect(on("other", "latest"), "failed: a=failed b=upstream_failed")
	})
}

func TestALateSuccessOfAStickyRunOrBesideCancelledTasksIsTaken(t *testing.T) {
	const dag = `{sticky: true, on_failure: finish_running, max_active_tasks: 1,
tasks: {a: {run: until go, retries: 0, priority: 2}, b: {depends_on: a, run: ok}, c: {run: ok}}}`
	scenario(t, dag, func(w *world) {
		run := w.start("d")
		w.workers[0].cutOff = true
		w.set("go")
		w.outlastLease()
		require.Equal(w, models.RunFailed, w.run(run).State)
		w.workers[0].cutOff = false
		w.advance(4 * time.Second)
		w.expect(run, "success: a=success b=success c=success")
	})
}

func TestLateResultsOfChecksAndSubmitsAreTaken(t *testing.T) {
	const dag = `tasks:
  sensor: {wait: {command: need never}}
  job: {external: {submit: ok, poll: need done}}
  unsent: {external: {submit: ok, poll: need done}}
  unstarted: {run: ok, retries: 0}`
	scenario(t, dag, func(w *world) {
		run, worker := w.trigger("d", ops.Trigger{}), w.workers[0]
		claims := w.claimAll()
		worker.end(claims["sensor"], claim.Result{State: models.AttemptSuccess, Phase: models.PhaseCheck})
		worker.end(claims["job"], claim.Result{State: models.AttemptWaiting, Phase: models.PhasePoll, Due: true, Outputs: `{"id":"late"}`})
		for _, task := range []models.TaskID{"unsent", "unstarted"} {
			worker.end(claims[task], claim.Result{State: models.AttemptQueued, Phase: claims[task].Phase})
			delete(w.ledger.starts, claims[task].AttemptKey)
		}
		w.outlastLease()
		worker.cutOff = false
		w.advance(4 * time.Second)
		w.expect(run, "running: sensor=success job=waiting unsent=waiting unstarted=success")
		for task, id := range map[models.TaskID]string{"job": `{"id":"late"}`, "unsent": `{"id":"7"}`} {
			attempt := got(w.store.Attempts.List(w.ctx, claims[task].InstanceKey)).must(w)[0]
			assert.Equal(w, models.PhasePoll, attempt.Phase)
			assert.JSONEq(w, id, string(attempt.Outputs))
		}
	})
}

func TestALateJobIDRevivesATaskThatFailedForLackOfIt(t *testing.T) {
	scenario(t, `tasks: {job: {external: {submit: ok, poll: ok}}}`, func(w *world) {
		run, worker := w.trigger("d", ops.Trigger{}), w.workers[0]
		submit := w.claimAll()["job"]
		worker.end(submit, claim.Result{State: models.AttemptWaiting, Phase: models.PhasePoll, Due: true, Outputs: `{"id":"late"}`})
		w.outlastLease()
		other := w.addWorker("w2", 1)
		w.claimAllOn(other)
		other.end(other.processes[0], claim.Result{State: models.AttemptFailed, Phase: models.PhasePoll, Final: true, Cause: models.Causef("outcome unknown")})
		w.expect(run, "failed: job=failed")
		worker.cutOff = false
		w.expect(run, "success: job=success")
	})
}

func TestALateResultThatIsRefusedIsNotedOnce(t *testing.T) {
	scenario(t, `tasks: {good: {run: ok}, bad: {run: ok, retries: 0}}`, func(w *world) {
		run, worker := w.trigger("d", ops.Trigger{}), w.workers[0]
		claims := w.claimAll()
		worker.end(claims["good"], claim.Result{State: models.AttemptSuccess, Phase: models.PhaseRun})
		worker.end(claims["bad"], claim.Result{State: models.AttemptFailed, Phase: models.PhaseRun, Cause: models.Quote("exit status 3")})
		worker.cutOff = true
		w.addWorker("w2", 4)
		w.outlastLease()
		for task, note := range map[models.TaskID]string{
			"good": "its worker later reported the result success, which was not taken since the next attempt had begun",
			"bad":  "its worker later reported the result failed, which was not taken since the attempt had been given up: exit status 3",
		} {
			p := claims[task]
			for range 2 {
				assert.False(w, got(w.store.Attempts.Finish(w.ctx, *p.result, models.LogChunk{AttemptKey: p.AttemptKey, Content: []byte("done")})).must(w))
			}
			assert.Equal(w, "worker w1 stopped answering; "+note, got(w.ops.Tasks.Get(w.ctx, at(run, task))).must(w).Attempts[0].Reason)
			assert.Equal(w, "done\ntideway: "+note, got(w.store.Logs.Tail(w.ctx, p.AttemptKey, 10)).must(w))
		}
		w.expect(run, "failed: good=success*2 bad=failed")
	})
}

func TestARetryThatWasHandedBackDoesNotKeepALateSuccessOut(t *testing.T) {
	scenario(t, `tasks: {a: {run: until go}}`, func(w *world) {
		run := w.start("d")
		w.workers[0].cutOff = true
		w.set("go")
		w.outlastLease()
		other := w.addWorker("w2", 1)
		w.claimAllOn(other)
		other.end(other.processes[0], claim.Result{State: models.AttemptQueued})
		other.report(other.processes[0])
		w.workers[0].report(w.workers[0].processes[0])
		w.expect(run, "success: a=success")
	})
}
