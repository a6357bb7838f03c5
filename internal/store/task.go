package store

import (
	"cmp"
	"context"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

func (s Tasks) Get(ctx context.Context, key models.InstanceKey) (*models.TaskInstance, error) {
	return takePointer[models.TaskInstance](s.read(ctx).Where(isInstance(key)), "read task instance %s", key)
}

// List returns the task instances of a run, by task id and index.
func (s Tasks) List(ctx context.Context, run models.RunKey) ([]models.TaskInstance, error) {
	query := s.read(ctx).Where("run_key = ?", run).Order("task_id, map_index")
	return findAll[models.TaskInstance](query, "list the task instances of run %d", run)
}

// itemOutputs returns the outputs of the first count items of a mapped task, in index order.
func (s Tasks) itemOutputs(ctx context.Context, run models.RunKey, task models.TaskID, count int) ([]models.JSON, error) {
	query := s.read(ctx).Raw("SELECT outputs FROM task_instances WHERE run_key = ? AND task_id = ? AND map_index BETWEEN 0 AND ? ORDER BY map_index", run, task, count-1)
	return findAll[models.JSON](query, "read the outputs of task %s", task)
}

// counted selects the instances i that count as work: ordinary tasks, and the current items of mapped tasks. It leaves
// out the instance that sums up a mapped task, and items that are left over from a longer list.
const counted = `i.items = 0 AND (i.map_index = -1 OR i.map_index <
	(SELECT w.items FROM task_instances w WHERE w.run_key = i.run_key AND w.task_id = i.task_id AND w.map_index = -1))`

// Count returns how many of a run's task instances are in each state.
func (s Tasks) Count(ctx context.Context, run models.RunKey) (map[models.TaskState]int, error) {
	var rows []struct {
		State models.TaskState
		Count int
	}
	err := s.read(ctx).Raw("SELECT i.state, count(*) AS count FROM task_instances i WHERE i.run_key = ? AND "+counted+" GROUP BY i.state", run).Scan(&rows).Error
	counts := make(map[models.TaskState]int, len(rows))
	for _, row := range rows {
		counts[row.State] = row.Count
	}
	return counts, wrap(err, "count the task instances of run %d", run)
}

// Active returns up to limit instances of a run that are neither pending nor finished, without their outputs. Running
// instances come first, then waiting ones.
func (s Tasks) Active(ctx context.Context, run models.RunKey, limit int) ([]models.TaskInstance, error) {
	query := s.read(ctx).Omit("outputs", "item").
		Where("run_key = ? AND items = 0 AND state IN ('scheduled', 'queued', 'running', 'waiting', 'up_for_retry')", run).
		Order("CASE state WHEN 'running' THEN 0 WHEN 'waiting' THEN 1 ELSE 2 END, task_id, map_index").Limit(limit)
	return findAll[models.TaskInstance](query, "list the active task instances of run %d", run)
}

// Outcome is the state and the times of a task in a run. A mapped task has one Outcome for all its items.
type Outcome struct {
	Run                models.RunKey
	Task               models.TaskID
	State              models.TaskState
	Excused            bool
	StartedAt, EndedAt *time.Time
}

// Outcomes returns the outcome of every task in these runs.
func (s Tasks) Outcomes(ctx context.Context, runs []models.RunKey) (outcomes []Outcome, err error) {
	// The rows are scanned by hand: there may be tens of thousands, and gorm's reflection would take most of the time.
	rows, err := s.read(ctx).Raw("SELECT run_key, task_id, state, excused, started_at, ended_at FROM task_instances WHERE run_key IN ? AND map_index = ?", runs, models.NoIndex).Rows()
	if err != nil {
		return nil, wrap(err, "read the results of tasks")
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		var o Outcome
		err = rows.Scan(&o.Run, &o.Task, &o.State, &o.Excused, &o.StartedAt, &o.EndedAt)
		outcomes = append(outcomes, o)
	}
	return outcomes, wrap(cmp.Or(err, rows.Err()), "read the results of tasks")
}

// Whole returns one instance for each task of a run, without its outputs. The items of mapped tasks are left out.
func (s Tasks) Whole(ctx context.Context, run models.RunKey) ([]models.TaskInstance, error) {
	query := s.read(ctx).Omit("outputs").Where("run_key = ? AND map_index = ?", run, models.NoIndex)
	return findAll[models.TaskInstance](query, "list the tasks of run %d", run)
}

// CountItems returns how many items of each mapped task of a run are in each state.
func (s Tasks) CountItems(ctx context.Context, run models.RunKey) ([]Count, error) {
	query := s.read(ctx).Raw("SELECT i.task_id AS name, i.state, count(*) AS count FROM task_instances i WHERE i.run_key = ? AND i.map_index >= 0 AND "+counted+
		" GROUP BY i.task_id, i.state", run)
	return scan[[]Count](query, "count the items of run %d", run)
}

// Items returns up to limit items of a mapped task, beginning at an index. An empty state selects all states.
func (s Tasks) Items(ctx context.Context, whole *models.TaskInstance, state models.TaskState, from, limit int) ([]models.TaskInstance, error) {
	query := s.read(ctx).Where(&models.TaskInstance{State: state}).
		Where("run_key = ? AND task_id = ? AND map_index >= ? AND map_index < ?", whole.RunKey, whole.TaskID, min(from, whole.Items), whole.Items).
		Order("map_index").Limit(limit)
	return findAll[models.TaskInstance](query, "list the items of task %s", whole.TaskID)
}
