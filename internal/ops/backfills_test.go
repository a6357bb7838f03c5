package ops_test

import (
	"cmp"
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

var newYear = ops.DateRange{From: "2026-01-01", To: "2026-01-03"}

// advanceBackfill starts the runs that the newest backfill has room for, as the scheduler would.
func advanceBackfill(e *env) {
	backfill := must(e.Store.Backfills.List(e.Ctx, models.Backfill{}, store.Window{Limit: 1}))(e)[0]
	for term, more := storetest.Lead(e, e.Store), true; more; {
		more = must(term.AdvanceBackfill(e.Ctx, &backfill, must(e.Store.Dags.Get(e.Ctx, backfill.DagID))(e)))(e)
	}
	e.Settle()
}

func TestRolesAndAuditOfBackfills(t *testing.T) {
	checkOperations(withSales(t),
		operation{"sales", needs(execute), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Backfills.Create(ctx, "sales.daily", ops.NewBackfill{DateRange: newYear, DryRun: true}))
		}},
		operation{"sales", needs(execute), `backfill.create sales.daily {"from":"2026-01-01","to":"2026-01-03"}`, func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Backfills.Create(ctx, "sales.daily", ops.NewBackfill{DateRange: newYear}))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Backfills.Get(ctx, 1, true))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Backfills.List(ctx, ops.BackfillsQuery{DagID: "sales.daily"}))
		}},
		operation{"sales", needs(execute), "backfill.cancel sales.daily backfill 1", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Backfills.Cancel(ctx, 1))
		}},
	)
}

func TestABackfillOpensNoMoreRunsThanTheSchedulerMayHold(t *testing.T) {
	e := withSales(t)
	e.Deploy("wide", "d.yaml", `{schedule: "@daily", paused: true, max_active_runs: 1000000, tasks: {a: {}, b: {}, c: {}, d: {}, e: {}}}`)
	assert.Equal(t, 100_000, must(e.Backfills.Create(e.Ctx, "wide.d", ops.NewBackfill{DateRange: newYear}))(e).MaxActiveRuns)
}

func TestRefusalsOfBackfills(t *testing.T) {
	e := withSales(t)
	e.Deploy("p", "past.yaml", `{schedule: "@daily", tasks: {a: {depends_on_past: true}}}`)
	create := func(id models.DagID, request ops.NewBackfill) error {
		request.DateRange = cmp.Or(request.DateRange, newYear)
		return errOf(e.Backfills.Create(e.Ctx, id, request))
	}
	between := func(from, to string) error {
		return create("sales.daily", ops.NewBackfill{DateRange: ops.DateRange{From: from, To: to}})
	}
	require.NoError(t, create("p.past", ops.NewBackfill{}))
	checkRefusals(e,
		refusal{create("hr.a", ops.NewBackfill{}), ops.Invalid, "has no schedule"},
		refusal{create("p.past", ops.NewBackfill{Reverse: true}), ops.Invalid, "depends_on_past"},
		refusal{create("sales.daily", ops.NewBackfill{Params: ops.Params{"other": []byte("1")}}), ops.Invalid, "other"},
		refusal{between("2026-01-03", "2026-01-01"), ops.Invalid, "swap them"},
		refusal{between("2026-01-01T01:00", "2026-01-01T02:00"), ops.Invalid, "has no tick from"},
		refusal{create("p.past", ops.NewBackfill{}), ops.Conflict, "has a backfill that is running"},
		refusal{errOf(e.Backfills.Get(e.Ctx, 0, false)), ops.NotFound, "there is no backfill 0"},
	)
	must(e.Backfills.Cancel(e.Ctx, 1))(e)
	checkRefusals(e, refusal{errOf(e.Backfills.Cancel(e.Ctx, 1)), ops.Conflict, "only one that is running"})
}

func TestABackfillKeepsOrRedoesTheRunsThatExist(t *testing.T) {
	e := withSales(t)
	e.Deploy("p", "d.yaml", `{schedule: "@daily", tasks: {a: {if: 'ds == "2026-01-02"', end: failed}, b: }}`)
	created := must(e.Backfills.Create(e.Ctx, "p.d", ops.NewBackfill{DateRange: newYear}))(e)
	assert.Equal(t, []any{ops.BackfillCounts{Total: 3, Left: 3}, "no scheduler is running"}, []any{created.Counts, created.WaitingFor})
	advanceBackfill(e)
	assert.Equal(t, ops.BackfillCounts{Total: 3, Success: 2, Failed: 1}, must(e.Backfills.Get(e.Ctx, 1, false))(e).Counts)
	assert.Empty(t, must(e.Backfills.List(as(e, "hr", read), ops.BackfillsQuery{}))(e).Items)

	request := ops.NewBackfill{DateRange: ops.DateRange{From: "2026-01-01", To: "2026-01-04"}, DryRun: true}
	for reprocess, want := range map[models.Reprocess]string{"none": "[keep keep keep create]", "failed": "[keep redo keep create]", "all": "[redo redo redo create]"} {
		request.Reprocess = reprocess
		dates := must(e.Backfills.Create(e.Ctx, "p.d", request))(e).Dates
		assert.Equal(t, want, fmt.Sprint(each(dates, func(date ops.BackfillDate) models.BackfillAction { return date.Action })))
	}

	advanceBackfill(e)
	e.Advance(time.Hour)
	require.Equal(t, 2, must(e.Cluster.Clean(e.Ctx, ops.Clean{OlderThan: "1m"}, nil))(e).Runs)
	request.Reprocess = models.ReprocessNone
	checkRefusals(e, refusal{errOf(e.Backfills.Create(e.Ctx, "p.d", request)), ops.Conflict, "it is not known which of those dates have run"})
}
