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

// latest stands for the run of a DAG that was created last.
const latest = "latest"

// RunRef names a run by its id, as "latest", or by a logical date, which means that date's newest run.
type RunRef struct {
	DagID models.DagID `path:"dag_id"`
	RunID models.RunID `path:"run_id" doc:"A run id, latest, or a logical date"`
}

// Run is a run as lists show it.
type Run struct {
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
	Backfill      models.BackfillID `json:"backfill,omitempty"`
	Parent        *Parent           `json:"parent,omitempty"`
	Worker        models.WorkerName `json:"worker,omitempty" doc:"Where a sticky run is kept"`
	PinnedTo      models.WorkerName `json:"pinned_to,omitempty" doc:"The worker that it was triggered for"`
	StartedAt     *time.Time        `json:"started_at,omitempty"`
	EndedAt       *time.Time        `json:"ended_at,omitempty"`
}

// Parent is the task that started a run.
type Parent struct {
	DagID  models.DagID  `json:"dag_id"`
	RunID  models.RunID  `json:"run_id"`
	TaskID models.TaskID `json:"task_id"`
}

// Ref returns the reference that names this run and no other.
func (r *Run) Ref() RunRef { return RunRef{DagID: r.DagID, RunID: r.RunID} }

// RunDetail is a run with its tasks. A mapped task is listed as its items, once it has any.
type RunDetail struct {
	Run
	Tasks []Task `json:"tasks"`
}

func runView(row *models.DagRun) Run {
	view := Run{
		DagID: row.DagID, RunID: row.RunID, State: row.State, Kind: row.Kind, Reason: row.Reason,
		LogicalDate: row.LogicalDate, IntervalStart: row.IntervalStart, IntervalEnd: row.IntervalEnd,
		Params: object(row.Params), Version: row.Version, Backfill: row.Backfill, Worker: row.Worker, PinnedTo: row.PinnedTo,
		StartedAt: row.StartedAt, EndedAt: row.EndedAt,
	}
	if parent := row.Parent; parent != nil {
		view.Parent = &Parent{DagID: parent.DagID, RunID: parent.RunID, TaskID: parent.TaskID}
	}
	return view
}

func object(text models.JSON) json.RawMessage { return json.RawMessage(cmp.Or(text, "{}")) }

// runDetail takes instances that are sorted by index within each task.
func runDetail(run *models.DagRun, graph *dag.Graph, instances []models.TaskInstance) RunDetail {
	byTask := make([][]*models.TaskInstance, len(graph.Tasks))
	for i := range instances {
		if at, ok := graph.Index(instances[i].TaskID); ok {
			byTask[at] = append(byTask[at], &instances[i])
		}
	}
	detail := RunDetail{Run: runView(run), Tasks: make([]Task, 0, len(instances))}
	for at, rows := range byTask {
		if len(rows) > 0 && rows[0].Items > 0 {
			rows = rows[1:min(len(rows), 1+rows[0].Items)]
		} else {
			rows = rows[:min(len(rows), 1)]
		}
		for _, row := range rows {
			detail.Tasks = append(detail.Tasks, taskView(row, &graph.Tasks[at]))
		}
	}
	return detail
}

// RunQuery selects runs.
type RunQuery struct {
	DagID models.DagID    `query:"dag_id"`
	State models.RunState `query:"state" enum:"queued,running,paused,success,failed,cancelled"`
	Limit int             `query:"limit" minimum:"0" doc:"0 for all"`
}

// Runs lists runs, the one created last first.
func (o *Ops) Runs(ctx context.Context, query RunQuery) ([]Run, error) {
	if query.DagID != "" {
		if _, err := o.findDag(ctx, query.DagID); err != nil {
			return nil, err
		}
	}
	rows, err := o.store.Runs(ctx, store.RunFilter{Dag: query.DagID, State: query.State, Limit: query.Limit})
	return views(rows, runView), err
}

// Run describes one run, with what each of its tasks waits for.
func (o *Ops) Run(ctx context.Context, ref RunRef) (RunDetail, error) {
	run, graph, err := o.findRun(ctx, ref)
	if err != nil {
		return RunDetail{}, err
	}
	instances, err := o.store.Instances(ctx, run.Key)
	if err != nil {
		return RunDetail{}, err
	}
	detail := runDetail(run, graph, instances)
	err = o.explain(ctx, run, &detail.Run, detail.Tasks)
	return detail, err
}

// findRun returns a run and the version that it is pinned to.
func (o *Ops) findRun(ctx context.Context, ref RunRef) (*models.DagRun, *dag.Graph, error) {
	filter := store.RunFilter{Dag: ref.DagID, RunID: ref.RunID, Limit: 1}
	if ref.RunID == latest {
		filter.RunID = ""
	}
	runs, err := o.store.Runs(ctx, filter)
	if err == nil && len(runs) == 0 {
		runs, err = o.runsOfDate(ctx, ref)
	}
	if err != nil {
		return nil, nil, err
	}
	run := slices.MaxFunc(runs, func(a, b models.DagRun) int { return cmp.Compare(a.Key, b.Key) })
	graph, err := o.store.Graph(ctx, run.Version)
	return &run, graph, err
}

func (o *Ops) runsOfDate(ctx context.Context, ref RunRef) ([]models.DagRun, error) {
	d, err := o.findDag(ctx, ref.DagID)
	if err != nil {
		return nil, err
	}
	if ref.RunID == latest {
		return nil, refuse(NotFound, "DAG %s has no runs yet", ref.DagID)
	}
	var runs []models.DagRun
	if first, last, notDate := parseSpan("", string(ref.RunID), d.Graph); notDate == nil {
		runs, err = o.store.Runs(ctx, store.RunFilter{Dag: ref.DagID, From: first, To: last, Limit: 1})
		if err == nil && len(runs) == 0 {
			runs, err = o.store.Runs(ctx, store.RunFilter{Dag: ref.DagID, From: first, To: endOfSecond(last), Limit: 1})
		}
	}
	if err == nil && len(runs) == 0 {
		err = refuse(NotFound, "DAG %s has no run %.250q: give a run id from `tideway runs list %s`, a logical date, or latest", ref.DagID, ref.RunID, ref.DagID)
	}
	return runs, err
}
