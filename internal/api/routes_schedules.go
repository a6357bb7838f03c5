package api

import (
	"context"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

const schedulePath = dagPath + "/schedule"

type OfSchedule struct {
	ID models.ScheduleID `path:"schedule_id"`
}

var (
	GetSchedule     = Route[OfDag, ops.Schedule]{"get-schedule", http.MethodGet, schedulePath, "Describe a DAG's stored schedule"}
	GetScheduleByID = Route[OfSchedule, ops.Schedule]{"get-schedule-by-id", http.MethodGet, Prefix + "/schedules/{schedule_id}", "Describe a stored schedule"}
	SetSchedule     = Route[ForDag[ops.NewSchedule], ops.Schedule]{"set-schedule", http.MethodPut, schedulePath, "Store a schedule in place of the file's"}
	RemoveSchedule  = Route[OfDag, ops.Schedule]{"remove-schedule", http.MethodDelete, schedulePath, "Go back to the file's schedule"}
	SetTimeLimits   = Route[ForDag[ops.TimeLimits], ops.Schedule]{"set-time-limits", http.MethodPut, schedulePath + "/time-limits", "Replace the time limits of a stored schedule"}
)

func serveSchedules(a *API, schedules ops.Schedules) {
	serve(a, GetSchedule, withDag(schedules.Get))
	serve(a, GetScheduleByID, func(ctx context.Context, in OfSchedule) (ops.Schedule, error) { return schedules.ByID(ctx, in.ID) })
	serve(a, SetSchedule, withDagAndBody(schedules.Set))
	serve(a, RemoveSchedule, withDag(schedules.Remove))
	serve(a, SetTimeLimits, withDagAndBody(schedules.SetTimeLimits))
}
