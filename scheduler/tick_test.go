package scheduler

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// reach moves the clock to a time of the epoch's day, or of a later one, with a scheduler awake for the last moments.
func (w *world) reach(day, hour, minute int) {
	w.Helper()
	w.settle()
	w.jump(time.Date(2026, 1, day, hour, minute, 0, 0, time.UTC).Sub(w.now()) - time.Second)
	w.advance(time.Second)
}

func TestCatchupPolicies(t *testing.T) {
	const dags = `{id: none, schedule: "@hourly", start_date: 2026-01-05T08:00, tasks: {a: }}
---
{id: latest, schedule: "@hourly", start_date: 2026-01-05T08:00, catchup: latest, tasks: {a: }}
---
{id: all, schedule: "@hourly", start_date: 2026-01-05T08:00, end_date: 2026-01-05T12:00, catchup: true, tasks: {a: }}`
	scenario(t, dags, func(w *world) {
		w.expectRuns("none", "")
		w.expectRuns("latest", "05T10:00=success")
		w.expectRuns("all", "05T08:00=success 05T09:00=success 05T10:00=success")

		w.jump(3 * time.Hour)
		w.startScheduler()
		w.expectRuns("none", "05T13:00=success")
		w.expectRuns("latest", "05T10:00=success 05T13:00=success")
		w.expectRuns("all", "05T08:00=success 05T09:00=success 05T10:00=success 05T11:00=success 05T12:00=success")
		assert.Equal(w, []ops.DroppedTicks{{First: epoch.Add(30 * time.Minute), Last: epoch.Add(90 * time.Minute), Reason: "no scheduler was running"}},
			got(w.ops.Dags.Get(w.ctx, "none")).must(w).DroppedTicks)
	})
}

func TestTheCurrentTickGoesAheadOfACatchupWithinMaxActiveRuns(t *testing.T) {
	scenario(t, `{schedule: "@daily", start_date: 2026-01-01, catchup: true, max_active_runs: 2, tasks: {a: {run: [until, "{{ ds }}"]}}}`, func(w *world) {
		w.expectRuns("d", "05T00:00=running 01T00:00=running")
		w.set("2026-01-05")
		w.expectRuns("d", "05T00:00=success 01T00:00=running 02T00:00=running")

		w.reach(6, 0, 0)
		w.set("2026-01-02")
		w.set("2026-01-06")
		w.expectRuns("d", "05T00:00=success 01T00:00=running 02T00:00=success 06T00:00=success 03T00:00=running")

		// Neither a takeover nor the deleting of old runs gives a tick a second run.
		w.jump(time.Second)
		assert.Zero(w, got(w.store.Retention.Clean(w.ctx, w.now(), nil)).must(w).Runs)
		w.startScheduler()
		for _, day := range []string{"01", "03", "04"} {
			w.set("2026-01-" + day)
		}
		w.reach(7, 0, 0)
		w.expectRuns("d", "05T00:00=success 01T00:00=success 02T00:00=success 06T00:00=success 03T00:00=success 04T00:00=success 07T00:00=running")
	})
}

func TestTicksThatRanAheadAreNotRepeatedAfterAMove(t *testing.T) {
	scenario(t, `{schedule: "@daily", start_date: 2026-01-01, catchup: true, max_active_runs: 2, tasks: {a: {run: [until, "{{ ds }}"]}}}`, func(w *world) {
		w.set("2026-01-05")
		w.expectRuns("d", "05T00:00=success 01T00:00=running 02T00:00=running")
		move := func(from, to models.DagID) {
			old := got(w.store.Dags.Get(w.ctx, from)).must(w)
			moved := *old.Graph.DAG
			moved.ID = to
			compiled := got(moved.Encode()).must(w)
			require.NoError(w, w.passes.term.PublishDags(w.ctx, []store.Publication{{
				Version: models.DagVersion{Hash: models.HashOf([]byte(compiled)), DagID: to, Format: moved.Format, Compiled: compiled},
				Project: models.DefaultProject, File: string(to) + ".yaml", ScheduleHash: old.Dag.ScheduleHash,
				Origin: store.Origin{Kind: store.Moved, ID: from, SameSchedule: true},
			}}, w.now()))
		}
		move("d", "e")
		got(w.store.Retention.Clean(w.ctx, w.now(), nil)).must(w)
		move("e", "f")
		w.set("2026-01-03")
		w.set("2026-01-04")
		w.expectRuns("f", "03T00:00=success 04T00:00=success")
		assert.Empty(w, got(w.ops.Dags.Get(w.ctx, "f")).must(w).DroppedTicks)
		w.reach(6, 0, 0)
		w.expectRuns("f", "03T00:00=success 04T00:00=success 06T00:00=running")
	})
}

func TestAWaitForTheLatestRunDoesNotSettleForAnOlderOneThatRanAhead(t *testing.T) {
	const dags = `{schedule: "@daily", start_date: 2026-01-01, catchup: true, max_active_runs: 2, tasks: {a: {run: [until, "{{ ds }}"]}}}
---
{id: report, tasks: {a: {wait: {dag: d, match: latest}}}}`
	scenario(t, dags, func(w *world) {
		w.set("2026-01-05")
		w.settle()
		w.reach(6, 1, 0)
		w.expectRuns("d", "05T00:00=success 01T00:00=running 02T00:00=running")
		report := w.start("report")
		assert.Equal(w, models.RunRunning, w.run(report).State)
		w.set("2026-01-01")
		w.set("2026-01-06")
		w.settle()
		assert.Equal(w, models.RunSuccess, w.run(report).State)
	})
}

func TestACatchupThatMayRelyOnDateOrderKeepsIt(t *testing.T) {
	const head = `schedule: "@daily", start_date: 2026-01-01, catchup: true, max_active_runs: `
	const dags = `{id: serial, ` + head + `1, tasks: {a: {run: until go}}}
---
{id: past, ` + head + `2, tasks: {a: {depends_on_past: true, run: until go}}}
---
{id: single, ` + head + `2, tasks: {a: {max_active: 1, run: until go}}}
---
{id: waits, ` + head + `2, tasks: {a: {wait: {dag: serial}}}}
---
{id: calls, ` + head + `2, tasks: {a: {dag: load}}}
---
{id: load, tasks: {a: {depends_on_past: true, run: until go}}}`
	scenario(t, dags, func(w *world) {
		w.set("go")
		for _, id := range []models.DagID{"serial", "past", "single", "waits", "calls"} {
			w.expectRuns(id, "01T00:00=success 02T00:00=success 03T00:00=success 04T00:00=success 05T00:00=success")
		}
	})
}

func TestNoRunIsSkippedOrDoubledWhenClocksChange(t *testing.T) {
	for name, c := range map[string]struct {
		day    string
		hourly int
	}{"spring": {"2025-03-09", 23}, "autumn": {"2025-11-02", 25}} {
		t.Run(name, func(t *testing.T) {
			rest := `timezone: America/New_York, catchup: true, start_date: ` + c.day + `, end_date: ` + c.day + `, tasks: {a: }}`
			dags := `{id: gap, schedule: "30 2 * * *", ` + rest + "\n---\n" + `{id: fold, schedule: "30 1 * * *", ` + rest + "\n---\n" + `{id: hourly, schedule: "0 * * * *", ` + rest
			scenario(t, dags, func(w *world) {
				w.settle()
				for id, want := range map[models.DagID]int{"gap": 1, "fold": 1, "hourly": c.hourly} {
					assert.Len(w, w.runs(ops.RunQuery{DagID: id, State: models.RunSuccess}), want, id)
				}
			})
		})
	}
}

func TestUnpausingStartsNothingFromThePast(t *testing.T) {
	scenario(t, `{schedule: "@hourly", tasks: {a: }}`, func(w *world) {
		got(w.ops.Dags.SetPaused(w.ctx, "d", true)).must(w)
		w.reach(5, 11, 30)
		d := got(w.ops.Dags.SetPaused(w.ctx, "d", false)).must(w)
		assert.Equal(w, epoch.Add(90*time.Minute), *d.NextRun)
		w.expectRuns("d", "")
		w.reach(5, 12, 0)
		w.expectRuns("d", "05T12:00=success")
	})
}

func TestEditingTheScheduleStartsNothingFromThePast(t *testing.T) {
	scenario(t, `{schedule: "@daily", start_date: 2026-01-01, tasks: {a: }}`, func(w *world) {
		w.reach(6, 10, 30)
		w.publish(`{schedule: "@hourly", start_date: 2026-01-01, tasks: {a: }}`)
		w.expectRuns("d", "06T00:00=success")
		w.reach(6, 11, 0)
		w.expectRuns("d", "06T00:00=success 06T11:00=success")
	})
}

func TestAPausedDagHoldsOnlyItsScheduledRuns(t *testing.T) {
	scenario(t, `{schedule: "@hourly", catchup: latest, tasks: {a: {run: until go}, b: {depends_on: a, run: ok}}}`, func(w *world) {
		w.settle()
		got(w.ops.Dags.SetPaused(w.ctx, "d", true)).must(w)
		manual, scheduled := w.start("d"), on("d", "2026-01-05T10:00")
		w.set("go")
		w.expect(manual, "success: a=success b=success")
		w.expect(scheduled, "running: a=success b=pending")
		assert.Equal(w, "the DAG is paused", w.task(scheduled, "b").WaitingFor)
		got(w.ops.Dags.SetPaused(w.ctx, "d", false)).must(w)
		w.expect(scheduled, "success: a=success b=success")
	})
}

func TestOverlap(t *testing.T) {
	for overlap, want := range map[string]string{
		"queue":  "05T11:00=running 05T12:00=queued 05T13:00=queued",
		"skip":   "05T11:00=running",
		"latest": "05T11:00=running 05T12:00=cancelled 05T13:00=queued",
	} {
		t.Run(overlap, func(t *testing.T) {
			scenario(t, `{schedule: "@hourly", max_active_runs: 1, overlap: `+overlap+`, tasks: {a: {run: until go}}}`, func(w *world) {
				for hour := 11; hour <= 13; hour++ {
					w.reach(5, hour, 0)
				}
				w.expectRuns("d", want)
			})
		})
	}
}

func TestAssetsStartARunOnceAllAreNew(t *testing.T) {
	const dags = `{id: orders, tasks: {a: {run: need fine, produces: orders}}}
---
{id: people, tasks: {a: {produces: people}}}
---
{id: report, schedule: {assets: [orders, people]}, max_active_runs: 1, tasks: {a: {run: until go}}}`
	scenario(t, dags, func(w *world) {
		produce := func(ids ...models.DagID) {
			for _, id := range ids {
				w.start(id)
			}
		}
		produce("people", "people", "orders")
		w.expectRuns("report", "")
		assert.Equal(w, []models.AssetName{"orders"}, got(w.ops.Dags.Get(w.ctx, "report")).must(w).AwaitedAssets)

		w.set("fine")
		w.startScheduler()
		produce("orders")
		w.expectRuns("report", "05T10:30=running")
		produce("orders", "people", "orders", "people")
		w.expectRuns("report", "05T10:30=running")
		w.set("go")
		w.expectRuns("report", "05T10:30=success 05T10:30=success")

		got(w.ops.Dags.SetPaused(w.ctx, "report", true)).must(w)
		produce("orders", "people")
		got(w.ops.Dags.SetPaused(w.ctx, "report", false)).must(w)
		w.expectRuns("report", "05T10:30=success 05T10:30=success")
	})
}

func TestDependsOnPastWaitsUntilThatIsMended(t *testing.T) {
	const dag = `{schedule: "@daily", start_date: 2026-01-03, catchup: true, tasks: {a: {depends_on_past: true, run: [need, "{{ ds }}"]}}}`
	scenario(t, dag, func(w *world) {
		w.ledger.flags["2026-01-04"], w.ledger.flags["2026-01-05"] = true, true
		w.expectRuns("d", "03T00:00=failed 04T00:00=running 05T00:00=running")
		assert.Equal(w, "it depends on its past, and its state in run scheduled__2026-01-03T00:00:00+00:00 is failed", w.task(on("d", "2026-01-04"), "a").WaitingFor)
		got(w.ops.Tasks.Mark(w.ctx, at(on("d", "2026-01-03"), "a"), ops.Mark{State: models.TaskSuccess})).must(w)
		w.expectRuns("d", "03T00:00=success 04T00:00=success 05T00:00=success")
	})
}

func TestARunThatWaitsForItsPastMakesWayForIt(t *testing.T) {
	const dag = `{schedule: "@daily", start_date: 2026-01-04, catchup: true, max_active_runs: 1, tasks: {a: {depends_on_past: true, run: need mended}}}`
	scenario(t, dag, func(w *world) {
		w.expectRuns("d", "04T00:00=failed 05T00:00=running")
		w.set("mended")
		got(w.ops.Runs.Retry(w.ctx, on("d", "2026-01-04"), ops.Retry{})).must(w)
		w.expectRuns("d", "04T00:00=success 05T00:00=success")
	})
}

func TestRunsMakeWayForTheirPastAfterAnEdit(t *testing.T) {
	const dag = `{schedule: "@daily", start_date: 2026-01-03, catchup: true, max_active_runs: %d, tasks: {a: {depends_on_past: %t, run: need mended}}}`
	for name, edited := range map[string]string{"a lower limit": fmt.Sprintf(dag, 1, true), "no depends_on_past": fmt.Sprintf(dag, 2, false)} {
		t.Run(name, func(t *testing.T) {
			scenario(t, fmt.Sprintf(dag, 2, true), func(w *world) {
				w.expectRuns("d", "03T00:00=failed 04T00:00=running 05T00:00=running")
				w.publish(edited)
				w.set("mended")
				got(w.ops.Runs.Retry(w.ctx, on("d", "2026-01-03"), ops.Retry{})).must(w)
				w.expectRuns("d", "03T00:00=success 04T00:00=success 05T00:00=success")
			})
		})
	}
}

func TestTheTeardownOfACancelledRunDoesNotWaitForItsPast(t *testing.T) {
	const dag = `{schedule: "@daily", start_date: 2026-01-04, catchup: true, tasks: {a: {teardown: true, depends_on_past: true, run: need mended}}}`
	scenario(t, dag, func(w *world) {
		w.expectRuns("d", "04T00:00=failed 05T00:00=running")
		w.set("mended")
		got(w.ops.Runs.Cancel(w.ctx, on("d", "2026-01-05"))).must(w)
		w.expect(on("d", "2026-01-05"), "cancelled: a=success")
	})
}

func TestCatchupWithoutAStartDateLosesNoTick(t *testing.T) {
	const dags = `{schedule: "@hourly", catchup: true, tasks: {a: }}
---
{id: new, schedule: "@hourly", catchup: true, paused: true, tasks: {a: }}
---
{id: locked, schedule: "@hourly", catchup: true, tasks: {a: }}
---
{id: gone, schedule: "@hourly", catchup: true, tasks: {a: }}`
	scenario(t, dags, func(w *world) {
		w.publish(`{id: later, tasks: {a: }}`)
		w.reach(5, 11, 0)
		got(w.ops.Dags.SetPaused(w.ctx, "d", true)).must(w)
		got(w.ops.Dags.Lock(w.ctx, "locked", ops.NewLock{})).must(w)
		require.NoError(w, w.passes.term.MarkMissing(w.ctx, []models.DagID{"gone"}))
		w.reach(5, 13, 10)

		got(w.ops.Dags.SetPaused(w.ctx, "d", false)).must(w)
		got(w.ops.Dags.SetPaused(w.ctx, "new", false)).must(w)
		got(w.ops.Dags.Unlock(w.ctx, "locked")).must(w)
		w.publish(dags + "\n---\n" + `{id: later, schedule: "@hourly", catchup: true, tasks: {a: }}`)
		for _, id := range []models.DagID{"d", "new", "locked", "gone"} {
			w.expectRuns(id, "05T11:00=success 05T12:00=success 05T13:00=success")
		}
		w.expectRuns("later", "")
	})
}

func TestAMonthlyPeriodReturnsToTheEndOfTheMonth(t *testing.T) {
	scenario(t, `tasks: {a: }`, func(w *world) {
		got(w.ops.Schedules.Set(w.ctx, "d", ops.NewSchedule{At: "2025-01-31 06:00", Period: "1M"})).must(w)
		w.backfill("2025-01-01", "2025-04-30", ops.NewBackfill{})
		w.expectRuns("d", "31T06:00=success 28T06:00=success 31T06:00=success 30T06:00=success")
	})
}
