package ops

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// viewer turns rows into what one actor is shown of them. A row of one project can name a DAG of another, as a
// sub-DAG, a parent or the target of a wait, and the viewer leaves out those that the actor may not read.
type viewer struct {
	// shows reports whether a DAG may be named. For "" it reports whether all may.
	shows func(models.DagID) bool
}

// viewer returns one for a single request. It reads the database, so it must not be used within a transaction.
func (o *core) viewer(ctx context.Context) viewer {
	if mayRead(ctx, models.AllProjects) {
		return viewer{shows: func(models.DagID) bool { return true }}
	}
	known := map[models.DagID]bool{"": false}
	return viewer{shows: func(id models.DagID) bool {
		if _, asked := known[id]; !asked {
			// A DAG whose project cannot be found out stays hidden.
			d, err := o.store.Dags.Get(ctx, id)
			known[id] = errors.Is(err, store.ErrNotFound) || err == nil && mayRead(ctx, d.Dag.Project)
		}
		return known[id]
	}}
}

func (v viewer) reason(stored string) string { return plan.Conceal(stored, v.shows) }

var quotedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[\pL\pN\pM_.-]+"`) })

// fileError leaves out the advice of an error that names a hidden DAG, since that suggests its id or what it contains.
func (v viewer) fileError(message string) string {
	isHidden := func(quoted string) bool { return !v.shows(models.DagID(strings.Trim(quoted, `"`))) }
	if cause, _, advises := strings.Cut(message, `": `); advises && slices.ContainsFunc(quotedName().FindAllString(message, -1), isHidden) {
		return cause + `"`
	}
	return message
}
