package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type Runs struct {
	*core
	maxQueued int
}

// latest can be given in place of a run id, for the DAG's run that was created last.
const latest = "latest"

// RunRef names a run by its id, as "latest", or by a logical date, which means that date's newest run.
type RunRef struct {
	DagID models.DagID `path:"dag_id"`
	RunID models.RunID `path:"run_id" doc:"A run id, latest, or a logical date"`
}

// Run is the summary of a run that appears in lists. RunDetail adds the tasks.
type Run struct {
	Key           models.RunKey     `json:"-"`
	DagID         models.DagID      `json:"dag_id"`
	RunID         models.RunID      `json:"run_id"`
	State         models.RunState   `json:"state"`
	LogicalDate   time.Time         `json:"logical_date"`
	IntervalStart time.Time         `json:"data_interval_start"`
	IntervalEnd   time.Time         `json:"data_interval_end"`
	Kind          models.RunKind    `json:"kind"`
	Reason        string            `json:"reason,omitempty" doc:"Why it failed or was stopped"`
	WaitingFor    string            `json:"waiting_for,omitempty"`
	Params        json.RawMessage   `json:"params"`
	Version       models.Hash       `json:"version"`
	Backfill      models.BackfillID `json:"backfill_id,omitempty"`
	Parent        *Parent           `json:"parent,omitempty"`
	Worker        models.WorkerName `json:"worker,omitempty" doc:"Where a sticky run is kept"`
	PinnedTo      models.WorkerName `json:"pinned_to,omitempty" doc:"The worker that it was triggered for"`
	Options       models.RunOptions `json:"options,omitzero"`
	TriggeredBy   models.UserName   `json:"triggered_by,omitempty" doc:"Who asked for it, or set the schedule that it is a tick of"`
	StartedAt     *time.Time        `json:"started_at,omitempty"`
	EndedAt       *time.Time        `json:"ended_at,omitempty"`
	// Forecasts.ExpectedEnds sets these two fields.
	ExpectedEnd     *time.Time `json:"expected_end,omitempty" doc:"When an open run is forecast to end, if it is"`
	ExpectedGuessed bool       `json:"expected_guessed,omitempty" doc:"That rests on durations that are guesses"`
}

// Parent is the task that started a run.
type Parent struct {
	DagID  models.DagID  `json:"dag_id"`
	RunID  models.RunID  `json:"run_id"`
	TaskID models.TaskID `json:"task_id"`
}

// Ref returns a reference to this run by its id.
func (r *Run) Ref() RunRef { return RunRef{DagID: r.DagID, RunID: r.RunID} }

// RunDetail is a run with its tasks. A mapped task is listed as its items, once it has any.
type RunDetail struct {
	Run
	Tasks []Task `json:"tasks"`
}

func (v viewer) run(row *models.DagRun) Run {
	view := Run{
		Key: row.Key, DagID: row.DagID, RunID: row.RunID, State: row.State, Kind: row.Kind, Reason: v.reason(row.Cause),
		LogicalDate: row.LogicalDate, IntervalStart: row.IntervalStart, IntervalEnd: row.IntervalEnd,
		Params: maskedObject(row.Params), Version: row.Version, Backfill: row.Backfill, Worker: row.Worker, PinnedTo: row.PinnedTo,
		Options: row.Options, TriggeredBy: row.TriggeredBy, StartedAt: row.StartedAt, EndedAt: row.EndedAt,
	}
	if parent := row.Parent; parent != nil && v.shows(parent.DagID) {
		view.Parent = &Parent{DagID: parent.DagID, RunID: parent.RunID, TaskID: parent.TaskID}
	}
	return view
}

// maskedObject returns stored outputs or parameters with their secrets masked, and {} if there are none.
func maskedObject(text models.JSON) json.RawMessage {
	return maskedValue(cmp.Or(text, "{}"))
}

// maskedValue returns a stored document with its secrets masked. A damaged one is replaced, since it would make the
// whole response fail to encode.
func maskedValue(text models.JSON) json.RawMessage {
	document := json.RawMessage(dag.Masked(text))
	if len(document) > 0 && !json.Valid(document) {
		return json.RawMessage(`{"error":"the stored value cannot be read"}`)
	}
	return document
}

// runDetail combines a run and its task instances into a RunDetail. Each task's instances must be sorted by index.
func (v viewer) runDetail(run *models.DagRun, graph *dag.Graph, instances []models.TaskInstance) RunDetail {
	byTask := make([][]*models.TaskInstance, len(graph.Tasks))
	for i := range instances {
		if at, ok := graph.Index(instances[i].TaskID); ok {
			byTask[at] = append(byTask[at], &instances[i])
		}
	}
	detail := RunDetail{Run: v.run(run), Tasks: make([]Task, 0, len(instances))}
	for at, rows := range byTask {
		if len(rows) > 0 && rows[0].Items > 0 {
			rows = rows[1:min(len(rows), 1+rows[0].Items)]
		} else {
			rows = rows[:min(len(rows), 1)]
		}
		for _, row := range rows {
			detail.Tasks = append(detail.Tasks, v.task(row, &graph.Tasks[at]))
		}
	}
	return detail
}

type RunQuery struct {
	Paging
	OfProject
	DagID models.DagID    `query:"dag_id"`
	State models.RunState `query:"state" enum:"queued,running,paused,success,failed,cancelled"`
	Kind  models.RunKind  `query:"kind" enum:"scheduled,manual,backfill,asset,sub"`
	From  string          `query:"from" doc:"The earliest logical date. With dag_id it is in that DAG's zone, and else in UTC"`
	To    string          `query:"to" doc:"The latest logical date. Without a time it includes that whole day"`
}

// List returns runs, the most recently created first.
func (o Runs) List(ctx context.Context, query RunQuery) (page Page[Run], err error) {
	filter := store.RunFilter{Dag: query.DagID, State: query.State, Kind: query.Kind}
	var zone string
	if filter.Window, zone, err = o.dagWindow(ctx, &query.Paging, query.Project, query.DagID); err == nil && query.From != "" {
		filter.From, _, err = parseSpan("from", query.From, zone)
	}
	if err == nil && query.To != "" {
		_, filter.To, err = parseSpan("to", query.To, zone)
		filter.To = endOfSecond(filter.To)
	}
	if err != nil {
		return page, err
	}
	rows, err := o.store.Runs.List(ctx, filter)
	return newPage(&query.Paging, rows, func(run *models.DagRun) models.RunKey { return run.Key }, o.viewer(ctx).run), err
}

// Get describes one run, with what each of its tasks waits for.
func (o Runs) Get(ctx context.Context, ref RunRef) (RunDetail, error) {
	found, err := o.findRun(ctx, ref, models.RoleRead)
	if err != nil {
		return RunDetail{}, err
	}
	detail, err := o.describeRun(ctx, found)
	wait, waitErr := o.addWaits(ctx, found.run, detail.Tasks)
	detail.WaitingFor = cmp.Or(detail.WaitingFor, wait)
	return detail, cmp.Or(err, waitErr)
}

// describeRun returns a run with its tasks, but does not work out what they wait for, since that loads all open runs
// and would slow down writes. An actor without the read role gets the run without its tasks.
func (o *core) describeRun(ctx context.Context, found *foundRun) (RunDetail, error) {
	if !mayRead(ctx, found.dag.Dag.Project) {
		return RunDetail{Run: found.view(ctx, found.run), Tasks: []Task{}}, nil
	}
	instances, err := o.store.Tasks.List(ctx, found.run.Key)
	detail := o.viewer(ctx).runDetail(found.run, found.graph, instances)
	if !detail.State.Finished() {
		detail.WaitingFor = o.noScheduler(ctx)
	}
	return detail, err
}

// Pin resolves "latest" or a date to the run's id, so that the reference keeps naming the same run.
func (o Runs) Pin(ctx context.Context, ref RunRef) (RunRef, error) {
	found, err := o.findRun(ctx, ref, models.RoleRead)
	if err != nil {
		return ref, err
	}
	return RunRef{DagID: ref.DagID, RunID: found.run.RunID}, nil
}

// activeShown bounds the tasks that a Progress lists.
const activeShown = 50

// Progress is a summary of a run for polling: counts of tasks by state, and a limited number of the active tasks.
type Progress struct {
	Run
	Counts map[models.TaskState]int `json:"counts"`
	Active []Task                   `json:"active" doc:"Some of the tasks that are past pending and not finished, without their outputs"`
}

// Progress summarizes a run. If explain is set, it also says what the run waits for, which means loading all open runs.
func (o Runs) Progress(ctx context.Context, ref RunRef, explain bool) (Progress, error) {
	found, err := o.findRun(ctx, ref, models.RoleRead)
	if err != nil {
		return Progress{}, err
	}
	run, graph, v := found.run, found.graph, o.viewer(ctx)
	progress := Progress{Run: v.run(run), Active: []Task{}}
	if progress.Counts, err = o.store.Tasks.Count(ctx, run.Key); err != nil {
		return progress, err
	}
	active, err := o.store.Tasks.Active(ctx, run.Key, activeShown)
	for i := range active {
		if task := graph.Task(active[i].TaskID); task != nil {
			progress.Active = append(progress.Active, v.task(&active[i], task))
		}
	}
	if err == nil && explain && !run.State.Finished() {
		progress.WaitingFor, err = o.addWaits(ctx, run, progress.Active)
		progress.WaitingFor = cmp.Or(o.noScheduler(ctx), progress.WaitingFor)
	}
	return progress, err
}

// Recent returns the last perDag runs of each DAG, the oldest first. It skips DAGs that the actor may not read.
func (o Runs) Recent(ctx context.Context, dags []Dag, perDag int) (map[models.DagID][]Run, error) {
	dags = slices.DeleteFunc(slices.Clone(dags), func(d Dag) bool { return !mayRead(ctx, d.Project) })
	rows, err := o.store.Runs.Recent(ctx, mapRows(dags, func(d *Dag) models.DagID { return d.ID }), perDag)
	runs, v := map[models.DagID][]Run{}, o.viewer(ctx)
	for i := range rows {
		runs[rows[i].DagID] = append(runs[rows[i].DagID], v.run(&rows[i]))
	}
	return runs, err
}
