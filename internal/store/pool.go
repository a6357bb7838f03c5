package store

import (
	"context"

	"github.com/tideway-scheduler/tideway/models"
)

// List returns all pools, ordered by name. The slice is never nil.
func (s Pools) List(ctx context.Context) ([]models.Pool, error) {
	return findAll[models.Pool](s.read(ctx).Order("name"), "list pools")
}

// Set creates or resizes a pool. It fails with ErrNotFound if the DAG folder defines the pool.
func (s Pools) Set(ctx context.Context, name models.PoolName, slots int) error {
	err := s.writeChange(ctx, change{Kind: poolsChanged}, `
		INSERT INTO pools (name, slots, from_file) VALUES (?, ?, FALSE)
		ON CONFLICT (name) DO UPDATE SET slots = excluded.slots WHERE NOT pools.from_file`, name, slots)
	return wrap(err, "set pool %s", name)
}

// Delete removes a pool that the DAG folder does not define.
func (s Pools) Delete(ctx context.Context, name models.PoolName) error {
	err := s.writeChange(ctx, change{Kind: poolsChanged}, "DELETE FROM pools WHERE name = ? AND NOT from_file", name)
	return wrap(err, "delete pool %s", name)
}
