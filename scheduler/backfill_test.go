package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (w *world) backfill(from, to string, request ops.NewBackfill) ops.Backfill {
	w.Helper()
	request.DateRange = ops.DateRange{From: from, To: to}
	created := got(w.ops.Backfills.Create(w.ctx, "d", request)).must(w)
	if w.settle(); request.DryRun {
		return created
	}
	return got(w.ops.Backfills.Get(w.ctx, created.ID, false)).must(w)
}

func TestBackfillsReprocessWhatTheyAreTold(t *testing.T) {
	scenario(t, `{schedule: "0 6 * * *", paused: true, start_date: 2026-01-04, tasks: {a: {run: [need, "{{ ds }}"]}}}`, func(w *world) {
		w.set("2026-01-01")
		assert.Equal(w, ops.BackfillCounts{Total: 2, Success: 1, Failed: 1}, w.backfill("2026-01-01", "2026-01-02", ops.NewBackfill{}).Counts)
		w.set("2026-01-02")
		w.set("2026-01-03")
		assert.Equal(w, ops.BackfillCounts{Total: 3, Left: 2, Kept: 1}, w.backfill("2026-01-01", "2026-01-03", ops.NewBackfill{Reprocess: models.ReprocessFailed, DryRun: true}).Counts)
		assert.Equal(w, ops.BackfillCounts{Total: 3, Success: 1, Kept: 2}, w.backfill("2026-01-01", "2026-01-03", ops.NewBackfill{}).Counts)
		w.expectRuns("d", "01T06:00=success 02T06:00=failed 03T06:00=success")

		assert.Equal(w, ops.BackfillCounts{Total: 3, Success: 1, Kept: 2}, w.backfill("2026-01-01", "2026-01-03", ops.NewBackfill{Reprocess: models.ReprocessFailed}).Counts)
		all := w.backfill("2026-01-01", "2026-01-03", ops.NewBackfill{Reprocess: models.ReprocessAll})
		assert.Equal(w, models.BackfillDone, all.State)
		w.expect(on("d", "2026-01-01"), "success: a=success*2")
		w.expect(on("d", "2026-01-02"), "success: a=success*3")
	})
}

func TestABackfillGivesWayToScheduledRuns(t *testing.T) {
	scenario(t, `{schedule: "@hourly", max_active_runs: 2, tasks: {a: {run: [until, "{{ strftime(logical_date, '%H') }}"]}}}`, func(w *world) {
		b := w.backfill("2026-01-05T01:00", "2026-01-05T05:00", ops.NewBackfill{Reverse: true, MaxActiveRuns: 9})
		w.reach(5, 11, 0)
		w.expectRuns("d", "05T05:00=running 05T04:00=running 05T11:00=queued")
		w.startScheduler()
		w.set("05")
		w.expectRuns("d", "05T05:00=success 05T04:00=running 05T11:00=running 05T03:00=queued")

		_, err := w.ops.Backfills.Create(w.ctx, "d", ops.NewBackfill{DateRange: ops.DateRange{From: "2026-01-01", To: "2026-01-01"}})
		assert.ErrorContains(w, err, "has a backfill that is running")
		got(w.ops.Backfills.Cancel(w.ctx, b.ID)).must(w)
		w.advance(2 * time.Second)
		w.expectRuns("d", "05T05:00=success 05T04:00=cancelled 05T11:00=running 05T03:00=cancelled")
	})
}

func TestABackfillWithAPastGoesInDateOrder(t *testing.T) {
	scenario(t, `{schedule: "@daily", tasks: {a: {depends_on_past: true, run: [until, "{{ ds }}"]}}}`, func(w *world) {
		got(w.ops.Runs.Cancel(w.ctx, w.trigger("d", ops.Trigger{Date: "2025-12-31"}))).must(w)
		_, err := w.ops.Backfills.Create(w.ctx, "d", ops.NewBackfill{DateRange: ops.DateRange{From: "2026-01-01", To: "2026-01-03"}, Reverse: true})
		assert.ErrorContains(w, err, "depends_on_past")

		w.backfill("2026-01-01", "2026-01-03", ops.NewBackfill{})
		w.set("2026-01-03")
		w.set("2026-01-02")
		assert.Len(w, w.ledger.order, 1, "the first date ignores its past, and the others wait for it")
		w.set("2026-01-01")
		w.expectRuns("d", "31T00:00=cancelled 01T00:00=success 02T00:00=success 03T00:00=success")
	})
}

func TestABackfillTakesOnlyTicksWhoseIntervalHasEnded(t *testing.T) {
	for schedule, want := range map[string]string{
		`"@daily", logical_date: interval_start`: "03T00:00=success 04T00:00=success",
		`36h, start_date: 2026-01-06`:            "03T00:00=success 04T12:00=success",
	} {
		t.Run(schedule, func(t *testing.T) {
			scenario(t, `{schedule: `+schedule+`, tasks: {a: }}`, func(w *world) {
				w.backfill("2026-01-03", "2026-02-01", ops.NewBackfill{})
				w.expectRuns("d", want)
			})
		})
	}
}

func TestAFailedDateAmidABackfillNeedsAttentionForADay(t *testing.T) {
	const dag = `{schedule: "@daily", paused: true, tasks: {stop: {if: 'ds == "2025-01-02"', end: failed}}}`
	scenario(t, dag, func(w *world) {
		w.backfill("2025-01-01", "2025-01-03", ops.NewBackfill{})
		w.advance(time.Minute)
		failed := got(w.ops.Cluster.Attention(w.ctx, 10)).must(w).Failed
		require.Len(w, failed, 1)
		assert.Equal(w, 2, failed[0].LogicalDate.Day())
		w.advance(25 * time.Hour)
		assert.Empty(w, got(w.ops.Cluster.Attention(w.ctx, 10)).must(w).Failed)
	})
}

func TestABackfillKeepsTheParametersThatItIsNotGiven(t *testing.T) {
	scenario(t, `{schedule: "@daily", paused: true, params: {region: eu, mode: delta}, tasks: {a: }}`, func(w *world) {
		paramsOn := func(date string) string { return string(w.run(on("d", date)).Params) }
		w.backfill("2026-01-01", "2026-01-01", ops.NewBackfill{Params: ops.Params{"region": []byte(`"us"`)}})
		w.backfill("2026-01-01", "2026-01-02", ops.NewBackfill{Reprocess: models.ReprocessAll, Params: ops.Params{"mode": []byte(`"full"`)}})
		w.backfill("2026-01-01", "2026-01-02", ops.NewBackfill{Reprocess: models.ReprocessAll})
		assert.JSONEq(w, `{"region":"us","mode":"full"}`, paramsOn("2026-01-01"))
		assert.JSONEq(w, `{"region":"eu","mode":"full"}`, paramsOn("2026-01-02"))

		got(w.ops.Schedules.Set(w.ctx, "d", ops.NewSchedule{Cron: "@daily", Params: ops.Params{"region": []byte(`"asia"`)}})).must(w)
		w.backfill("2026-01-03", "2026-01-03", ops.NewBackfill{})
		assert.JSONEq(w, `{"region":"asia","mode":"delta"}`, paramsOn("2026-01-03"))

		w.publish(`{schedule: "@daily", params: {region: {enum: [eu, asia], default: eu}}, tasks: {a: }}`)
		refused := w.backfill("2026-01-01", "2026-01-01", ops.NewBackfill{Reprocess: models.ReprocessAll})
		assert.Contains(w, refused.Reason, "so give the backfill new values: parameter region must be one of")
	})
}

func TestClearingARangeTakesTheNewestRunOfEachDateOrNone(t *testing.T) {
	const dags = `{schedule: "@daily", paused: true, params: {n: 0}, tasks: {a: {run: ok}, b: {if: params.n == 9, run: until go}}}
---
{id: caller, tasks: {each: {for_each: [1, 2], dag: {id: d, params: {n: "{{ item }}"}}}}}`
	scenario(t, dags, func(w *world) {
		w.backfill("2026-01-01", "2026-01-02", ops.NewBackfill{})
		manual := w.trigger("d", ops.Trigger{Date: "2026-01-01"})
		w.trigger("caller", ops.Trigger{Date: "2026-01-03"})
		stopping := w.trigger("d", ops.Trigger{Date: "2026-01-04", Params: ops.Params{"n": []byte("9")}})
		w.set("deaf")
		got(w.ops.Runs.Cancel(w.ctx, stopping)).must(w)

		_, err := w.ops.Tasks.ClearRange(w.ctx, "d", "a", ops.ClearRange{DateRange: ops.DateRange{From: "2026-01-01", To: "2026-01-04"}})
		require.ErrorContains(w, err, "is being stopped")
		w.expect(manual, "success: a=success b=skipped")

		assert.Len(w, got(w.ops.Tasks.ClearRange(w.ctx, "d", "a", ops.ClearRange{DateRange: ops.DateRange{From: "2026-01-01", To: "2026-01-03"}})).must(w), 4)
		w.expect(manual, "success: a=success*2 b=skipped")
		w.expect(on("d", "backfill__2026-01-01T00:00:00+00:00"), "success: a=success b=skipped")
		w.expect(on("d", "2026-01-02"), "success: a=success*2 b=skipped")
	})
}

func TestCancellingALargeBackfillEndsAllItsRuns(t *testing.T) {
	scenario(t, `{schedule: "* * * * *", paused: true, max_active_runs: 120, tasks: {a: {run: until go}}}`, func(w *world) {
		dates := ops.DateRange{From: "2026-01-05T08:00:00Z", To: "2026-01-05T09:59:00Z"}
		backfill := got(w.ops.Backfills.Create(w.ctx, "d", ops.NewBackfill{DateRange: dates})).must(w)
		w.settle()
		got(w.ops.Backfills.Cancel(w.ctx, backfill.ID)).must(w)
		w.settle()
		cancelled := w.runs(ops.RunQuery{State: models.RunCancelled})
		assert.Len(w, cancelled, 120)
		assert.Equal(w, cancelled[119].Reason, cancelled[0].Reason)
	})
}
