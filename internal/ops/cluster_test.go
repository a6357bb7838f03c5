package ops_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/metrics"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/models"
)

func TestRolesAndAuditOfWhatAllProjectsShare(t *testing.T) {
	e := withSales(t)
	e.AddWorker(1)
	ofSales, value := ops.SecretRef{Name: "s", Project: "sales"}, ops.SecretValue{Value: "hunter2!"}
	checkOperations(e,
		operation{all, needs(admin), `pool.set p {"slots":3}`, func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Pools.Set(ctx, "p", ops.PoolSize{Slots: 3}))
		}},
		operation{all, needs(admin), "pool.delete p", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Pools.Delete(ctx, "p"))
		}},
		operation{all, needs(write), "var.set v x", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Variables.Set(ctx, "v", ops.VariableValue{Value: "x"}))
		}},
		operation{all, needs(write), "var.delete v", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Variables.Delete(ctx, "v"))
		}},
		operation{all, needs(admin), "worker.drain w1", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Workers.SetDrained(ctx, "w1", true))
		}},
		operation{all, needs(admin), "worker.resume w1", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Workers.SetDrained(ctx, "w1", false))
		}},
		operation{all, needs(admin), "secret.set s", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Secrets.Set(ctx, ops.SecretRef{Name: "s"}, value))
		}},
		operation{"sales", needs(write), "secret.set s", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Secrets.Set(ctx, ofSales, value))
		}},
		operation{"sales", needs(write), "secret.delete s", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Secrets.Delete(ctx, ofSales))
		}},
		operation{all, needs(admin), "secret.rotate all secrets", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Secrets.Rotate(ctx))
		}},
		operation{all, needs(admin), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Cluster.Clean(ctx, ops.Clean{OlderThan: "90d", DryRun: true}, nil))
		}},
		operation{all, needs(admin), "db.clean runs older than 90d", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Cluster.Clean(ctx, ops.Clean{OlderThan: "90d"}, nil))
		}},
	)
	for role, kind := range map[models.Role]ops.Refusal{read: 0, execute: ops.Forbidden} {
		ctx := as(e, "hr", role)
		assert.Equal(t, slices.Repeat([]ops.Refusal{kind}, 4), each([]error{
			errOf(e.Pools.List(ctx, ops.Paging{})), errOf(e.Workers.List(ctx, ops.Paging{})),
			errOf(e.Variables.List(ctx, ops.Paging{})), errOf(e.Forecasts.OfSchedule(ctx, ops.ForecastQuery{})),
		}, ops.RefusalOf), "the role read on any project will do")
	}
	assert.NoError(t, e.Cluster.Ready(e.Context()))
}

func TestRefusalsOfWhatAllProjectsShare(t *testing.T) {
	e := withSales(t)
	syncFolder(e, t.TempDir(), "_pools.yaml", "warehouse: 2")
	must(e.Variables.Set(e.Ctx, "region", ops.VariableValue{}))(e)
	checkRefusals(e,
		refusal{errOf(e.Pools.Set(e.Ctx, "warehouse", ops.PoolSize{})), ops.Conflict, "change it there"},
		refusal{errOf(e.Pools.Delete(e.Ctx, "warehouse")), ops.Conflict, "change it there"},
		refusal{errOf(e.Pools.Delete(e.Ctx, "warehose")), ops.NotFound, `did you mean "warehouse"`},
		refusal{errOf(e.Variables.Get(e.Ctx, "regoin")), ops.NotFound, `did you mean "region"`},
		refusal{errOf(e.Variables.Set(e.Ctx, "v", ops.VariableValue{Value: "\x00"})), ops.Invalid, "NUL byte"},
		refusal{errOf(e.Workers.SetDrained(e.Ctx, "w9", true)), ops.NotFound, "there is no worker"},
		refusal{errOf(e.Secrets.Set(e.Ctx, ops.SecretRef{Name: "s"}, ops.SecretValue{Value: "abc"})), ops.Invalid, "could not be masked"},
		refusal{errOf(e.Secrets.Set(e.Ctx, ops.SecretRef{Name: "s"}, ops.SecretValue{Value: strings.Repeat("a", ops.MaxSecretSize+1)})), ops.Invalid, "at most 64 KiB"},
		refusal{errOf(e.Secrets.Delete(e.Ctx, ops.SecretRef{Name: "s"})), ops.NotFound, "there is no global secret"},
		refusal{errOf(e.Cluster.Clean(e.Ctx, ops.Clean{OlderThan: "-1d"}, nil)), ops.Invalid, "the age is negative"},
		refusal{errOf(e.Audit.List(e.Ctx, ops.AuditQuery{Since: "soon"})), ops.Invalid, "since: "},
		refusal{errOf(e.Forecasts.OfSchedule(e.Ctx, ops.ForecastQuery{Hours: 169})), ops.Invalid, "ask for 1 to 168"},
	)
}

func TestSecretsAreListedByProjectAndRotatedTogether(t *testing.T) {
	e := withSales(t)
	for _, project := range []models.ProjectName{all, "sales", "hr"} {
		must(e.Secrets.Set(e.Ctx, ops.SecretRef{Name: "s", Project: project}, ops.SecretValue{Value: "hunter2!"}))(e)
	}
	for role, want := range map[models.Role][]models.ProjectName{read: {all, "hr"}, write: {all, "hr"}, execute: nil} {
		assert.Equal(t, want, each(must(e.Secrets.List(as(e, "hr", role), ops.ProjectQuery{}))(e).Items, func(s ops.Secret) models.ProjectName { return s.Project }), role)
	}
	rotation := must(e.Secrets.Rotate(e.Ctx))(e)
	assert.Equal(t, []int{3, 3}, []int{rotation.Secrets, rotation.Changed})
	assert.Equal(t, rotation.KeyID, must(e.Secrets.List(e.Ctx, ops.ProjectQuery{}))(e).Items[0].KeyID)
}

func TestUseOfPoolsAndWorkers(t *testing.T) {
	e := withSales(t)
	e.AddWorker(4)
	must(e.Pools.Set(e.Ctx, "warehouse", ops.PoolSize{Slots: 2}))(e)
	e.Deploy("p", "d.yaml", "tasks: {each: {for_each: [a, b, c], pool: warehouse, run: x}}")
	e.Start("p.d", "r")
	e.Claim("each")
	assert.Equal(t, []ops.Pool{{Name: "warehouse", Slots: 2, Used: 2}}, must(e.Pools.List(e.Ctx, ops.Paging{}))(e).Items)
	assert.Equal(t, 1, must(e.Workers.List(e.Ctx, ops.Paging{}))(e).Items[0].Running)

	cluster := must(e.Cluster.Metrics(as(e, all, models.RoleMetrics)))(e).Cluster
	assert.Equal(t, []any{true, 4, 1}, []any{cluster.HasScheduler, cluster.Slots, cluster.SlotsUsed})
	ofHR := must(e.Cluster.Metrics(as(e, "hr", models.RoleMetrics)))(e)
	assert.Nil(t, ofHR.Cluster)
	assert.Equal(t, []string{"hr"}, slices.Compact(each(slices.Concat(ofHR.Dags, ofHR.Runs), func(s metrics.Sample) string { return s.Name })))
	checkRefusals(e, refusal{errOf(e.Cluster.Metrics(as(e, all, read))), ops.Forbidden, "lacks the role metrics"})
}

func TestAttentionShowsOnlyTheActorsProjects(t *testing.T) {
	e := withSales(t)
	assert.Equal(t, []bool{true, true}, func(a ops.Attention) []bool { return []bool{a.NoScheduler, a.NoWorker} }(must(e.Cluster.Attention(e.Ctx, 5))(e)))
	e.AddWorker(1)
	e.Deploy("sales", "daily.yaml", dailyFile, "gpu.yaml", "tasks: {a: {queue: gpu, run: x}}", "bad.yaml", "tasks: {a: {end: failed}}")
	for _, id := range []models.DagID{"sales.daily", "sales.gpu", "sales.bad"} {
		e.Start(id, "r")
	}
	counts := func(ctx context.Context) []int {
		a := must(e.Cluster.Attention(ctx, 5))(e)
		return []int{len(a.Approvals), len(a.Stranded), len(a.Failed)}
	}
	assert.Equal(t, []int{1, 1, 1}, counts(as(e, "sales", read)))
	assert.Equal(t, []int{0, 0, 0}, counts(as(e, "hr", read)))
	assert.Equal(t, []int{0, 0, 0}, counts(as(e, "sales", execute)))
}

func TestAFailedDateOfABackfillNeedsAttentionForADay(t *testing.T) {
	opstest.Each(t, func(e *env) {
		e.Deploy("p", "d.yaml", `{schedule: "@daily", catchup: true, start_date: 2026-01-01, end_date: 2026-01-03, tasks: {a: {if: 'ds == "2026-01-02"', end: failed}, b: }}`)
		e.Settle()
		failedAfter := func(reprocess models.Reprocess) []string {
			if reprocess != "" {
				must(e.Backfills.Create(e.Ctx, "p.d", ops.NewBackfill{DateRange: newYear, Reprocess: reprocess}))(e)
				advanceBackfill(e)
				advanceBackfill(e)
			}
			return each(must(e.Cluster.Attention(e.Ctx, 5))(e).Failed, func(run ops.Run) string { return run.LogicalDate.UTC().Format(time.DateOnly) })
		}
		assert.Empty(e, failedAfter(models.ReprocessNone), "the backfill has left the failed run alone")
		assert.Equal(e, []string{"2026-01-02"}, failedAfter(models.ReprocessFailed))
		assert.Contains(e, fmt.Sprint(must(e.Explanations.Why(e.Ctx, ops.WhyQuery{DagID: "p.d"}))(e).Reasons), "backfill 2 has 1 failed date: 2026-01-02")
		e.Advance(25 * time.Hour)
		assert.Empty(e, failedAfter(""))
	})
}
