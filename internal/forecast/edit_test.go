package forecast_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/forecast"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/models"
)

// withEdit returns the forecast of the next hour with edited files, which ops compiles.
func withEdit(e *env, project models.ProjectName, files ...string) (forecast.Forecast, error) {
	return e.Forecasts.OfUpload(e.Ctx, ops.ForecastQuery{Project: project, Hours: 1}, opstest.Zip(files...))
}

func countRuns(f forecast.Forecast) map[models.DagID]int {
	counts := map[models.DagID]int{}
	for _, run := range f.Runs {
		counts[run.DagID]++
	}
	return counts
}

func TestAForecastOfEditedFilesStoresNothing(t *testing.T) {
	opstest.Each(t, func(e *env) {
		const hourly = `{schedule: "@hourly", tasks: {a: {run: x}}}`
		e.Deploy("sales", "daily.yaml", `{schedule: "@daily", tasks: {a: {run: x}, b: }}`, "old.yaml", hourly, "same.yaml", "tasks: {a: }")
		e.Advance(time.Hour)
		e.Settle()
		before := must(e.Dags.List(e.Ctx, ops.DagQuery{}))(e)

		f := must(withEdit(e, "sales",
			"daily.yaml", `{schedule: "@hourly", timezone: Asia/Tokyo, timeout: 1h, tasks: {a: {run: y}, c: }}`,
			"new.yaml", `{schedule: "@daily", catchup: true, start_date: 2026-01-01, max_active_runs: 2, tasks: {a: {run: x}}}`,
			"same.yaml", "# A comment.\ntasks: {a: }"))(e)
		assert.Equal(e, []forecast.DagChange{
			{
				DagID: "sales.daily", Change: forecast.Changed,
				Detail: "schedule from @daily to @hourly; tasks added: c; tasks changed: a; tasks removed: b; settings changed: timeout, timezone",
			},
			{DagID: "sales.new", Change: forecast.Added, Detail: "1 task, schedule @daily; it starts 2 runs at once; it catches up on 3 more past ticks within the forecast"},
			{DagID: "sales.old", Change: forecast.Removed, Detail: "it is no longer scheduled, and keeps its history"},
		}, f.Changes)
		assert.Equal(e, map[models.DagID]int{"sales.daily": 1, "sales.new": 5, "sales.old": 1}, countRuns(f), "only the open run of sales.old")

		f = must(withEdit(e, models.AllProjects, "_pools.yaml", "p: 2", "hr/a.yaml", `{schedule: "@hourly", tasks: {a: {pool: p, run: x}}}`))(e)
		assert.Equal(e, map[models.DagID]int{"hr.a": 1, "sales.old": 2}, countRuns(f))
		assert.Len(e, f.Changes, 1)
		assert.Contains(e, f.Notes, "Pool p is added, with 2 slots.")

		for file, content := range map[string]string{"hr/a.yaml": "tasks: {a: {pool: p, run: x}}", "sales/old.yaml": hourly} {
			_, err := withEdit(e, models.AllProjects, file, content)
			var refused *ops.Error
			require.ErrorAs(e, err, &refused)
			require.Len(e, refused.Problems, 1)
			assert.Equal(e, file, refused.Problems[0].File)
		}
		assert.Equal(e, before, must(e.Dags.List(e.Ctx, ops.DagQuery{}))(e))
		assert.Empty(e, must(e.Store.Pools.List(e.Ctx))(e))
	})
}

func TestAForecastOfEditedFilesNamesChangedScripts(t *testing.T) {
	t.Parallel()
	const daily = "tasks: {a: {run: ./load.sh}}"
	e := opstest.New(t)
	e.Deploy("sales", "daily.yaml", daily, "load.sh", "old", "same.sql", "x", "gone.sql", "x", ".env", "x")
	changes := func(files ...string) []forecast.DagChange {
		return must(withEdit(e, "sales", append(files, "daily.yaml", daily, "same.sql", "x")...))(e).Changes
	}
	assert.Empty(t, changes("load.sh", "old", "gone.sql", "x"))
	assert.Equal(t, []forecast.DagChange{{DagID: "sales.daily", Change: forecast.Changed, Detail: "files changed: gone.sql, load.sh, new.sql"}},
		changes("load.sh", "new", "new.sql", "x"))
}

func TestAForecastOfEditedPools(t *testing.T) {
	t.Parallel()
	e := opstest.New(t)
	for _, name := range []models.PoolName{"gone", "same", "wider"} {
		must(e.Pools.Set(e.Ctx, name, ops.PoolSize{Slots: 1}))(e)
	}
	edit := &forecast.Edit{Pools: []models.Pool{{Name: "same", Slots: 1}, {Name: "wider", Slots: models.UnlimitedSlots}}}
	notes := must(forecaster(e).Forecast(e.Ctx, forecast.Request{Horizon: time.Hour, Edit: edit}))(e).Notes
	assert.Equal(t, []string{"Pool wider goes from 1 slot to no limit.", "Pool gone is removed."}, notes[2:])
}
