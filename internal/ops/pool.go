package ops

import (
	"context"
	"errors"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Pool is a pool and its use.
type Pool struct {
	Name     models.PoolName `json:"name"`
	Slots    int             `json:"slots" doc:"-1 for no limit"`
	Used     int             `json:"used"`
	FromFile bool            `json:"from_file" doc:"The DAG folder's _pools.yaml defines it"`
}

// PoolSize asks for a pool to have so many slots.
type PoolSize struct {
	Slots int `json:"slots" minimum:"-1" maximum:"1000000000" doc:"0 pauses its tasks, and -1 means no limit"`
}

// Pools lists all pools by name.
func (o *Ops) Pools(ctx context.Context) ([]Pool, error) {
	rows, err := o.store.Pools(ctx)
	if err != nil {
		return nil, err
	}
	attempts, err := o.store.OpenAttempts(ctx)
	used := map[models.PoolName]int{}
	for i := range attempts {
		for _, claim := range attempts[i].Pools {
			if plan.Active(&attempts[i]) {
				used[claim.Pool] += claim.Slots
			}
		}
	}
	return views(rows, func(p *models.Pool) Pool {
		return Pool{Name: p.Name, Slots: p.Slots, Used: used[p.Name], FromFile: p.FromFile}
	}), err
}

func (o *Ops) findPool(ctx context.Context, name models.PoolName) (Pool, error) {
	pools, err := o.Pools(ctx)
	if err != nil {
		return Pool{}, err
	}
	return named(pools, "pool", name, func(p *Pool) models.PoolName { return p.Name })
}

// SetPool creates or resizes a pool.
func (o *Ops) SetPool(ctx context.Context, name models.PoolName, size PoolSize) (Pool, error) {
	if err := dag.CheckName(string(name)); err != nil {
		return Pool{}, refuse(Invalid, "%v", err)
	}
	if err := o.store.SetPool(ctx, name, size.Slots); err != nil {
		return Pool{}, belongsToFile(err, name)
	}
	return o.findPool(ctx, name)
}

// DeletePool removes a pool, and returns it as it was.
func (o *Ops) DeletePool(ctx context.Context, name models.PoolName) (Pool, error) {
	pool, err := o.findPool(ctx, name)
	if err != nil {
		return pool, err
	}
	return pool, belongsToFile(o.store.DeletePool(ctx, name), name)
}

func belongsToFile(err error, name models.PoolName) error {
	if errors.Is(err, store.ErrNotFound) {
		return refuse(Conflict, "pool %s is defined in the DAG folder's _pools.yaml: change it there", name)
	}
	return err
}
