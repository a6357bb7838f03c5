package api

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const schedulePath = dagPath + "/schedule"

// OfSchedule names a stored schedule.
type OfSchedule struct {
	ID models.ScheduleID `path:"schedule_id"`
}

// The routes of stored schedules.
var (
	GetSchedule     = Route[OfDag, ops.Schedule]{"get-schedule", http.MethodGet, schedulePath, "Describe a DAG's stored schedule"}
	GetScheduleByID = Route[OfSchedule, ops.Schedule]{"get-schedule-by-id", http.MethodGet, Prefix + "/schedules/{schedule_id}", "Describe a stored schedule"}
	SetSchedule     = Route[ForDag[ops.NewSchedule], ops.Schedule]{"set-schedule", http.MethodPut, schedulePath, "Store a schedule in place of the file's"}
	RemoveSchedule  = Route[OfDag, ops.Schedule]{"remove-schedule", http.MethodDelete, schedulePath, "Go back to the file's schedule"}
	SetTimeLimits   = Route[ForDag[ops.TimeLimits], ops.Schedule]{"set-time-limits", http.MethodPut, schedulePath + "/time-limits", "Replace the time limits of a stored schedule"}
)

func serveSchedules(a *API, o *ops.Ops) {
	serve(a, GetSchedule, func(ctx context.Context, in OfDag) (ops.Schedule, error) { return o.Schedules.Get(ctx, in.DagID) })
	serve(a, GetScheduleByID, func(ctx context.Context, in OfSchedule) (ops.Schedule, error) { return o.Schedules.ByID(ctx, in.ID) })
	serve(a, SetSchedule, func(ctx context.Context, in ForDag[ops.NewSchedule]) (ops.Schedule, error) {
		return o.Schedules.Set(ctx, in.DagID, in.Body)
	})
	serve(a, RemoveSchedule, func(ctx context.Context, in OfDag) (ops.Schedule, error) { return o.Schedules.Remove(ctx, in.DagID) })
	serve(a, SetTimeLimits, func(ctx context.Context, in ForDag[ops.TimeLimits]) (ops.Schedule, error) {
		return o.Schedules.SetTimeLimits(ctx, in.DagID, in.Body)
	})
}
