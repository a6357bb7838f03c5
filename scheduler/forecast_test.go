package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/forecast"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (w *world) forecast(hours int) ops.Forecast {
	w.Helper()
	return got(w.ops.Forecasts.OfSchedule(w.ctx, ops.ForecastQuery{Hours: hours})).must(w)
}

// live lets minutes pass one at a time, with a scheduler whose term does not run out.
func (w *world) live(minutes int) {
	w.Helper()
	for range minutes {
		w.settle()
		require.NoError(w, w.passes.term.Renew(w.ctx))
		w.jump(time.Minute)
	}
	w.settle()
}

func clock(t *time.Time) string {
	if t == nil {
		return "?"
	}
	return t.Format("15:04")
}

// timeline returns text such as "d 11:00-11:05" for each run.
func timeline(f ops.Forecast) (lines []string) {
	for _, run := range f.Runs {
		lines = append(lines, fmt.Sprintf("%s %s-%s", run.DagID, clock(run.Start), clock(run.End)))
	}
	return lines
}

func TestTheForecastIsWhatThenHappens(t *testing.T) {
	const dags = `schedule: "*/30 * * * *"
deadline: 10m
tasks:
  list: {run: 'emit {"items":["a","b","c"],"mode":"full"}'}
  each: {depends_on: list, for_each: "{{ tasks.list.outputs.items }}", pool: p, run: take 2m}
  pick: {depends_on: list, switch: [{if: 'tasks.list.outputs.mode == "quick"', then: quick}, {else: full}]}
  quick: {depends_on: pick, run: take 20m}
  full: {depends_on: [pick, each], run: take 1m, produces: loaded}
  extra: {depends_on: list, if: 'len(tasks.list.outputs.items) > 5', run: take 20m}
---
{id: rival, schedule: "*/30 * * * *", tasks: {job: {priority: 100, pool: p, depends_on_past: true, external: {submit: ok, poll: take 4m}}}}
---
id: waiter
schedule: "*/30 * * * *"
tasks:
  up: {wait: {dag: rival}}
  sense: {depends_on: up, wait: {command: take 3m}}
  name: {run: 'emit {"dag":"sub","size":"abc"}'}
  call: {depends_on: [sense, name], dag: {id: "{{ tasks.name.outputs.dag }}", params: {size: "{{ tasks.name.outputs.size }}"}}}
---
{id: sub, params: {size: {type: string, pattern: "^a"}}, tasks: {a: {for_each: "{{ split(params.size, '') }}", max_parallel: 1, run: take 1m}}}
---
{id: report, schedule: {assets: [loaded]}, tasks: {nap: {wait: {delay: 2m}}}}`
	scenario(t, dags, func(w *world) {
		require.NoError(w, w.store.Pools.Set(w.ctx, "p", 1))
		first := w.forecast(1)
		assert.Equal(w, models.RunSuccess, first.Runs[0].Result, first.Runs[0].Note)
		assert.True(w, first.Runs[0].Guessed)
		assert.Contains(w, strings.Join(first.Notes, " "), "are guesses")
		for _, run := range first.Runs {
			assert.NotEqual(w, models.RunFailed, run.Result, run.Note)
		}

		// The forecast is made while runs are under way.
		w.live(65)
		f := w.forecast(1)
		assert.Equal(w, "d 11:30-11:41", timeline(f)[0])
		assert.Empty(w, f.Notes)
		assert.Equal(w, 2, f.Misses)
		assert.Equal(w, forecast.Load{At: f.From, Running: 1, Waiting: 2, Dags: []models.DagID{"d"}}, f.Busiest[0])
		open := []ops.Run{w.run(on("d", "latest")).Run}
		require.Eventually(w, func() bool { return w.ops.Forecasts.ExpectedEnds(w.ctx, open) == nil && open[0].ExpectedEnd != nil }, time.Minute, 10*time.Millisecond)
		assert.Equal(w, "11:41", clock(open[0].ExpectedEnd))

		w.live(60)
		var happened []string
		for _, run := range w.runs(ops.RunQuery{}) {
			if run.EndedAt == nil || run.EndedAt.After(f.From) {
				happened = append(happened, fmt.Sprintf("%s %s-%s", run.DagID, clock(run.StartedAt), clock(run.EndedAt)))
			}
		}
		assert.Len(w, happened, 12)
		assert.ElementsMatch(w, happened, timeline(f))
		late := f.Runs[slices.Index(timeline(f), "d 12:00-12:11")]
		assert.True(w, late.MissesDeadline)
		assert.Equal(w, "task each[2] is held up for 8m: it waits for 1 slot of pool p, held by rival/job since 2026-01-05T12:00:00Z", late.Note)
	})
}

func TestTheForecastSharesSlotsAsTheSchedulerDoes(t *testing.T) {
	const dags = `{id: big, tasks: {each: {for_each: "{{ 1..24 }}", run: take 2m}}}
---
{id: small, schedule: "*/10 * * * *", end_date: 2026-01-05T10:50, tasks: {a: {run: take 1m}, b: {depends_on: a, run: take 1m}}}`
	scenario(t, dags, func(w *world) {
		w.start("big")
		w.live(15)
		w.start("big")
		w.live(1)
		f := w.forecast(1)
		assert.Equal(w, []string{"big 10:45-10:59", "small 10:50-10:53"}, timeline(f))

		w.live(15)
		for i, id := range []models.DagID{"big", "small"} {
			assert.Equal(w, clock(f.Runs[i].End), clock(w.run(on(id, "latest")).EndedAt), id)
		}
	})
}

func TestTheForecastRemembersAConditionThatCancelledItsTask(t *testing.T) {
	const flow = `nodes:
  - {name: a, type: command, config: {command: take 1m}}
  - {name: rare, type: command, dependsOn: [a], condition: '${a:size} == "large"', config: {command: take 20m}}
  - {name: z, type: noop, dependsOn: [a, rare], condition: one_success}`
	flowScenario(t, flow, func(w *world) {
		first := w.start(flowID)
		w.live(1)
		w.expect(first, "success: a=success rare=cancelled z=success")

		w.start(flowID)
		f := w.forecast(1)
		assert.Equal(w, []string{"p.f 10:31-10:32"}, timeline(f))
		assert.False(w, f.Runs[0].Guessed)
	})
}

// BenchmarkForecast plays a day of DAGs that have a chain of five tasks and one past run each.
func BenchmarkForecast(b *testing.B) {
	for _, size := range []struct {
		dags     int
		schedule string
	}{{100, "H * * * *"}, {5000, "H H * * *"}} {
		b.Run(fmt.Sprint(size.dags), func(b *testing.B) {
			w := newWorld(b, sqliteURL(b))
			w.startScheduler()
			w.addWorker("w1", 64)
			for first := 0; first < size.dags; first += 100 {
				var files []string
				for i := range 100 {
					files = append(files, fmt.Sprintf(`{id: d%d, schedule: %q, defaults: {timeout: 1h}, tasks: {a: {run: ok}, b: {depends_on: a, run: ok},
  c: {depends_on: b, run: ok}, d: {depends_on: c, run: ok}, e: {depends_on: d, run: ok}}}`, first+i, size.schedule))
				}
				w.publish(strings.Join(files, "\n---\n"))
			}
			for i := range size.dags {
				w.trigger(models.DagID(fmt.Sprint("d", i)), ops.Trigger{})
			}
			w.settle()
			var f ops.Forecast
			for b.Loop() {
				f = w.forecast(24)
			}
			b.ReportMetric(f.To.Sub(f.From).Hours(), "hours")
			b.ReportMetric(float64(len(f.Runs)+f.MoreRuns), "runs")
		})
	}
}
