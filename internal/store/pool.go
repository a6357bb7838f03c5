package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

// List returns all pools by name, never nil.
func (s Pools) List(ctx context.Context) ([]models.Pool, error) {
	pools := []models.Pool{}
	err := s.read(ctx).Order("name").Find(&pools).Error
	return pools, wrap(err, "list pools")
}

// Set creates or resizes a pool. It fails with ErrNotFound for one that the DAG folder defines.
func (s Pools) Set(ctx context.Context, name models.PoolName, slots int) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		err := needRows(tx.Exec(`
			INSERT INTO pools (name, slots, from_file) VALUES (?, ?, FALSE)
			ON CONFLICT (name) DO UPDATE SET slots = excluded.slots WHERE NOT pools.from_file`, name, slots))
		if err != nil {
			return err
		}
		return recordChange(tx, change{Kind: poolsChanged})
	}), "set pool %s", name)
}

// Delete removes a pool that the DAG folder does not define.
func (s Pools) Delete(ctx context.Context, name models.PoolName) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if err := needRows(tx.Exec("DELETE FROM pools WHERE name = ? AND NOT from_file", name)); err != nil {
			return err
		}
		return recordChange(tx, change{Kind: poolsChanged})
	}), "delete pool %s", name)
}
