package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func TestAWaitDoesNotPassOnWorkThatWasNotDone(t *testing.T) {
	const dags = `schedule: "0 */2 * * *"
tasks:
  skip: {wait: {dag: up, task: load}}
  report: {depends_on: skip, run: ok}
  pass: {wait: {dag: up, task: load, if_skipped: pass}}
  fail: {wait: {dag: up, task: load, if_skipped: fail, match: latest}, retries: 1}
  one_of_two: {wait: {dag: up, task: noon, match: interval}}
  no_items: {wait: {dag: up, task: no_items}}
  some_items: {wait: {dag: up, task: some_items}}
  allowed: {wait: {dag: up, task: allowed}}
  partly: {wait: {dag: up}}
  wholly: {wait: {dag: idle}}
  call: {dag: idle}
---
id: up
schedule: "@hourly"
tasks:
  load: {run: skip}
  noon: {if: 'strftime(logical_date, "%H") == "12"'}
  no_items: {for_each: "{{ [] }}", run: ok}
  some_items: {for_each: [ok, skip], run: ["{{ item }}"]}
  allowed: {run: fail, allow_failure: true}
---
{id: idle, schedule: "@hourly", tasks: {a: {run: skip}, b: {depends_on: a}}}`
	scenario(t, dags, func(w *world) {
		w.reach(5, 11, 0)
		w.reach(5, 12, 0)
		run := on("d", "latest")
		w.expect(run, "failed: skip=skipped report=skipped pass=success fail=failed one_of_two=skipped no_items=skipped "+
			"some_items=success allowed=failed partly=success wholly=skipped call=skipped")
		assert.Equal(w, "task load in run scheduled__2026-01-05T12:00:00+00:00 of DAG up was skipped", w.task(run, "skip").Reason)
	})
}

func TestARunBetweenTicksWaitsForTheTickOfItsInterval(t *testing.T) {
	const dags = `schedule: "0 6 * * *"
tasks: {up: {wait: {dag: up}}}
---
{id: up, schedule: "0 6 * * *", tasks: {a: }}
---
{id: by_start, schedule: "0 6 * * *", logical_date: interval_start, tasks: {call: {dag: plain}}}
---
{id: plain, tasks: {up: {wait: {dag: up}}}}
---
{id: spans, tasks: {up: {wait: {dag: up, match: interval}}}}
---
{id: source, tasks: {a: {produces: x}}}
---
{id: on_asset, schedule: {assets: x}, tasks: {up: {wait: {dag: up}}}}
---
{id: both, tasks: {first: {dag: second}, later: {wait: {delay: 1s}}, then: {depends_on: later, dag: source}}}
---
{id: second, tasks: {up: {wait: {dag: source}}}}`
	scenario(t, dags, func(w *world) {
		both := w.start("both")
		w.advance(time.Second)
		w.expect(both, "success: first=success later=success then=success")

		w.start("by_start")
		child := on("plain", string(w.run(on("plain", "latest")).RunID))
		awaited := map[ops.RunRef]string{
			w.start("d"): "05", w.start("plain"): "05", w.start("spans"): "05", on("on_asset", "latest"): "05",
			child: "04", w.trigger("plain", ops.Trigger{Date: "2026-01-03"}): "03",
		}
		w.settle()
		for run, day := range awaited {
			assert.Contains(w, w.task(run, "up").WaitingFor+w.task(run, "up").Reason, "DAG up has no run for 2026-01-"+day+"T06:00:00Z", run)
		}
		for _, day := range []string{"03", "04", "05"} {
			w.trigger("up", ops.Trigger{Date: "2026-01-" + day})
		}
		w.settle()
		got(w.ops.Runs.Retry(w.ctx, on("on_asset", "latest"), ops.Retry{})).must(w)
		w.settle()
		for run := range awaited {
			assert.Equal(w, models.RunSuccess, w.run(run).State, run)
		}
	})
}

func TestAWaitThatCanNeverEndSaysSoAtOnce(t *testing.T) {
	const dags = `schedule: "0 12 * * *"
tasks:
  no_tick: {wait: {dag: busy, offset: -1m}}
  optional: {wait: {dag: busy, offset: -1m}, on_timeout: skip}
  dropped: {wait: {dag: busy}}
  too_early: {wait: {dag: busy, offset: -1d}}
  no_task: {wait: {dag: busy, offset: -1h, task: gone}}
  no_dag: {wait: {dag: gone}}
  itself: {wait: {dag: d}}
  behind: {wait: {dag: d, task: last}}
  last: {depends_on: behind}
  to_come: {wait: {dag: busy, offset: 1h}}
---
{id: busy, schedule: "@hourly", max_active_runs: 1, overlap: skip, tasks: {a: {run: until go}}}
---
{id: manual, tasks: {up: {wait: {dag: unscheduled}}}}
---
{id: unscheduled, tasks: {a: }}`
	scenario(t, dags, func(w *world) {
		w.reach(5, 11, 0)
		w.reach(5, 12, 0)
		run := on("d", "latest")
		w.expect(run, "running: no_tick=failed optional=skipped dropped=failed too_early=failed no_task=failed no_dag=failed "+
			"itself=failed behind=failed last=upstream_failed to_come=waiting")
		assert.Equal(w, "DAG busy has no run for 2026-01-05T12:00:00Z, and its schedule is past that tick: backfill it", w.task(run, "dropped").Reason)

		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		w.settle()
		assert.Equal(w, models.TaskWaiting, w.task(run, "dropped").State, "whoever retries it may backfill next")
		assert.Contains(w, w.run(w.start("manual")).Reason, "no schedule that would give it one: use match: latest")
	})
}

func TestAWaitForTheLatestRunLetsItsTargetCatchUp(t *testing.T) {
	const dags = `tasks: {latest: {wait: {dag: up, task: a, match: latest}}}
---
{id: up, schedule: "@daily", start_date: 2026-01-04, catchup: true, max_active_runs: 1, tasks: {a: , b: {run: until go}}}`
	scenario(t, dags, func(w *world) {
		w.settle()
		run := w.start("d")
		w.expect(run, "running: latest=waiting")
		w.set("go")
		w.expect(run, "success: latest=success")
	})
}

func TestDaysInWaitsAreCalendarDays(t *testing.T) {
	const dags = `schedule: "0 6 * * *"
timezone: Europe/Berlin
paused: true
tasks:
  day: {wait: {dag: up, offset: -1d}}
  hours: {wait: {dag: up, offset: -24h}}
  delay: {wait: {delay: 90d}}
---
{id: up, schedule: "@hourly", paused: true, tasks: {a: }}`
	scenario(t, dags, func(w *world) {
		run := w.trigger("d", ops.Trigger{Date: "2025-03-30"})
		w.settle()
		assert.Contains(w, w.task(run, "day").WaitingFor, "no run for 2025-03-29T05:00:00Z")
		assert.Contains(w, w.task(run, "hours").WaitingFor, "no run for 2025-03-29T04:00:00Z")
		w.jump(89 * 24 * time.Hour)
		w.settle()
		assert.Equal(w, "it waits until 2026-04-05T09:30:00Z", w.task(run, "delay").WaitingFor)
	})
}
