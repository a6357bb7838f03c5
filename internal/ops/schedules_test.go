package ops_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/models"
)

func TestRolesAndAuditOfSchedules(t *testing.T) {
	const id = "sales.daily"
	limits := ops.TimeLimits{Limits: []models.TimeLimit{{Seconds: 60}}}
	checkOperations(withSales(t),
		operation{"sales", needs(schedule), `schedule.set sales.daily {"cron":"@hourly"}`, func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Schedules.Set(ctx, id, ops.NewSchedule{Cron: "@hourly"}))
		}},
		operation{"sales", needs(read, schedule), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Schedules.Get(ctx, id))
		}},
		operation{"sales", needs(read, schedule), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Schedules.ByID(ctx, 1))
		}},
		operation{"sales", needs(schedule), `schedule.limits sales.daily {"time_limits":[{"seconds":60}]}`, func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Schedules.SetTimeLimits(ctx, id, limits))
		}},
		operation{"sales", needs(schedule), "schedule.remove sales.daily @hourly", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Schedules.Remove(ctx, id))
		}},
	)
}

func TestWhenAStoredScheduleFires(t *testing.T) {
	e := withSales(t)
	for _, c := range []struct {
		request       ops.NewSchedule
		next, refused string
	}{
		{request: ops.NewSchedule{Cron: "0 6 * * *", Timezone: "Asia/Tokyo"}, next: "2026-01-05 21:00:00"},
		{request: ops.NewSchedule{Quartz: "30 0 12 * * ?"}, next: "2026-01-05 12:00:30"},
		{request: ops.NewSchedule{At: "2026-02-01T08:00"}, next: "2026-02-01 08:00:00"},
		{request: ops.NewSchedule{At: "2026-01-01T08:00", Period: "3d", Catchup: ops.CatchupNone}, next: "2026-01-07 08:00:00"},
		{request: ops.NewSchedule{}, refused: "in exactly one way"},
		{request: ops.NewSchedule{Cron: "@daily", At: "2026-02-01"}, refused: "in exactly one way"},
		{request: ops.NewSchedule{Period: "1d"}, refused: "counts from a first time"},
		{request: ops.NewSchedule{At: "2025-01-01"}, refused: "has no tick in the future"},
		{request: ops.NewSchedule{Cron: "@daily", End: "2026-01-04"}, refused: "choose a later end"},
		{request: ops.NewSchedule{Cron: "@daily", Catchup: "all"}, refused: "there is no catchup"},
		{request: ops.NewSchedule{Cron: "@daily", Timezone: "Mars"}, refused: "Mars"},
	} {
		stored, err := e.Schedules.Set(e.Ctx, "sales.daily", c.request)
		if c.refused != "" {
			checkRefusals(e, refusal{err, ops.Invalid, c.refused})
		} else if assert.NoError(t, err) {
			assert.Equal(t, c.next, stored.NextRun.UTC().Format(time.DateTime))
			assert.Equal(t, stored.NextRun, must(e.Dags.Get(e.Ctx, "sales.daily"))(e).NextRun)
		}
	}
	checkRefusals(e, refusal{errOf(e.Schedules.Get(e.Ctx, "hr.a")), ops.NotFound, "has no stored schedule"})
}

func TestTheParametersOfAScheduleNeedTheRoleRead(t *testing.T) {
	e := withSales(t)
	must(e.Schedules.Set(e.Ctx, "sales.daily", ops.NewSchedule{Cron: "@daily", Params: ops.Params{"note": []byte(`"private"`)}}))(e)
	assert.JSONEq(t, `{"note":"private"}`, string(must(e.Schedules.Get(as(e, "sales", read), "sales.daily"))(e).Params))
	assert.Empty(t, must(e.Schedules.Get(as(e, "sales", schedule), "sales.daily"))(e).Params)
}

func TestFireTimes(t *testing.T) {
	for want, query := range map[string]ops.CronQuery{
		"[01-06T00:00 01-07T00:00]": {Expression: "@daily"},
		"[01-06T06:00 01-07T06:00]": {Expression: "0 0 6 * * ?", Quartz: true, Timezone: "Asia/Tokyo"},
		"[03-01T06:00 03-01T12:00]": {Expression: "6h", After: "2026-03-01"},
		"expression":                {Expression: "sometimes"},
		"timezone":                  {Expression: "@daily", Timezone: "Mars"},
		"after":                     {Expression: "@daily", After: "soon"},
	} {
		query.Count = 2
		times, zone, err := ops.FireTimes(query, opstest.Epoch)
		got := fmt.Sprint(each(times, func(at time.Time) string { return at.In(zone).Format("01-02T15:04") }))
		if refused, ok := errors.AsType[*ops.Error](err); ok {
			got = refused.Field
		}
		assert.Equal(t, want, got)
	}
}
