package scheduler

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func TestFaultsOfAHostUseUpNoRetryButDoNotGoOnForEver(t *testing.T) {
	const dag = `defaults: {retry_delay: 0s}
tasks:
  plain: {run: ok}
  once: {run: ok, retries: 0}
  twice: {run: ok, retries: 1, lost_retries: 0}
  unstarted: {run: ok, retries: 0}
  sensor: {wait: {command: ok}, retries: 0}
  job: {external: {submit: ok, poll: ok}}`
	scenario(t, dag, func(w *world) {
		run, worker := w.trigger("d", ops.Trigger{}), w.workers[0]
		for claims := w.claimAll(); len(claims) > 0; claims = w.claimAll() {
			for task, p := range claims {
				cause := &models.Cause{Kind: models.CauseHostFault, Text: "its disk is full"}
				if task == "unstarted" {
					cause.Kind = models.CauseHostRefusal
				}
				worker.end(p, claim.Result{State: models.AttemptFailed, Phase: p.Phase, Cause: cause})
				worker.report(p)
			}
		}
		w.expect(run, "failed: plain=failed*3 once=failed twice=failed*4 unstarted=failed*3 sensor=failed*3 job=failed")
		assert.Equal(w, "its worker's host was at fault (its disk is full)", w.task(run, "once").Reason)
	})
}

func TestHostFaultsThatAClearHasLeftDoNotBypassACondition(t *testing.T) {
	withDamage(t, func(w *damagedWorld, _ ops.RunRef) {
		w.publish("id: guarded\ntasks: {a: {if: 1 > 2, run: ok}}")
		run := w.trigger("guarded", ops.Trigger{})
		w.damage("UPDATE task_instances SET host_faults = 1")
		w.survive()
		assert.Equal(w, models.TaskSkipped, w.task(run, "a").State)
	})
}

func TestAStickyRunLeavesAWorkerThatHandsItsFirstTaskBack(t *testing.T) {
	scenario(t, `{sticky: true, tasks: {a: {run: ok, retries: 0}, b: {depends_on: a, run: ok}}}`, func(w *world) {
		run, worker := w.trigger("d", ops.Trigger{}), w.workers[0]
		p := w.claimAll()["a"]
		require.NoError(w, w.store.Workers.SetOverload(w.ctx, &worker.row, "its disk is full"))
		w.addWorker("w2", 1)
		w.pass()
		clear(w.ledger.starts)
		worker.end(p, claim.Result{State: models.AttemptQueued})
		w.expect(run, "success: a=success b=success")
		assert.EqualValues(w, "w2", w.run(run).Worker)
	})
}
