package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

func (w *world) schedule(id models.DagID, request ops.NewSchedule) ops.Schedule {
	w.Helper()
	return got(w.ops.Schedules.Set(w.ctx, id, request)).must(w)
}

func (w *world) dropped(id models.DagID) (spans []string) {
	w.Helper()
	w.settle()
	for _, span := range got(w.ops.Dags.Get(w.ctx, id)).must(w).DroppedTicks {
		spans = append(spans, span.First.Format("15:04")+"-"+span.Last.Format("15:04")+" "+span.Reason)
	}
	return spans
}

func (w *world) newestRow() *models.DagRun {
	w.Helper()
	w.settle()
	row := got(w.store.Runs.Newest(w.ctx, store.RunFilter{})).must(w)
	require.NotNil(w, row)
	return row
}

func TestAStoredScheduleStandsInForTheFiles(t *testing.T) {
	scenario(t, `{schedule: "@hourly", tasks: {a: }}`, func(w *world) {
		set := w.schedule("d", ops.NewSchedule{Cron: "15 * * * *"})
		assert.Equal(w, epoch.Add(45*time.Minute), *set.NextRun)
		w.advance(50 * time.Minute)
		w.expectRuns("d", "05T11:15=success")

		// An edit during an outage neither replaces it nor costs it the tick that it missed.
		w.jump(time.Hour)
		w.startScheduler()
		w.publish(`{schedule: "45 * * * *", tasks: {a: }}`)
		w.advance(30 * time.Minute)
		w.expectRuns("d", "05T11:15=success 05T12:15=success")
		assert.Equal(w, "15 * * * *", got(w.ops.Dags.List(w.ctx, ops.DagQuery{})).must(w).Items[0].Schedule)

		got(w.ops.Schedules.Remove(w.ctx, "d")).must(w)
		w.advance(time.Hour)
		w.expectRuns("d", "05T11:15=success 05T12:15=success 05T13:45=success")
		assert.Empty(w, w.newestRow().TriggeredBy)
		_, err := w.ops.Schedules.ByID(w.ctx, set.ID)
		assert.Equal(w, ops.NotFound, ops.RefusalOf(err))
	})
}

func TestTheFormsOfAStoredSchedule(t *testing.T) {
	const dags = `{id: quartz, tasks: {a: }}
---
{id: period, tasks: {a: }}
---
{id: once, logical_date: interval_start, schedule: "@hourly", tasks: {a: }}
---
{id: behind, logical_date: interval_start, schedule: "@daily", tasks: {a: }}`
	scenario(t, dags, func(w *world) {
		w.schedule("quartz", ops.NewSchedule{Quartz: "0 0 12 ? * MON", Timezone: "Europe/Berlin"})
		w.schedule("period", ops.NewSchedule{At: "2026-01-05 10:00", Period: "20m", End: "2026-01-05 11:00"})
		w.schedule("once", ops.NewSchedule{At: "2026-01-05 10:50"})
		w.schedule("behind", ops.NewSchedule{Cron: "10 * * * *"})
		w.advance(time.Hour)
		w.expectRuns("quartz", "05T11:00=success")
		w.expectRuns("period", "05T10:40=success 05T11:00=success")
		w.expectRuns("once", "05T10:50=success")
		w.expectRuns("behind", "05T10:10=success")
		assert.Nil(w, got(w.ops.Schedules.Get(w.ctx, "once")).must(w).NextRun)
		assert.Contains(w, got(w.ops.Explanations.Why(w.ctx, ops.WhyQuery{DagID: "once"})).must(w).Summary, "the schedule that ann has set has no more ticks")
	})
}

func TestCatchupNoneDropsWhatAnOutageMissedButNotWhatARestartDid(t *testing.T) {
	scenario(t, `{tasks: {a: }}`, func(w *world) {
		w.schedule("d", ops.NewSchedule{Cron: "@hourly", Catchup: ops.CatchupNone})
		w.settle()
		w.jump(2 * time.Hour)
		w.startScheduler()
		w.expectRuns("d", "")
		assert.Equal(w, []string{"11:00-12:00 no scheduler was running"}, w.dropped("d"))

		w.jump(30*time.Minute + 20*time.Second)
		w.startScheduler()
		w.expectRuns("d", "05T13:00=success")
	})
}

func TestTheRunsOfAScheduleHaveItsChoices(t *testing.T) {
	scenario(t, `{params: {region: eu, n: 1}, tasks: {a: {run: [until, go]}, b: {run: [until, never]}}}`, func(w *world) {
		options := models.RunOptions{Concurrency: models.SkipIfOpen, Priority: 3, OnFailure: "cancel"}
		got(w.ops.Schedules.Set(ops.WithActor(w.ctx, auth.Operator("bob")), "d", ops.NewSchedule{
			Cron: "*/10 * * * *", Params: ops.Params{"region": []byte(`"us"`)}, Skip: []models.TaskID{"b"}, Worker: "w1", Options: options,
		})).must(w)
		options.Limits = []models.TimeLimit{{Seconds: 15 * 60, Stop: true}}
		got(w.ops.Schedules.SetTimeLimits(w.ctx, "d", ops.TimeLimits{Limits: options.Limits})).must(w)
		w.advance(11 * time.Minute)
		row := w.newestRow()
		assert.JSONEq(w, `{"region":"us","n":1}`, string(row.Params))
		assert.Equal(w, []any{models.UserName("bob"), models.WorkerName("w1"), options}, []any{row.TriggeredBy, row.PinnedTo, row.Options})

		w.advance(20 * time.Minute)
		w.set("go")
		w.expectRuns("d", "05T10:40=cancelled 05T11:00=success")
		assert.Equal(w, []string{"10:50-10:50 a run was open, and the schedule's concurrency is skip"}, w.dropped("d"))
	})
}

func TestAScheduleOutlivesWhatItsChoicesName(t *testing.T) {
	scenario(t, `{params: {region: eu, old: x}, tasks: {a: , b: }}`, func(w *world) {
		w.schedule("d", ops.NewSchedule{
			Cron: "*/10 * * * *", Params: ops.Params{"region": []byte(`"us"`), "old": []byte(`"y"`)}, Skip: []models.TaskID{"b"},
			Options: models.RunOptions{Limits: []models.TimeLimit{{Task: "b", Seconds: 1, Stop: true}}},
		})
		w.publish(`{params: {region: eu}, tasks: {a: }}`)
		w.advance(10 * time.Minute)
		assert.Equal(w, []string{"parameter old", "the skip of task b", "the time limit of task b"}, got(w.ops.Schedules.Get(w.ctx, "d")).must(w).PassedOver)

		w.publish(`{params: {region: {type: string, default: eu, enum: [eu]}}, tasks: {a: }}`)
		w.advance(10 * time.Minute)
		assert.Contains(w, w.newestRow().Reason, "must be set again: parameter region")

		w.publish(`{tasks: {a: {wait: {approval: Ready?}}, b: {depends_on: a}}}`)
		w.advance(10 * time.Minute)
		assert.Contains(w, w.newestRow().Reason, "it skips a task at or behind the approval a")

		w.schedule("d", ops.NewSchedule{Cron: "*/10 * * * *", Skip: []models.TaskID{"a"}})
		w.advance(10 * time.Minute)
		w.expectRuns("d", "05T10:40=success 05T10:50=failed 05T11:00=failed 05T11:10=success")
	})
}

func TestATickPlannedBeforeAChangeIsVoid(t *testing.T) {
	for name, change := range map[string]func(*world){
		"removed":  func(w *world) { got(w.ops.Schedules.Remove(w.ctx, "d")).must(w) },
		"replaced": func(w *world) { w.schedule("d", ops.NewSchedule{Cron: "@daily"}) },
		"locked":   func(w *world) { got(w.ops.Dags.Lock(w.ctx, "d", ops.NewLock{})).must(w) },
		"run":      func(w *world) { w.trigger("d", ops.Trigger{}) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, `{tasks: {a: {run: [until, go]}}}`, func(w *world) {
				w.schedule("d", ops.NewSchedule{Cron: "* * * * *", Options: models.RunOptions{Concurrency: models.SkipIfOpen}})
				w.settle()
				w.jump(time.Minute)
				decided := got(w.passes.decide(w.ctx)).must(w)
				require.Len(w, decided.plan.Dags[0].Runs, 1)
				change(w)
				require.NoError(w, w.passes.commit(w.ctx, decided))
				w.settle()
				assert.Empty(w, w.runs(ops.RunQuery{DagID: "d", Kind: models.ScheduledRun}))
			})
		})
	}
}

func TestAForecastFollowsSchedulesAndLocks(t *testing.T) {
	scenario(t, "{id: a, schedule: '@hourly', tasks: {a: }}\n---\n{id: b, schedule: '@hourly', tasks: {a: }}", func(w *world) {
		w.schedule("a", ops.NewSchedule{At: "2026-01-05 14:20"})
		got(w.ops.Dags.Lock(w.ctx, "b", ops.NewLock{})).must(w)
		forecast := got(w.ops.Forecasts.OfSchedule(w.ctx, ops.ForecastQuery{})).must(w)
		require.Len(w, forecast.Runs, 1)
		assert.Equal(w, models.RunID("scheduled__2026-01-05T14:20:00+00:00"), forecast.Runs[0].RunID)
		assert.Contains(w, forecast.Notes, "Some ticks of b get no run: the DAG was locked by ann.")
	})
}
