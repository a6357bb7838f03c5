package dagbag

import (
	"context"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// ReadFolder reads dir as if it took the place of the DAG folder, beside the uploads and the pools that the folder does
// not define. The report has all those pools, and paths within dir.
func ReadFolder(ctx context.Context, s *store.Store, dir string, formats ...dag.ProjectFormat) (*Report, error) {
	at := &location{typed: ".", formats: formats}
	if err := at.open(dir, ".", maxEntries); err != nil {
		return nil, err
	}
	l := newLoader(at)
	l.loadBelow(l.target)
	dags, err := s.Dags.List(ctx, store.DagFilter{})
	if err != nil {
		return nil, err
	}
	uploaded := map[models.DagID]bool{}
	dags = slices.DeleteFunc(dags, func(row models.Dag) bool {
		uploaded[row.ID] = row.Uploaded && !row.Missing
		return !row.Uploaded
	})
	for _, definition := range l.definitions {
		if id := definition.DAG.ID; uploaded[id] {
			l.errors = append(l.errors, dag.Problem{Position: definition.At, Message: fmt.Sprintf("the id %q belongs to an uploaded DAG: give this one another id", id)})
		}
	}
	if err := l.catalog.addPublished(ctx, s, slices.Values(dags), l.definitions); err != nil {
		return nil, err
	}
	pools, err := s.Pools.List(ctx)
	if err != nil {
		return nil, err
	}
	file := at.folder.readPools()
	pools = slices.DeleteFunc(pools, func(pool models.Pool) bool {
		return pool.FromFile || slices.ContainsFunc(file.pools, func(other models.Pool) bool { return other.Name == pool.Name })
	})
	pools = append(pools, file.pools...)
	l.catalog.pools, l.report.Pools, l.errors = pools, pools, append(l.errors, file.errors...)
	l.finish(s.Now())
	known, err := s.Dags.Errors(ctx)
	l.report.Errors = slices.DeleteFunc(l.report.Errors, func(problem dag.Problem) bool {
		at := slices.IndexFunc(known, func(fault models.DagError) bool {
			return fault.File == problem.File && fault.Message == problem.Message
		})
		if at >= 0 {
			l.report.StillBroken = append(l.report.StillBroken, known[at])
		}
		return at >= 0
	})
	return l.report, err
}

// Publication returns what would be published of the DAG, less the files that go with it.
func (e *Entry) Publication() store.Publication { return e.source.publications[e.index] }

// Trees returns the files that would go with each DAG that has any.
func (r *Report) Trees() (map[models.DagID]*models.Tree, error) {
	releases, err := r.releases(func(Entry) bool { return true })
	trees := map[models.DagID]*models.Tree{}
	for _, release := range releases {
		if release.Tree != "" {
			trees[release.Version.DagID] = release.files.tree
		}
	}
	return trees, err
}
