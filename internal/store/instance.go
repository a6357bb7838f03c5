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
