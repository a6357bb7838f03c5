package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// RunPlace gives the DAG, id and project of a run that was looked up by its numeric key, and whether it has ended.
type RunPlace struct {
	RunRef
	Project models.ProjectName
	// DagName is the DAG's name in its own format, such as an Azkaban flow's, or "".
	DagName string
	// Stopping is set while the run is being cancelled or failed.
	Ended, Stopping bool
}

// Locate finds a run by its numeric key. Any role on the project is enough, since the caller's next operation on the
// run checks the role that it needs.
func (o Runs) Locate(ctx context.Context, key models.RunKey) (RunPlace, error) {
	if err := NeedSomeone(ctx); err != nil {
		return RunPlace{}, err
	}
	run, err := o.store.Runs.Get(ctx, key)
	var d *plan.DagFacts
	if err == nil {
		d, err = o.knownDag(ctx, run.DagID)
	}
	if err != nil {
		return RunPlace{}, refuseIf(err, store.ErrNotFound, NotFound, "there is no run with the number %d", key)
	}
	return RunPlace{
		RunRef: RunRef{DagID: run.DagID, RunID: run.RunID}, Project: d.Dag.Project, DagName: d.Graph.Name,
		Ended: run.State.Finished(), Stopping: run.Ending != "",
	}, nil
}

// Open returns the keys of a DAG's open runs, the oldest first.
func (o Runs) Open(ctx context.Context, id models.DagID) ([]models.RunKey, error) {
	if _, err := o.findDag(ctx, id, models.RoleRead, models.RoleExecute); err != nil {
		return nil, err
	}
	return o.store.Runs.OpenKeys(ctx, id)
}

// RunRecord is a run with the attempts of all its tasks.
type RunRecord struct {
	Run
	CreatedAt time.Time
	// Stopping is set while the run is being cancelled or failed.
	Stopping bool
	Skip     []models.TaskID
	// Graph is the version that the run is pinned to. Tasks has the same order as its tasks.
	Graph *dag.Graph
	Tasks []TaskRecord
}

// TaskRecord is a task without its outputs and items. Its attempts have only their times and results.
type TaskRecord struct {
	Task
	Attempts []Attempt
}

func (o Runs) Record(ctx context.Context, ref RunRef) (RunRecord, error) {
	found, err := o.findRun(ctx, ref, models.RoleRead)
	if err != nil {
		return RunRecord{}, err
	}
	record := o.viewer(ctx).record(found.run, found.graph)
	err = o.addTasks(ctx, &record)
	return record, err
}

// RecordsAt returns a DAG's runs, the newest first, skipping the first offset runs, and also the total number of runs.
// limit is capped at MaxPageSize. Tasks are filled in only for running runs.
func (o Runs) RecordsAt(ctx context.Context, id models.DagID, offset, limit int) (records []RunRecord, total int64, err error) {
	if _, err := o.findDag(ctx, id, models.RoleRead); err != nil {
		return nil, 0, err
	}
	rows, total, err := o.store.Runs.At(ctx, id, offset, min(limit, MaxPageSize))
	if err != nil {
		return nil, 0, err
	}
	graphs, err := o.store.Versions.Graphs(ctx, slices.Compact(mapRows(rows, func(run *models.DagRun) models.Hash { return run.Version })))
	for i := 0; err == nil && i < len(rows); i++ {
		// If the version is gone, the run has been deleted meanwhile.
		if graph := graphs[rows[i].Version]; graph != nil {
			record := o.viewer(ctx).record(&rows[i], graph)
			if record.State == models.RunRunning {
				err = o.addTasks(ctx, &record)
			}
			records = append(records, record)
		}
	}
	return records, total, err
}

func (v viewer) record(run *models.DagRun, graph *dag.Graph) RunRecord {
	return RunRecord{Run: v.run(run), CreatedAt: run.CreatedAt, Stopping: run.Ending != "", Skip: run.Skip, Graph: graph}
}

func (o Runs) addTasks(ctx context.Context, record *RunRecord) error {
	instances, instancesErr := o.store.Tasks.Whole(ctx, record.Key)
	attempts, err := o.store.Attempts.Times(ctx, record.Key)
	v := o.viewer(ctx)
	record.Tasks = mapRows(v.wholeTasks(record.Graph, instances), func(task *Task) TaskRecord { return TaskRecord{Task: *task} })
	for i := range attempts {
		if at, known := record.Graph.Index(attempts[i].TaskID); known {
			record.Tasks[at].Attempts = append(record.Tasks[at].Attempts, v.attempt(&attempts[i]))
		}
	}
	return cmp.Or(instancesErr, err)
}
