package ops

import (
	"cmp"
	"context"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type Pools struct {
	store    store.Pools
	attempts store.Attempts
}

type Pool struct {
	Name     models.PoolName `json:"name"`
	Slots    int             `json:"slots" doc:"-1 for no limit"`
	Used     int             `json:"used"`
	FromFile bool            `json:"from_file" doc:"The DAG folder's _pools.yaml defines it"`
}

type PoolSize struct {
	Slots int `json:"slots" minimum:"-1" maximum:"1000000000" doc:"0 pauses its tasks, and -1 means no limit"`
}

func (o Pools) List(ctx context.Context, paging Paging) (page Page[Pool], err error) {
	if err := needAnywhere(ctx, models.RoleRead); err != nil {
		return page, err
	}
	pools, err := o.all(ctx)
	if err != nil {
		return page, err
	}
	return paginate(&paging, pools, func(p *Pool) models.PoolName { return p.Name })
}

func (o Pools) all(ctx context.Context) ([]Pool, error) {
	rows, rowsErr := o.store.List(ctx)
	attempts, err := o.attempts.Open(ctx)
	used := slotsUsed(attempts)
	return mapRows(rows, func(p *models.Pool) Pool {
		return Pool{Name: p.Name, Slots: p.Slots, Used: used[p.Name], FromFile: p.FromFile}
	}), cmp.Or(rowsErr, err)
}

func slotsUsed(attempts []models.Attempt) map[models.PoolName]int {
	used := map[models.PoolName]int{}
	for i := range attempts {
		for _, claim := range attempts[i].Pools {
			if plan.Active(&attempts[i]) {
				used[claim.Pool] += claim.Slots
			}
		}
	}
	return used
}

func (o Pools) find(ctx context.Context, name models.PoolName) (Pool, error) {
	pools, err := o.all(ctx)
	if err != nil {
		return Pool{}, err
	}
	return findNamed(pools, "pool", name, func(p *Pool) models.PoolName { return p.Name })
}

// Set creates or resizes a pool.
func (o Pools) Set(ctx context.Context, name models.PoolName, size PoolSize) (Pool, error) {
	if err := cmp.Or(needAdmin(ctx), invalid("name", dag.CheckName(string(name)))); err != nil {
		return Pool{}, err
	}
	if err := o.store.Set(audited(ctx, auditEvent{action: "pool.set", target: string(name), detail: size}), name, size.Slots); err != nil {
		return Pool{}, refuseIfFromFile(err, name)
	}
	return readBack(Pool{Name: name, Slots: size.Slots}, func() (Pool, error) { return o.find(ctx, name) }), nil
}

// Delete removes a pool, and returns it as it was.
func (o Pools) Delete(ctx context.Context, name models.PoolName) (Pool, error) {
	if err := needAdmin(ctx); err != nil {
		return Pool{}, err
	}
	pool, err := o.find(ctx, name)
	if err != nil {
		return pool, err
	}
	return pool, refuseIfFromFile(o.store.Delete(audited(ctx, auditEvent{action: "pool.delete", target: string(name)}), name), name)
}

func refuseIfFromFile(err error, name models.PoolName) error {
	return refuseIf(err, store.ErrNotFound, Conflict, "pool %s is defined in the DAG folder's _pools.yaml: change it there", name)
}
