package server

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/forecast"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

func TestExplanationsNameNothingOfAnotherProject(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	must(r.ops.Pools.Set(r.ctx, "p", ops.PoolSize{Slots: 1}))(r)
	require.NoError(t, r.store.Workers.Register(r.ctx, &models.Worker{Name: "w", Session: "s", Slots: 4, Lease: time.Hour, Queues: []models.QueueName{"default"}}, ""))
	r.deploy("hr", "layoffs.yaml", "tasks: {layoffs: {pool: p, run: x}}", "layoffs2.yaml", "tasks: {a: {end: failed}}")
	r.deploy("sales", "daily.yaml", `tasks:
  load: {pool: p, run: x}
  slow: {wait: {dag: hr.layoffs}}
  fast: {wait: {dag: hr.layoffs2, fail_fast: true}}`)
	for _, id := range []models.DagID{"hr.layoffs", "hr.layoffs2", "sales.daily"} {
		must(r.ops.Runs.Trigger(r.ctx, id, ops.Trigger{RunID: "open"}))(r)
		r.pass()
	}
	r.passUntilAnswered()

	reader, admin := r.user("rita", "sales", models.RoleRead), r.user("adam", "", models.RoleRead)
	for _, path := range []string{
		salesDag + "/why", salesDag + "/why?run_id=open", salesDag + "/why?run_id=open&task_id=fast", salesRun + "/tasks/load", salesRun + "/tasks/slow", "forecast?hours=1",
	} {
		assert.Contains(t, r.call(admin, "GET "+path, "").body, "layoffs", path)
		body := r.call(reader, "GET "+path, "").body
		assert.NotContains(t, body, "layoffs", path)
		assert.Contains(t, body, "another project", path)
	}
}

func TestAForecastOfEditedFilesStoresNothing(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		const hourly = `{schedule: "@hourly", tasks: {a: {run: x}}}`
		r.deploy("sales", "daily.yaml", `{schedule: "@daily", tasks: {a: {run: x}, b: }}`, "old.yaml", hourly, "same.yaml", "tasks: {a: }")
		r.wait(90 * time.Minute)
		r.pass()
		writer := r.user("will", "", models.RoleWrite, models.RoleRead)
		before := get[ops.Page[ops.Dag]](r, writer, "GET dags", "")

		f := get[ops.Forecast](r, writer, "POST forecast?project=sales&hours=1", zipOf(
			"daily.yaml", `{schedule: "@hourly", timezone: Asia/Tokyo, timeout: 1h, tasks: {a: {run: y}, c: }}`,
			"new.yaml", `{schedule: "@daily", catchup: true, start_date: 2026-01-01, max_active_runs: 2, tasks: {a: {run: x}}}`,
			"same.yaml", "# A comment.\ntasks: {a: }"))
		assert.Equal(r, []forecast.DagChange{
			{
				DagID: "sales.daily", Change: forecast.Changed,
				Detail: "schedule from @daily to @hourly; tasks added: c; tasks changed: a; tasks removed: b; settings changed: timeout, timezone",
			},
			{DagID: "sales.new", Change: forecast.Added, Detail: "1 task, schedule @daily; it starts 2 runs at once; it catches up on 3 more past ticks within the forecast"},
			{DagID: "sales.old", Change: forecast.Removed, Detail: "it is no longer scheduled, and keeps its history"},
		}, f.Changes)
		assert.Equal(r, map[models.DagID]int{"sales.daily": 1, "sales.new": 5, "sales.old": 1}, countRuns(f), "only the open run of sales.old")

		f = get[ops.Forecast](r, writer, "POST forecast?hours=1", zipOf("_pools.yaml", "p: 2", "hr/a.yaml", `{schedule: "@hourly", tasks: {a: {pool: p, run: x}}}`))
		assert.Equal(r, map[models.DagID]int{"hr.a": 1, "sales.old": 2}, countRuns(f))
		assert.Len(r, f.Changes, 1)
		assert.Contains(r, f.Notes, "Pool p is added, with 2 slots.")

		for files, want := range map[string]string{zipOf("hr/a.yaml", "tasks: {a: {pool: p, run: x}}"): "hr/a.yaml", zipOf("sales/old.yaml", hourly): "sales/old.yaml"} {
			problem := r.refused(http.StatusUnprocessableEntity, writer, "POST forecast", files)
			require.Len(r, problem.Errors, 1)
			assert.Equal(r, want, problem.Errors[0].File)
		}
		assert.Equal(r, before, get[ops.Page[ops.Dag]](r, writer, "GET dags", ""))
		assert.Empty(r, must(r.store.Pools.List(r.ctx))(r))
	})
}

func countRuns(f ops.Forecast) map[models.DagID]int {
	counts := map[models.DagID]int{}
	for _, run := range f.Runs {
		counts[run.DagID]++
	}
	return counts
}

// passUntilAnswered makes passes with one planner, so that it hears the answers to its questions.
func (r *rig) passUntilAnswered() {
	term := storetest.Lead(r, r.store)
	planner := plan.New(must(r.store.Planner.Snapshot(r.ctx))(r), template.Languages(), r.store.Now())
	for asked := true; asked; {
		next := planner.Next(r.store.Now())
		planner.Apply(must(term.Commit(r.ctx, next, must(r.store.Planner.Changes(r.ctx))(r)))(r))
		asked = len(next.Questions) > 0
	}
}

func TestAForecastOfEditedFilesNamesChangedScripts(t *testing.T) {
	t.Parallel()
	const daily = "tasks: {a: {run: ./load.sh}}"
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("sales", "daily.yaml", daily, "load.sh", "old", "same.sql", "x", "gone.sql", "x", ".env", "x")
	writer := r.user("will", "sales", models.RoleWrite, models.RoleRead)
	changes := func(files ...string) []forecast.DagChange {
		return get[ops.Forecast](r, writer, "POST forecast?project=sales", zipOf(append(files, "daily.yaml", daily, "same.sql", "x")...)).Changes
	}
	assert.Empty(t, changes("load.sh", "old", "gone.sql", "x"))
	assert.Equal(t, []forecast.DagChange{{DagID: "sales.daily", Change: forecast.Changed, Detail: "files changed: gone.sql, load.sh, new.sql"}}, changes("load.sh", "new", "new.sql", "x"))
}
