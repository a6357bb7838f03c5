package ops

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// viewer turns rows into what one actor may see of them. A row of one project can name a DAG of another project, as its
// sub-DAG, its parent or the target of a wait. The viewer leaves out the DAGs that the actor may not read.
type viewer struct {
	// shows reports whether a DAG may be named. For models.AnyDag it reports whether all may.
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

var quotedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[\pL\pN\pM_.-]+"`) })

// fileError removes the advice from an error that names a hidden DAG, since it may suggest that DAG's id or tasks.
func (v viewer) fileError(message string) string {
	isHidden := func(quoted string) bool { return !v.shows(models.DagID(strings.Trim(quoted, `"`))) }
	if cause, _, advises := strings.Cut(message, `": `); advises && slices.ContainsFunc(quotedName().FindAllString(message, -1), isHidden) {
		return cause + `"`
	}
	return message
}
