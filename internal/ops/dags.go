package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type Dags struct{ *core }

// Dag is the summary of a DAG that appears in lists. DagDetail adds the definition.
type Dag struct {
	ID          models.DagID       `json:"id"`
	Project     models.ProjectName `json:"project"`
	File        string             `json:"file"`
	Uploaded    bool               `json:"uploaded" doc:"It comes from an upload, and not from the DAG folder"`
	Description string             `json:"description,omitempty"`
	Owner       string             `json:"owner,omitempty"`
	Tags        []string           `json:"tags,omitempty"`
	Schedule    string             `json:"schedule,omitempty"`
	Timezone    string             `json:"timezone"`
	Assets      []models.AssetName `json:"assets,omitempty" doc:"The assets that it is scheduled on"`
	Paused      bool               `json:"paused"`
	Missing     bool               `json:"missing" doc:"Its file is gone, so it is not scheduled"`
	Version     models.Hash        `json:"version"`
	NextRun     *time.Time         `json:"next_run,omitempty"`
	LastRun     *Run               `json:"last_run,omitempty"`
	Errors      []dag.Problem      `json:"errors,omitempty" doc:"What is wrong in its file now; the last good version stays in use"`

	ScheduleSetBy models.UserName `json:"schedule_set_by,omitempty" doc:"Present if the schedule is a stored one, and not its file's"`
	ScheduleZone  string          `json:"schedule_timezone,omitempty" doc:"The zone of a stored schedule"`
	Lock          *models.Lock    `json:"lock,omitempty" doc:"Present while it gets no new runs"`
}

// DagDetail is a DAG with its definition.
type DagDetail struct {
	Dag
	MaxActiveRuns int                `json:"max_active_runs"`
	Params        []dag.Param        `json:"params,omitempty"`
	Tasks         []TaskDefinition   `json:"tasks"`
	AwaitedAssets []models.AssetName `json:"awaited_assets,omitempty"`
	DroppedTicks  []DroppedTicks     `json:"dropped_ticks,omitempty" doc:"The latest ticks that got no run"`

	StoredSchedule *Schedule `json:"stored_schedule,omitempty"`
}

// DroppedTicks is a range of consecutive fire times that got no run.
type DroppedTicks struct {
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`
	Reason string    `json:"reason"`
}

func (o Dags) dagView(d *plan.DagFacts) Dag {
	row, graph, spec := &d.Dag, d.Graph, d.Spec()
	view := Dag{
		ID: row.ID, Project: row.Project, File: row.File, Uploaded: row.Uploaded, Paused: row.Paused, Missing: row.Missing, Version: row.Version,
		Description: graph.Description, Owner: graph.Owner, Tags: graph.Tags,
		Schedule: spec.String(), Timezone: cmp.Or(graph.Schedule.Zone, "UTC"), Assets: d.Assets(), Lock: row.Lock,
		Errors: mapRows(versionErrors(d), problemView),
	}
	if d.Schedule != nil {
		view.ScheduleSetBy, view.ScheduleZone = d.Schedule.SetBy, d.Schedule.Zone
	}
	if view.Status() == DagActive {
		view.NextRun = nextTick(spec, o.store.Now())
	}
	return view
}

func (o Dags) Get(ctx context.Context, id models.DagID) (DagDetail, error) {
	const droppedShown = 10
	d, err := o.findDag(ctx, id, models.RoleRead)
	if err != nil {
		return DagDetail{}, err
	}
	last, lastErr := o.store.Runs.Newest(ctx, store.RunFilter{Dag: id})
	fileErrors, filesErr := o.readableErrors(ctx)
	dropped, err := o.store.Dags.DroppedTicks(ctx, id, droppedShown)
	detail := DagDetail{
		Dag: o.dagView(d), MaxActiveRuns: d.Graph.MaxActiveRuns, Params: d.Graph.Params,
		Tasks: TaskDefinitions(d.Graph.DAG), AwaitedAssets: d.AwaitedAssets(),
		DroppedTicks: mapRows(dropped, func(t *models.DroppedTicks) DroppedTicks {
			return DroppedTicks{First: t.FirstTick, Last: t.LastTick, Reason: t.Reason}
		}),
	}
	if d.Schedule != nil {
		detail.StoredSchedule = new(o.scheduleView(ctx, d))
	}
	detail.Errors = slices.Concat(detail.Errors, problemsByFile(fileErrors)[d.Dag.File])
	if last != nil {
		detail.LastRun = new(o.viewer(ctx).run(last))
	}
	return detail, cmp.Or(lastErr, filesErr, err)
}

// SetPaused pauses or unpauses a DAG. If the actor lacks the read role, the result omits the last run and the errors.
func (o Dags) SetPaused(ctx context.Context, id models.DagID, paused bool) (Dag, error) {
	d, err := o.findDag(ctx, id, models.RoleSchedule)
	if err != nil {
		return Dag{}, err
	}
	event := auditEvent{action: "dag.unpause", project: d.Dag.Project, target: string(id)}
	if paused {
		event.action = "dag.pause"
	}
	if err := o.store.Dags.SetPaused(audited(ctx, event), id, paused); err != nil {
		return Dag{}, refuseIfDeleted(err)
	}
	d.Dag.Paused = paused
	if !mayRead(ctx, d.Dag.Project) {
		return o.dagView(d), nil
	}
	return readBack(DagDetail{Dag: o.dagView(d)}, func() (DagDetail, error) { return o.Get(ctx, id) }).Dag, nil
}

// Delete removes a DAG and all its history, and returns it as it was.
func (o Dags) Delete(ctx context.Context, id models.DagID) (Dag, error) {
	d, err := o.findDag(ctx, id, models.RoleAdmin)
	if err != nil {
		return Dag{}, err
	}
	err = refuseIfDeleted(o.store.Dags.Delete(audited(ctx, auditEvent{action: "dag.delete", project: d.Dag.Project, target: string(id)}), id))
	err = refuseIf(err, store.ErrOpenRuns, Conflict, "DAG %s has open runs: pause it, and cancel them or let them end", id)
	return o.dagView(d), err
}

type NewLock struct {
	Reason string `json:"reason,omitempty" doc:"Told to whoever is refused"`
}

// Lock keeps a DAG from getting new runs and schedules. Locking it again replaces the reason.
func (o Dags) Lock(ctx context.Context, id models.DagID, request NewLock) (Dag, error) {
	d, err := o.findDag(ctx, id, models.RoleAdmin)
	if err == nil {
		err = checkRemark("reason", request.Reason)
	}
	if err != nil {
		return Dag{}, err
	}
	d.Dag.Lock = &models.Lock{By: ActorOf(ctx).Name, At: o.store.Now(), Reason: strings.TrimSpace(request.Reason)}
	event := auditEvent{action: "dag.lock", project: d.Dag.Project, target: string(id), detail: d.Dag.Lock.Reason}
	return o.dagView(d), refuseIfDeleted(o.store.Dags.Lock(audited(ctx, event), id, *d.Dag.Lock))
}

// Unlock also succeeds if the DAG is not locked.
func (o Dags) Unlock(ctx context.Context, id models.DagID) (Dag, error) {
	d, err := o.findDag(ctx, id, models.RoleAdmin)
	if err != nil {
		return Dag{}, err
	}
	d.Dag.Lock = nil
	return o.dagView(d), refuseIfDeleted(o.store.Dags.Unlock(audited(ctx, auditEvent{action: "dag.unlock", project: d.Dag.Project, target: string(id)}), id))
}
