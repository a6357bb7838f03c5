package store

import (
	"context"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// PastRun is a finished run, with the fields that are needed to forecast how long later runs will take.
type PastRun struct {
	RunKey models.RunKey
	DagID  models.DagID
	State  models.RunState
}

// Past looks at the last runs of each DAG, at most newest of them, and returns the finished ones, the newest first.
func (s Runs) Past(ctx context.Context, ids []models.DagID, newest int) ([]PastRun, error) {
	query := s.read(ctx).Table("dags d").Select("r.run_key, r.dag_id, r.state").
		Joins(`JOIN dag_runs r ON r.dag_id = d.id AND r.run_key >=
			coalesce((SELECT run_key FROM dag_runs WHERE dag_id = d.id ORDER BY run_key DESC LIMIT 1 OFFSET ?), 0)`, newest-1).
		Where("r.ended_at IS NOT NULL").Order("r.run_key DESC")
	runs, err := findIn[PastRun](query, "d.id", ids)
	return runs, wrap(err, "list past runs")
}

// PastTask is a task instance of a PastRun, with its last attempt if it had one.
type PastTask struct {
	models.InstanceKey
	State        models.TaskState
	Items, Tries int
	// Choice holds the outputs of an instance that had no attempt. For a switch they say which branch it chose.
	Choice models.JSON
	// Child, StartedAt and EndedAt come from the instance's last attempt.
	Child              models.DagID
	StartedAt, EndedAt *time.Time
}

// Past returns the task instances of these runs that succeeded or were skipped, with only the first few items of a
// mapped task. A cancelled instance is included if its run succeeded, where a false condition is the likely cause.
func (s Tasks) Past(ctx context.Context, runs []models.RunKey, items int) ([]PastTask, error) {
	query := s.read(ctx).Table("task_instances i").
		Select(`i.run_key, i.task_id, i.map_index, i.state, i.items, i.tries, CASE WHEN i.tries = 0 THEN i.outputs ELSE '' END AS choice,
			coalesce(a.child, '') AS child, a.started_at, a.ended_at`).
		Joins("LEFT JOIN attempts a ON a.run_key = i.run_key AND a.task_id = i.task_id AND a.map_index = i.map_index AND a.number = i.tries").
		Where(`i.map_index < ? AND (i.state IN ('success', 'skipped')
			OR i.state = 'cancelled' AND i.started_at IS NULL AND (SELECT state FROM dag_runs WHERE run_key = i.run_key) = 'success')`, items)
	tasks, err := findIn[PastTask](query, "i.run_key", runs)
	return tasks, wrap(err, "read the tasks of past runs")
}
