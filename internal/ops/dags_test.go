package ops_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

func TestRolesAndAuditOfDags(t *testing.T) {
	e := withSales(t)
	const id = "sales.daily"
	version := must(e.Dags.Get(e.Ctx, id))(e).Version
	checkOperations(e,
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Dags.Get(ctx, id))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Dags.Definition(ctx, id))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Dags.Definitions(ctx, "sales"))
		}},
		operation{"sales", needs(execute), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Dags.DefinitionIn(ctx, "sales", id, execute))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Dags.Source(ctx, id, version))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Dags.History(ctx, id, ops.Paging{}))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Dags.List(ctx, ops.DagQuery{OfProject: ops.OfProject{Project: "sales"}}))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Explanations.Why(ctx, ops.WhyQuery{DagID: id}))
		}},
		operation{"sales", needs(read, schedule), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Explanations.UnpausePreview(ctx, id))
		}},
		operation{"sales", needs(schedule), "dag.pause sales.daily", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Dags.SetPaused(ctx, id, true))
		}},
		operation{"sales", needs(schedule), "dag.unpause sales.daily", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Dags.SetPaused(ctx, id, false))
		}},
		operation{"sales", needs(admin), "dag.lock sales.daily moving", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Dags.Lock(ctx, id, ops.NewLock{Reason: " moving "}))
		}},
		operation{"sales", needs(admin), "dag.unlock sales.daily", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Dags.Unlock(ctx, id))
		}},
		operation{"sales", needs(admin), "dag.delete sales.daily", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Dags.Delete(ctx, id))
		}},
	)
}

func TestRefusalsOfDags(t *testing.T) {
	e := withSales(t)
	e.Start("sales.daily", "open")
	must(e.Dags.Lock(e.Ctx, "sales.daily", ops.NewLock{Reason: "moving"}))(e)
	locked := errOf(e.Runs.Trigger(e.Ctx, "sales.daily", ops.Trigger{}))
	assert.ErrorIs(t, locked, ops.ErrLocked)
	checkRefusals(e,
		refusal{locked, ops.Conflict, "locked by root (moving)"},
		refusal{errOf(e.Schedules.Set(e.Ctx, "sales.daily", ops.NewSchedule{Cron: "@hourly"})), ops.Conflict, "locked by root"},
		refusal{errOf(e.Backfills.Create(e.Ctx, "sales.daily", ops.NewBackfill{DateRange: newYear})), ops.Conflict, "locked by root"},
		refusal{errOf(e.Dags.Lock(e.Ctx, "sales.daily", ops.NewLock{Reason: strings.Repeat("é", 2049)})), ops.Invalid, "use at most 2048"},
		refusal{errOf(e.Dags.Delete(e.Ctx, "sales.daily")), ops.Conflict, "has open runs"},
		refusal{errOf(e.Dags.Get(e.Ctx, "sales.dail")), ops.NotFound, `did you mean "sales.daily"`},
		refusal{errOf(e.Dags.Get(as(e, "new", read), "sales.dail")), ops.NotFound, "that you may read"},
		refusal{errOf(e.Dags.DefinitionIn(e.Ctx, "hr", "sales.daily", read)), ops.NotFound, "project hr has no DAG"},
		refusal{errOf(e.Dags.Source(e.Ctx, "sales.daily", "0")), ops.NotFound, "has no version"},
	)
}

// walk returns the keys of all items of a list, reading two to a page.
func walk[Item any, Key ~string](e *env, key func(Item) Key, list func(ops.Paging) (ops.Page[Item], error)) (keys []string) {
	for paging := (ops.Paging{Limit: 2}); ; {
		page := must(list(paging))(e)
		require.LessOrEqual(e, len(page.Items), 2)
		keys = append(keys, each(page.Items, func(item Item) string { return string(key(item)) })...)
		if paging.Cursor = page.Next; page.Next == "" {
			return keys
		}
	}
}

func TestFiltersAndPagesOfDags(t *testing.T) {
	opstest.Each(t, func(e *env) {
		const plain, tagged = "tasks: {a: }", "{tags: nightly, owner: Zoë, tasks: {a: }}"
		e.Deploy("p", "a.yaml", tagged, "b.yaml", plain, "C.yaml", plain, "d.yaml", plain, "é.yaml", tagged, "f.yaml", tagged)
		e.Deploy("q", "a.yaml", tagged)
		must(e.Dags.SetPaused(e.Ctx, "p.b", true))(e)
		must(e.Dags.Lock(e.Ctx, "p.d", ops.NewLock{}))(e)
		for _, c := range []struct {
			reads models.ProjectName
			query ops.DagQuery
			want  string
		}{
			{all, ops.DagQuery{}, "p.C p.a p.b p.d p.f p.é q.a"},
			{"q", ops.DagQuery{}, "q.a"},
			{all, ops.DagQuery{Tag: "nightly", OfProject: ops.OfProject{Project: "p"}}, "p.a p.f p.é"},
			{all, ops.DagQuery{Search: "ZOË"}, "p.a p.f p.é q.a"},
			{all, ops.DagQuery{Status: ops.DagPaused}, "p.b"},
			{all, ops.DagQuery{Status: ops.DagLocked}, "p.d"},
		} {
			assert.Equal(e, strings.Fields(c.want), walk(e, func(d ops.Dag) models.DagID { return d.ID }, func(paging ops.Paging) (ops.Page[ops.Dag], error) {
				c.query.Paging = paging
				return e.Dags.List(as(e, c.reads, read), c.query)
			}))
		}
	})
}

func TestErrorsOfFilesStayInTheirProject(t *testing.T) {
	e := withSales(t)
	require.NoError(t, storetest.Lead(t, e.Store).ReplaceDagErrors(e.Ctx, map[string][]models.DagError{
		"sales/daily.yaml": {{Line: 3, Message: `there is no DAG "hr.b": did you mean "hr.a"?`, Brief: `there is no DAG "hr.b"`, About: "hr.a"}},
		"sales/new.yaml":   {{Line: 1, Message: "bad key"}},
	}))
	messages := func(ctx context.Context) []string {
		return each(must(e.Dags.Errors(ctx, ops.ProjectQuery{}))(e).Items, func(p dag.Problem) string { return p.Message })
	}
	assert.Equal(t, []string{`there is no DAG "hr.b": did you mean "hr.a"?`, "bad key"}, messages(e.Ctx))
	assert.Equal(t, []string{`there is no DAG "hr.b"`, "bad key"}, messages(as(e, "sales", read)))
	assert.Empty(t, messages(as(e, "hr", read)))
	assert.Len(t, must(e.Dags.Get(e.Ctx, "sales.daily"))(e).Errors, 1)
	assert.Contains(t, must(e.Explanations.Why(e.Ctx, ops.WhyQuery{DagID: "sales.new"}))(e).Summary, "sales/new.yaml has an error at line 1: bad key")
	checkRefusals(e,
		refusal{errOf(e.Dags.Get(e.Ctx, "sales.new")), ops.NotFound, "sales/new.yaml had errors"},
		refusal{errOf(e.Explanations.Why(e.Ctx, ops.WhyQuery{DagID: "sales.old"})), ops.NotFound, "some files have errors"},
	)
	assert.NotContains(t, errOf(e.Explanations.Why(as(e, "hr", read), ops.WhyQuery{DagID: "sales.new"})).Error(), "errors")
}

func TestDependenciesLeaveOutHiddenDags(t *testing.T) {
	e := withSales(t)
	e.Deploy("maker", "a.yaml", "tasks: {a: {produces: orders}}")
	e.Deploy("sales", "daily.yaml", dailyFile, "b.yaml", "{schedule: {assets: [orders]}, tasks: {w: {wait: {dag: hr.a, match: latest}}, c: {dag: sales.daily, produces: totals}}}")
	visible := []ops.Dependency{
		{DagID: "sales.b", Relation: ops.OnAsset, Asset: "orders", Awaited: true},
		{DagID: "sales.b", Relation: ops.ProducesAsset, Asset: "totals"},
		{DagID: "sales.b", Relation: ops.RunsDag, Other: "sales.daily"},
	}
	assert.ElementsMatch(t, visible, must(e.Dags.Dependencies(as(e, "sales", read)))(e))
	assert.Contains(t, must(e.Dags.Dependencies(e.Ctx))(e), ops.Dependency{DagID: "sales.b", Relation: ops.WaitsForDag, Other: "hr.a"})
	assert.Empty(t, must(e.Dags.Dependencies(as(e, "hr", read)))(e))
}

func TestHistoryAndVersionsOutlastAnEdit(t *testing.T) {
	e := withSales(t)
	const before, after = "tasks: {old: , kept: }", "tasks: {kept: , new: {end: failed}}"
	for i, file := range []string{before, after} {
		e.Advance(time.Minute)
		e.Deploy("p", "d.yaml", file)
		e.Start("p.d", models.RunID(fmt.Sprint("r", i)))
	}
	history := must(e.Dags.History(e.Ctx, "p.d", ops.Paging{}))(e)
	assert.Equal(t, []string{"kept [success success]", "new [ failed]", "old [success ]"}, each(history.Tasks, func(task ops.TaskHistory) string {
		return fmt.Sprint(task.ID, " ", each(task.Outcomes, func(o ops.Outcome) models.TaskState { return o.State }))
	}))

	e.Deploy("p", "d.yaml", before)
	assert.Equal(t, []string{before, after}, each(must(e.Dags.Versions(e.Ctx, "p.d"))(e), func(v ops.DagVersion) string {
		return must(e.Dags.Source(e.Ctx, "p.d", v.Hash))(e)
	}), "the current version comes first, though it is the older one")
}
