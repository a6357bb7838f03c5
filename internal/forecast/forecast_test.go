package forecast_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/forecast"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

type env = opstest.Env

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		require.NoError(tb, err)
		return value
	}
}

// forecaster returns one for a reader of the given projects, or of all if none is given.
func forecaster(e *env, projects ...models.ProjectName) forecast.Forecaster {
	return forecast.Forecaster{Store: e.Store, Languages: template.Languages(), Visible: func(project models.ProjectName) bool {
		return len(projects) == 0 || slices.Contains(projects, project)
	}}
}

func nextHour(e *env, projects ...models.ProjectName) forecast.Forecast {
	e.Helper()
	return must(forecaster(e, projects...).Forecast(e.Ctx, forecast.Request{Horizon: time.Hour}))(e)
}

// timeline returns text such as "p.d 11:00-11:05" for each run. A result other than success is added.
func timeline(f forecast.Forecast) (lines []string) {
	clock := func(t *time.Time) string {
		if t == nil {
			return "?"
		}
		return t.UTC().Format("15:04")
	}
	for _, run := range f.Runs {
		line := fmt.Sprintf("%s %s-%s %s", run.DagID, clock(run.Start), clock(run.End), run.Result)
		lines = append(lines, strings.TrimSpace(strings.TrimSuffix(line, "success")))
	}
	return lines
}

// work has the worker run a queued task, which takes a while and succeeds.
func work(e *env, task models.TaskID, took time.Duration, outputs models.JSON) {
	result := e.Claim(task)
	e.Advance(took)
	result.Outputs = outputs
	e.End(result)
}

func TestAForecastWithoutHistory(t *testing.T) {
	t.Parallel()
	// Each DAG d fires at 11:00. Every process is guessed to take a minute, and the worker has two slots.
	for name, c := range map[string]struct{ tasks, other, want, note string }{
		"a chain":                {tasks: "a: {run: x}, b: {depends_on: a, run: x}", want: "p.d 11:00-11:02"},
		"more tasks than slots":  {tasks: "a: {for_each: [1, 2, 3], run: x}", want: "p.d 11:00-11:02", note: "task a[2] is held up for 1m"},
		"a sensor, then a job":   {tasks: "a: {wait: {command: x}}, b: {depends_on: a, external: {submit: x, poll: x}}", want: "p.d 11:00-11:02"},
		"an approval to come":    {tasks: "a: {wait: {approval: true}}", want: "p.d 11:00-11:01"},
		"a queue with no worker": {tasks: "a: {queue: gpu, run: x}", want: "p.d 11:00-?", note: "at the end of the forecast, task a: no live worker serves queue gpu"},
		"a failure":              {tasks: "a: {end: failed, message: no luck}", want: "p.d 11:00-11:00 failed", note: "it fails: no luck"},
		"unknown items":          {tasks: `a: {run: x}, b: {depends_on: a, for_each: "{{ tasks.a.outputs.x }}", run: x}`, want: "p.d 11:00-11:02"},
		"an unknown delay":       {tasks: `a: {run: x}, b: {depends_on: a, wait: {delay: "{{ tasks.a.outputs.x }}"}}`, want: "p.d 11:00-11:02"},
		"an unknown time":        {tasks: `a: {run: x}, b: {depends_on: a, wait: {until: "{{ tasks.a.outputs.x }}"}}`, want: "p.d 11:00-11:02"},
		"an unknown sub-DAG":     {tasks: `a: {run: x}, b: {depends_on: a, dag: {id: "{{ tasks.a.outputs.x }}", params: {n: 1}}}`, want: "p.d 11:00-11:02"},
		"an unknown case":        {tasks: `a: {run: x}, s: {depends_on: a, switch: [{if: tasks.a.outputs.x == 1, then: b}, {else: c}]}, b: {depends_on: s, run: x}, c: {depends_on: s}`, want: "p.d 11:00-11:02"},
		"an asset":               {tasks: "a: {run: x, produces: made}", other: "schedule: {assets: [made]}, tasks: {a: {run: x}}", want: "p.d 11:00-11:01, p.other 11:01-11:02"},
		"a wait for another DAG": {tasks: "a: {wait: {dag: p.other}}", other: `schedule: "0 11 * * *", tasks: {a: {wait: {delay: 5m}}}`, want: "p.d 11:00-11:05, p.other 11:00-11:05"},
		"a made-up parameter": {
			tasks: `a: {run: x}, b: {depends_on: a, dag: {id: p.other, params: {size: "{{ tasks.a.outputs.x }}"}}}`,
			other: `params: {size: {type: string, pattern: "^a"}}, tasks: {a: {run: x}}`, want: "p.d 11:00-11:02, p.other 11:01-11:02",
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := opstest.New(t)
			e.AddWorker(2)
			e.Deploy("p", "d.yaml", `{schedule: "0 11 * * *", tasks: {`+c.tasks+`}}`, "other.yaml", "{"+cmp.Or(c.other, "tasks: {a: }")+"}")
			f := nextHour(e)
			assert.Equal(t, c.want, strings.Join(timeline(f), ", "))
			assert.Contains(t, f.Runs[0].Note, c.note)
			assert.Equal(t, "No scheduler is running. The forecast assumes that one starts now.", f.Notes[0])
		})
	}
}

func TestDurationsItemsAndBranchesComeFromHistory(t *testing.T) {
	opstest.Each(t, func(e *env) {
		must(e.Pools.Set(e.Ctx, "one", ops.PoolSize{Slots: 1}))(e)
		e.AddWorker(4)
		e.Deploy("p", "d.yaml", `schedule: "0 11 * * *"
deadline: 5m
tasks:
  list: {run: x}
  each: {depends_on: list, for_each: "{{ tasks.list.outputs.items }}", pool: one, run: x}
  pick: {depends_on: list, switch: [{if: 'tasks.list.outputs.mode == "quick"', then: quick}, {else: full}]}
  quick: {depends_on: pick, wait: {delay: 20m}}
  full: {depends_on: [pick, each], run: x}
  extra: {depends_on: list, if: 'len(tasks.list.outputs.items) > 5', wait: {delay: 20m}}`)
		e.Settle()
		first := nextHour(e)
		assert.True(e, first.Runs[0].Guessed)
		assert.Contains(e, first.Notes[0], "Some durations in p.d are guesses")

		e.Start("p.d", "r")
		work(e, "list", 2*time.Minute, `{"items":["a","b","c"],"mode":"full"}`)
		for _, took := range []time.Duration{time.Minute, 2 * time.Minute, 9 * time.Minute} {
			work(e, "each", took, "")
		}
		work(e, "full", 3*time.Minute, "")

		// The list takes 2 minutes, each of three items the median of 2, and the last task 3.
		f := nextHour(e)
		require.Equal(e, []string{"p.d 11:00-11:11"}, timeline(f))
		assert.Equal(e, []any{false, true, 1, []string{}}, []any{f.Runs[0].Guessed, f.Runs[0].MissesDeadline, f.Misses, f.Notes})
		assert.Regexp(e, `^task each\[2\] is held up for 4m: it waits for 1 slot of pool one`, f.Runs[0].Note)
		assert.Equal(e, forecast.Load{At: opstest.Epoch.Add(32 * time.Minute), Running: 1, Waiting: 2, Dags: []models.DagID{"p.d"}}, f.Busiest[0])
	})
}

func TestAttemptsThatAreRunningGoByTheirHistory(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		timeout string
		elapsed time.Duration
		cancel  bool
		want    string
		guessed bool
	}{
		"under way":     {"1h", 4 * time.Minute, false, "p.d 10:40-10:50", false},
		"overdue":       {"1h", 30 * time.Minute, false, "p.d 10:40-11:13", true},
		"to time out":   {"6m", 4 * time.Minute, false, "p.d 10:40-10:46 failed", false},
		"being stopped": {"1h", 4 * time.Minute, true, "p.d 10:40-10:44 cancelled", false},
	} {
		t.Run(name, func(t *testing.T) {
			e := opstest.New(t)
			e.AddWorker(1)
			e.Deploy("p", "d.yaml", "tasks: {a: {run: x}}")
			e.Start("p.d", "past")
			work(e, "a", 10*time.Minute, "")
			e.Deploy("p", "d.yaml", "tasks: {a: {run: x, timeout: "+c.timeout+"}}")
			run := e.Start("p.d", "open")
			e.Claim("a")
			if e.Advance(c.elapsed); c.cancel {
				must(e.Runs.Cancel(e.Ctx, run))(e)
			}
			f := nextHour(e)
			require.Equal(t, []string{c.want}, timeline(f))
			assert.Equal(t, []bool{true, c.guessed}, []bool{f.Runs[0].Open, f.Runs[0].Guessed})
		})
	}
}

func TestAForecastSaysWhatWillNotRun(t *testing.T) {
	opstest.Each(t, func(e *env) {
		e.Deploy("p", "ask.yaml", "tasks: {ask: {wait: {approval: Ready?}}}",
			"gpu.yaml", `{schedule: "0 11 * * *", deadline: 5m, tasks: {a: {queue: gpu, run: x}}}`,
			"off.yaml", `{schedule: "@hourly", paused: true, max_active_runs: 1, tasks: {a: {wait: {delay: 10m}}}}`,
			"skips.yaml", `{schedule: "0,10 11 * * *", deadline: 15m, overlap: skip, max_active_runs: 1, tasks: {a: {wait: {delay: 12m}}}}`)
		e.Start("p.ask", "r")
		must(e.Backfills.Create(e.Ctx, "p.off", ops.NewBackfill{DateRange: ops.DateRange{From: "2026-01-01T00:00", To: "2026-01-01T01:00"}}))(e)
		e.Advance(time.Second)
		f := nextHour(e)
		assert.Contains(e, timeline(f), "p.gpu 11:00-11:01")
		assert.Contains(e, f.Notes[0], "No worker is live")

		e.AddWorker(4)
		f = nextHour(e)
		require.Equal(e, []string{"p.ask 10:30-?", "p.off 10:30-10:40", "p.off 10:40-10:50", "p.gpu 11:00-?", "p.skips 11:00-11:12", "p.skips ?-?"}, timeline(f))
		assert.Equal(e, "at the end of the forecast, task ask: it waits for an approval: Ready?", f.Runs[0].Note)
		assert.Equal(e, 2, f.Misses)
		assert.Equal(e, []string{"Paused, and taken to stay so: p.off.", "Some ticks of p.skips get no run: max_active_runs were open, and overlap is skip."}, f.Notes)
	})
}

func TestAForecastNamesNothingOfAnotherProject(t *testing.T) {
	t.Parallel()
	e := opstest.New(t)
	must(e.Pools.Set(e.Ctx, "one", ops.PoolSize{Slots: 1}))(e)
	e.AddWorker(4)
	e.Deploy("hr", "layoffs.yaml", "tasks: {layoffs: {pool: one, run: x}}", "layoffs2.yaml", "tasks: {a: {end: failed}}")
	e.Deploy("sales", "load.yaml", "tasks: {load: {pool: one, run: x}}", "waits.yaml", "tasks: {nap: {wait: {delay: 1m}}, w: {depends_on: nap, wait: {dag: hr.layoffs2, fail_fast: true}}}")
	for _, id := range []models.DagID{"hr.layoffs", "hr.layoffs2", "sales.load", "sales.waits"} {
		e.Start(id, "r")
	}
	assert.Len(t, nextHour(e).Runs, 3)
	f := nextHour(e, "sales")
	require.Equal(t, []string{"sales.load 10:30-10:32", "sales.waits 10:30-10:31 failed"}, timeline(f))
	assert.NotContains(t, fmt.Sprint(f), "layoffs")
	assert.Contains(t, f.Runs[0].Note, "another project")
	assert.Contains(t, f.Runs[1].Note, "another project")
	assert.True(t, f.Busiest[0].AnotherProject)

	for _, request := range []forecast.Request{{Horizon: time.Hour, Project: "hr"}, {Horizon: time.Hour, DagID: "hr.layoffs"}} {
		assert.Equal(t, []string{"hr.layoffs 10:30-10:31"}, timeline(must(forecaster(e).Forecast(e.Ctx, request))(e)))
	}
}

func TestAForecastIsBounded(t *testing.T) {
	t.Parallel()
	e := opstest.New(t)
	e.Deploy("p", "d.yaml", "{schedule: 1s, tasks: {a: }}")
	week := forecast.Request{Horizon: 7 * 24 * time.Hour}
	f := must(forecaster(e).Forecast(e.Ctx, week))(e)
	assert.Less(t, f.To.Sub(f.From), 48*time.Hour)
	assert.Contains(t, f.Notes[0], "too much to play through")
	assert.Len(t, f.Runs, 1000)
	assert.Positive(t, f.MoreRuns)

	ctx, cancel := context.WithCancel(e.Ctx)
	cancel()
	_, err := forecaster(e).Forecast(ctx, week)
	assert.ErrorIs(t, err, context.Canceled)
}
