package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Schedules are the schedules that people store for a DAG, in place of the one in the DAG's file.
type Schedules struct{ *core }

// Catchup says what becomes of the ticks of a stored schedule that pass while no scheduler runs.
type Catchup string

const (
	// CatchupNewest runs only the newest missed tick, as a file's schedule does by default.
	CatchupNewest Catchup = "newest"
	CatchupNone   Catchup = "none"
)

// NewSchedule asks for a stored schedule. It has one of Cron, Quartz and At.
type NewSchedule struct {
	Cron     string  `json:"cron,omitempty" maxLength:"1000" doc:"A cron expression, or a preset such as @daily"`
	Quartz   string  `json:"quartz,omitempty" maxLength:"1000" doc:"A cron expression as Quartz reads it"`
	At       string  `json:"at,omitempty" doc:"An ISO date and time: the first tick of a period, or without one the only tick"`
	Period   string  `json:"period,omitempty" doc:"A number and one of y M w d h m s, as in 3M"`
	End      string  `json:"end,omitempty" doc:"The last logical date; without a time it includes that whole day"`
	Timezone string  `json:"timezone,omitempty" doc:"The zone in which all these are read; the DAG's if absent"`
	Catchup  Catchup `json:"catchup,omitempty" enum:"newest,none" doc:"Which of the ticks that pass while no scheduler runs get a run; newest if absent"`
	// AddsUp adds each Period to the previous tick, as Azkaban does, and not to the first tick. A monthly schedule from
	// 31 January then fires on 28 February and 28 March.
	AddsUp bool `json:"-"`

	Params  Params            `json:"params,omitempty"`
	Skip    []models.TaskID   `json:"skip,omitempty" doc:"Tasks to pass over as if they had succeeded"`
	Worker  models.WorkerName `json:"worker,omitempty" doc:"The worker that is to run all tasks, whatever their queues"`
	Options models.RunOptions `json:"options,omitzero"`
}

// Schedule is a schedule that someone has stored for a DAG.
type Schedule struct {
	ID       models.ScheduleID  `json:"id"`
	DagID    models.DagID       `json:"dag_id"`
	Project  models.ProjectName `json:"project"`
	Text     string             `json:"text" doc:"When it fires, as lists show it"`
	Cron     string             `json:"cron,omitempty"`
	Quartz   string             `json:"quartz,omitempty"`
	At       *time.Time         `json:"at,omitempty"`
	Period   string             `json:"period,omitempty"`
	End      *time.Time         `json:"end,omitempty"`
	Timezone string             `json:"timezone"`
	Catchup  Catchup            `json:"catchup" enum:"newest,none"`
	NextRun  *time.Time         `json:"next_run,omitempty" doc:"Its next tick, even if the DAG is paused or locked; absent once it has no more"`

	Params  models.JSON       `json:"params" doc:"Those that were given; empty without the role read"`
	Skip    []models.TaskID   `json:"skip,omitempty"`
	Worker  models.WorkerName `json:"worker,omitempty"`
	Options models.RunOptions `json:"options,omitzero"`
	// PassedOver and Fault are set if the DAG has changed so that the schedule's parameters or tasks do not fit it.
	PassedOver []string `json:"passed_over,omitempty" doc:"Its choices about parameters and tasks that the DAG no longer has"`
	Fault      string   `json:"fault,omitempty" doc:"Why its runs fail as they are created"`

	SetBy models.UserName `json:"set_by"`
	SetAt time.Time       `json:"set_at"`
}

func (o *core) scheduleView(ctx context.Context, d *plan.DagFacts) Schedule {
	row, spec, check := d.Schedule, d.Spec(), d.CheckSchedule()
	view := Schedule{
		ID: row.ID, DagID: row.DagID, Project: d.Dag.Project, Text: spec.String(), Cron: row.Cron, Quartz: row.Quartz, At: row.FirstAt, Period: row.Period,
		End: row.EndAt, Timezone: row.Zone, Catchup: CatchupNewest, NextRun: nextTick(spec, o.store.Now()),
		Params: models.JSON(maskedValue(row.Params)), Skip: row.Skip, Worker: row.PinnedTo, Options: row.Options, PassedOver: check.Ignored, SetBy: row.SetBy, SetAt: row.SetAt,
	}
	if row.DropsMissed {
		view.Catchup = CatchupNone
	}
	if check.Err != nil {
		view.Fault = check.Err.Error()
	}
	if !mayRead(ctx, d.Dag.Project) {
		// The fault is hidden too, since it may quote a parameter's value.
		view.Params, view.Fault = "", ""
	}
	return view
}

// Set stores a schedule for a DAG. An earlier schedule is replaced whole, and only its id is kept.
func (o Schedules) Set(ctx context.Context, id models.DagID, request NewSchedule) (Schedule, error) {
	d, err := o.findDag(ctx, id, models.RoleSchedule)
	if err != nil {
		return Schedule{}, err
	}
	choices, err := o.checkRunOptions(ctx, d, Trigger{Params: request.Params, Skip: request.Skip, Worker: request.Worker, Options: request.Options})
	if err != nil {
		return Schedule{}, err
	}
	d.Schedule = &models.Schedule{
		DagID: id, Skip: slices.Compact(slices.Sorted(slices.Values(choices.Skip))), Waived: plan.ApprovalsSkipped(d.Graph, choices.Skip),
		Options: choices.Options, PinnedTo: choices.Worker, SetBy: ActorOf(ctx).Name, SetAt: o.store.Now(),
	}
	given, err := choices.Params.values()
	if err == nil {
		d.Schedule.Params, err = dag.EncodeValue(given)
	}
	if err := cmp.Or(err, request.readTimes(d)); err != nil {
		return Schedule{}, err
	}
	err = o.store.Schedules.Set(audited(ctx, auditEvent{action: "schedule.set", project: d.Dag.Project, target: string(id), detail: request}), d.Schedule)
	if errors.Is(err, store.ErrMissing) {
		err = errMissing(&d.Dag)
	}
	return o.scheduleView(ctx, d), refuseIfDeleted(refuseIfLocked(err))
}

func (o Schedules) Get(ctx context.Context, id models.DagID) (Schedule, error) {
	d, err := o.findScheduled(ctx, id, models.RoleRead, models.RoleSchedule)
	if err != nil {
		return Schedule{}, err
	}
	return o.scheduleView(ctx, d), nil
}

func (o Schedules) ByID(ctx context.Context, id models.ScheduleID) (Schedule, error) {
	if err := NeedSomeone(ctx); err != nil {
		return Schedule{}, err
	}
	row, err := o.store.Schedules.Get(ctx, id)
	if err == nil {
		_, err = o.knownDag(ctx, row.DagID)
	}
	if err != nil {
		return Schedule{}, refuseIf(err, store.ErrNotFound, NotFound, "there is no schedule %d: `tideway dags schedule DAG_ID` shows that of a DAG", id)
	}
	return o.Get(ctx, row.DagID)
}

// Remove makes a DAG follow its file's schedule again, and returns the removed schedule.
func (o Schedules) Remove(ctx context.Context, id models.DagID) (Schedule, error) {
	d, err := o.findScheduled(ctx, id, models.RoleSchedule)
	if err != nil {
		return Schedule{}, err
	}
	view := o.scheduleView(ctx, d)
	event := auditEvent{action: "schedule.remove", project: d.Dag.Project, target: string(id), detail: view.Text}
	return view, refuseIfDeleted(o.store.Schedules.Remove(audited(ctx, event), d.Schedule))
}

type TimeLimits struct {
	Limits []models.TimeLimit `json:"time_limits" maxItems:"100"`
}

// SetTimeLimits replaces the time limits of a DAG's stored schedule, and leaves the rest of it alone.
func (o Schedules) SetTimeLimits(ctx context.Context, id models.DagID, request TimeLimits) (Schedule, error) {
	d, err := o.findScheduled(ctx, id, models.RoleSchedule)
	if err == nil {
		err = checkOptions(d.Graph, &models.RunOptions{Limits: request.Limits})
	}
	if err != nil {
		return Schedule{}, err
	}
	event := auditEvent{action: "schedule.limits", project: d.Dag.Project, target: string(id), detail: request}
	err = o.store.Schedules.SetTimeLimits(audited(ctx, event), d.Schedule, request.Limits)
	return o.scheduleView(ctx, d), refuseIfDeleted(err)
}

// findScheduled returns a DAG if the actor has one of the roles on it. It refuses a DAG without a stored schedule.
func (o Schedules) findScheduled(ctx context.Context, id models.DagID, roles ...models.Role) (*plan.DagFacts, error) {
	d, err := o.findDag(ctx, id, roles...)
	if err == nil && d.Schedule == nil {
		return nil, refuse(NotFound, "DAG %s has no stored schedule: `tideway dags schedule %[1]s --cron EXPR` sets one, and its file's is changed in %s", id, d.Dag.File)
	}
	return d, err
}

// checkRunOptions applies the checks of a manual trigger to a schedule's parameters and options. It returns the request
// with any options that its parameters set; see withOptionParams.
func (o Schedules) checkRunOptions(ctx context.Context, d *plan.DagFacts, request Trigger) (Trigger, error) {
	request, err := o.withOptionParams(ctx, d.Graph, request)
	if err == nil {
		_, err = o.manualRun(d, request)
	}
	if err == nil {
		err = o.needRolesForOptions(ctx, d, request)
	}
	return request, err
}
