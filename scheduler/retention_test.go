package scheduler

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

func TestCleaningSparesWhatIsStillNeeded(t *testing.T) {
	const dag = `{schedule: "@daily", start_date: 2025-12-30, catchup: true, tasks: {a: {depends_on_past: true, run: [need, "{{ ds }}"]}}}`
	scenario(t, dag, func(w *world) {
		for _, day := range []string{"2025-12-30", "2025-12-31", "2026-01-01", "2026-01-02", "2026-01-03", "2026-01-05", "2026-01-06"} {
			w.ledger.flags[day] = true
		}
		w.expectRuns("d", "30T00:00=success 31T00:00=success 01T00:00=success 02T00:00=success 03T00:00=success 04T00:00=failed 05T00:00=running")
		reopened := on("d", "2026-01-01")
		got(w.ops.Tasks.Clear(w.ctx, at(reopened, "a"), ops.Clear{})).must(w)
		got(w.ops.Runs.Pause(w.ctx, reopened)).must(w)
		w.jump(time.Hour)

		assert.Zero(w, got(w.store.Retention.Clean(w.ctx, epoch, nil)).must(w).Runs)
		assert.Equal(w, 3, got(w.store.Retention.CountExpired(w.ctx, w.now())).must(w))
		assert.Equal(w, 3, got(w.store.Retention.Clean(w.ctx, w.now(), nil)).must(w).Runs)
		w.startScheduler()
		w.expectRuns("d", "31T00:00=success 01T00:00=paused 04T00:00=failed 05T00:00=running")
	})
}

func TestCleaningCanBeInterruptedBesideLiveRuns(t *testing.T) {
	scenario(t, `{schedule: 1m, start_date: 2026-01-05T03:00, catchup: true, max_active_runs: 100, tasks: {a: }}`, func(w *world) {
		w.settle()
		const history = 451
		require.Len(w, w.runs(ops.RunQuery{}), history)
		w.jump(time.Second)

		interrupted, interrupt := context.WithCancel(w.ctx)
		defer interrupt()
		first, err := w.store.Retention.Clean(interrupted, w.now(), func(store.Cleaned) {
			w.advance(time.Minute)
			interrupt()
		})
		require.ErrorIs(w, err, context.Canceled)
		assert.Equal(w, 200, first.Runs, "one batch")
		assert.Equal(w, history-200, got(w.store.Retention.Clean(w.ctx, epoch.Add(time.Second), nil)).must(w).Runs)
		w.startScheduler()
		w.expectRuns("d", "05T10:31=success")
	})
}

func TestABackfillRepeatsDeletedRunsOnlyWhenToldTo(t *testing.T) {
	scenario(t, `{schedule: "@daily", start_date: 2026-01-02, catchup: true, tasks: {a: {run: ok}}}`, func(w *world) {
		clean := func() int {
			w.advance(time.Second)
			return got(w.store.Retention.Clean(w.ctx, w.now(), nil)).must(w).Runs
		}
		w.settle()
		require.Equal(w, 3, clean())
		assert.Equal(w, ops.BackfillCounts{Total: 1, Success: 1}, w.backfill("2026-01-01", "2026-01-01", ops.NewBackfill{}).Counts)
		require.Equal(w, 1, clean())

		_, err := w.ops.Backfills.Create(w.ctx, "d", ops.NewBackfill{DateRange: ops.DateRange{From: "2026-01-04", To: "2026-01-05"}})
		require.ErrorContains(w, err, "from 2026-01-01T00:00:00Z to 2026-01-04T00:00:00Z were deleted")
		assert.Equal(w, ops.BackfillCounts{Total: 1, Success: 1}, w.backfill("2026-01-04", "2026-01-04", ops.NewBackfill{Reprocess: models.ReprocessAll}).Counts)
		assert.Equal(w, ops.BackfillCounts{Total: 2, Kept: 2}, w.backfill("2026-01-04", "2026-01-05", ops.NewBackfill{}).Counts)
	})
}

func TestVersionsGoOnceNothingNamesThem(t *testing.T) {
	scenario(t, `tasks: {first: }`, func(w *world) {
		first := w.run(w.start("d")).Version
		w.publish(`tasks: {unused: }`)
		w.publish(`tasks: {current: }`)
		assert.Zero(w, got(w.store.Retention.Clean(w.ctx, time.Time{}, nil)).must(w).Versions, "a trigger may be about to use one")
		w.jump(time.Hour)
		assert.Equal(w, store.Cleaned{Versions: 1}, got(w.store.Retention.Clean(w.ctx, time.Time{}, nil)).must(w))
		assert.Equal(w, first, w.run(on("d", "latest")).Version)

		w.expect(w.start("d"), "success: current=success")
		assert.Equal(w, store.Cleaned{Runs: 1, Versions: 1}, got(w.store.Retention.Clean(w.ctx, w.now(), nil)).must(w))
		assert.Equal(w, models.RunSuccess, w.run(on("d", "latest")).State)
	})
}
