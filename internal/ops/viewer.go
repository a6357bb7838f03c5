package ops

import (
	"context"
	"errors"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// viewer turns rows into what one actor may see of them. A row of one project can name a DAG of another project, as its
// sub-DAG, its parent or the target of a wait. The viewer leaves out the DAGs that the actor may not read.
type viewer struct {
	// shows reports whether the actor may see a DAG's id. For models.AnyDag it reports whether they may see all DAGs.
	shows func(models.DagID) bool
}

// viewer returns a viewer for one request. The viewer reads the database, so it must not be used within a transaction.
func (o *core) viewer(ctx context.Context) viewer {
	if mayRead(ctx, models.AllProjects) {
		return viewer{shows: func(models.DagID) bool { return true }}
	}
	known := map[models.DagID]bool{models.AnyDag: false}
	return viewer{shows: func(id models.DagID) bool {
		if _, asked := known[id]; !asked {
			// If the DAG's project cannot be read from the database, the DAG stays hidden.
			d, err := o.store.Dags.Get(ctx, id)
			known[id] = errors.Is(err, store.ErrNotFound) || err == nil && mayRead(ctx, d.Dag.Project)
		}
		return known[id]
	}}
}

func (v viewer) reason(cause *models.Cause) string { return cause.ShownTo(v.shows).String() }
