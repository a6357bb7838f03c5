package store

import (
	"context"

	"github.com/tideway-scheduler/tideway/models"
)

// Instance returns one task instance.
func (s *Store) Instance(ctx context.Context, key models.InstanceKey) (*models.TaskInstance, error) {
	var instance models.TaskInstance
	if err := s.read(ctx).Where(isInstance(key)).Take(&instance).Error; err != nil {
		return nil, wrap(err, "read task instance %s", key)
	}
	return &instance, nil
}

// Instances returns the task instances of a run, by task id and index.
func (s *Store) Instances(ctx context.Context, run models.RunKey) ([]models.TaskInstance, error) {
	var instances []models.TaskInstance
	err := s.read(ctx).Where("run_key = ?", run).Order("task_id, map_index").Find(&instances).Error
	return instances, wrap(err, "list the task instances of run %d", run)
}

// ItemOutputs returns the outputs of the first count items of a mapped task, in index order.
func (s *Store) ItemOutputs(ctx context.Context, run models.RunKey, task models.TaskID, count int) ([]models.JSON, error) {
	var outputs []models.JSON
	err := s.read(ctx).Model(&models.TaskInstance{}).Where("run_key = ? AND task_id = ? AND map_index BETWEEN 0 AND ?", run, task, count-1).
		Order("map_index").Pluck("outputs", &outputs).Error
	return outputs, wrap(err, "read the outputs of task %s", task)
}

// counted leaves out the instances that stand for a mapped task's items, and the items that are left over.
const counted = `i.items = 0 AND (i.map_index = -1 OR i.map_index <
	(SELECT w.items FROM task_instances w WHERE w.run_key = i.run_key AND w.task_id = i.task_id AND w.map_index = -1))`

// CountInstances returns how many of a run's task instances are in each state.
func (s *Store) CountInstances(ctx context.Context, run models.RunKey) (map[models.TaskState]int, error) {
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

// ActiveInstances returns up to limit instances of a run that are past pending and not finished, without their
// outputs. Those that run come first, then those that wait.
func (s *Store) ActiveInstances(ctx context.Context, run models.RunKey, limit int) ([]models.TaskInstance, error) {
	var instances []models.TaskInstance
	err := s.read(ctx).Omit("outputs", "item").
		Where("run_key = ? AND items = 0 AND state IN ('scheduled', 'queued', 'running', 'waiting', 'up_for_retry')", run).
		Order("CASE state WHEN 'running' THEN 0 WHEN 'waiting' THEN 1 ELSE 2 END, task_id, map_index").Limit(limit).Find(&instances).Error
	return instances, wrap(err, "list the active task instances of run %d", run)
}
