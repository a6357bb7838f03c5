package worker

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tideway-scheduler/tideway/models"
)

// runCache spares each task of a run a query for the run's dates and parameters.
type runCache struct {
	rows *lru.Cache[models.RunKey, *models.DagRun]
}

func newRunCache() *runCache {
	rows, _ := lru.New[models.RunKey, *models.DagRun](256) // Fails only for a size below 1.
	return &runCache{rows: rows}
}

func (c *runCache) get(ctx context.Context, w *worker, key models.RunKey, revision int64) (*models.DagRun, error) {
	if run, cached := c.rows.Get(key); cached && run.Revision == revision {
		return run, nil
	}
	run, err := fetch(ctx, w, func(ctx context.Context) (*models.DagRun, error) { return w.Store.Runs.Get(ctx, key) })
	if err == nil {
		c.rows.Add(key, run)
	}
	return run, err
}
