package store

import (
	"context"

	"github.com/tideway-scheduler/tideway/models"
)

// Pools returns all pools by name, never nil.
func (s *Store) Pools(ctx context.Context) ([]models.Pool, error) {
	pools := []models.Pool{}
	err := s.read(ctx).Order("name").Find(&pools).Error
	return pools, wrap(err, "list pools")
}
