package scheduler

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

func TestALockedDagGetsNoNewRuns(t *testing.T) {
	scenario(t, `{schedule: "@hourly", tasks: {a: {run: [until, go]}, b: {depends_on: a}}}`, func(w *world) {
		open := w.start("d")
		got(w.ops.Dags.Lock(w.ctx, "d", ops.NewLock{Reason: "moving tables"})).must(w)
		w.publish(`{schedule: "@hourly", tasks: {a: }}`)

		_, trigger := w.ops.Runs.Trigger(w.ctx, "d", ops.Trigger{RunID: "new"})
		_, schedule := w.ops.Schedules.Set(w.ctx, "d", ops.NewSchedule{Cron: "@daily"})
		_, backfill := w.ops.Backfills.Create(w.ctx, "d", ops.NewBackfill{DateRange: ops.DateRange{From: "2026-01-01", To: "2026-01-01"}})
		for _, err := range []error{trigger, schedule, backfill} {
			require.ErrorIs(w, err, ops.ErrLocked)
			refusal, _ := errors.AsType[*ops.Error](err)
			assert.Equal(w, "moving tables", refusal.Lock.Reason)
		}
		w.set("go")
		w.expect(open, "success: a=success b=success")
		w.advance(31 * time.Minute)
		assert.Equal(w, []string{"11:00-11:00 the DAG was locked by ann (moving tables)"}, w.dropped("d"))
		assert.Contains(w, got(w.ops.Explanations.Why(w.ctx, ops.WhyQuery{DagID: "d"})).must(w).Summary, "locked by ann (moving tables) since 2026-01-05T10:30:00Z")

		// A tick that passed under the lock is not made up for, even if no scheduler saw it.
		w.jump(time.Hour)
		got(w.ops.Dags.Unlock(w.ctx, "d")).must(w)
		w.startScheduler()
		w.advance(time.Hour)
		w.expectRuns("d", "05T10:30=success 05T13:00=success")
	})
}

func TestALockHoldsBackfillsAndAssetsAndRefusesCallers(t *testing.T) {
	const dags = `{id: filled, schedule: "@daily", max_active_runs: 1, tasks: {a: {run: [until, go]}}}
---
{id: consumer, schedule: {assets: [x]}, tasks: {a: }}
---
{id: caller, tasks: {make: {produces: [x]}, call: {dag: {id: consumer}}}}`
	scenario(t, dags, func(w *world) {
		got(w.ops.Backfills.Create(w.ctx, "filled", ops.NewBackfill{DateRange: ops.DateRange{From: "2026-01-01", To: "2026-01-02"}})).must(w)
		w.settle()
		got(w.ops.Dags.Lock(w.ctx, "filled", ops.NewLock{})).must(w)
		got(w.ops.Dags.Lock(w.ctx, "consumer", ops.NewLock{})).must(w)
		w.set("go")
		caller := w.start("caller")
		assert.Contains(w, w.task(caller, "call").Reason, "DAG consumer is locked")
		w.expectRuns("filled", "01T00:00=success")
		w.expectRuns("consumer", "")
		assert.Equal(w, "the DAG is locked by ann", got(w.ops.Backfills.Get(w.ctx, 1, false)).must(w).WaitingFor)

		got(w.ops.Dags.Unlock(w.ctx, "filled")).must(w)
		got(w.ops.Dags.Unlock(w.ctx, "consumer")).must(w)
		got(advanceBackfills(w.ctx, w.store, w.passes.term)).must(w)
		w.expectRuns("filled", "01T00:00=success 02T00:00=success")
		w.expectRuns("consumer", "05T10:30=success")
	})
}
