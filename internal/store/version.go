package store

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"weak"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Graph returns a compiled DAG. It is shared, and must not be changed.
func (s Versions) Graph(ctx context.Context, version models.Hash) (*dag.Graph, error) {
	if graph, cached := s.graphs.Get(version); cached {
		return graph, nil
	}
	graphs, err := s.Graphs(ctx, []models.Hash{version})
	if err == nil && graphs[version] == nil {
		err = wrap(ErrNotFound, "read DAG version %.12s", version)
	}
	return graphs[version], err
}

// Graphs returns shared compiled DAGs by hash, which must not be changed. A version that does not exist has no entry.
func (s Versions) Graphs(ctx context.Context, versions []models.Hash) (map[models.Hash]*dag.Graph, error) {
	graphs, err := s.loadGraphs(s.read(ctx), versions)
	return graphs, wrap(err, "read DAG versions")
}

// Share lets the store use a compiled DAG that the caller keeps in memory anyway and does not change, so that the
// process holds one copy and not two. The store keeps only a weak pointer to it.
func (s Versions) Share(version models.Hash, compiled *dag.DAG) {
	loan := weak.Make(compiled)
	if earlier, found := s.shared.Swap(version, loan); !found || earlier != loan {
		runtime.AddCleanup(compiled, func(lent *sync.Map) { lent.CompareAndDelete(version, loan) }, s.shared)
	}
}

func (s *database) sharedDag(version models.Hash) *dag.DAG {
	found, _ := s.shared.Load(version)
	loan, _ := found.(weak.Pointer[dag.DAG])
	return loan.Value()
}

// decodeError says that a stored DAG cannot be decoded. Unlike a failed query, it will not go away on a retry.
type decodeError struct{ error }

func (e decodeError) Unwrap() error { return e.error }

func (s *database) loadGraphs(db *gorm.DB, versions []models.Hash) (map[models.Hash]*dag.Graph, error) {
	graphs := make(map[models.Hash]*dag.Graph, len(versions))
	var uncached []models.Hash
	for version := range setOf(versions) {
		if graph, cached := s.graphs.Get(version); cached {
			graphs[version] = graph
		} else if compiled := s.sharedDag(version); compiled != nil {
			graphs[version] = dag.NewGraph(compiled)
			s.graphs.Add(version, graphs[version])
		} else {
			uncached = append(uncached, version)
		}
	}
	rows, err := findIn[models.DagVersion](db, "hash", uncached)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		compiled, err := dag.Decode(row.Compiled)
		if err != nil {
			return nil, wrap(decodeError{err}, "DAG %s", row.DagID)
		}
		graphs[row.Hash] = dag.NewGraph(compiled)
		s.graphs.Add(row.Hash, graphs[row.Hash])
	}
	return graphs, nil
}

// List returns the stored versions of a DAG, the newest first, without their compiled form. It leaves out the versions
// of a deleted DAG that had the same id.
func (s Versions) List(ctx context.Context, d *models.Dag) ([]models.DagVersion, error) {
	query := s.read(ctx).Omit("compiled").Where("dag_id = ? AND (hash = ? OR created_at >= ?)", d.ID, d.Version, d.CreatedAt)
	return findAll[models.DagVersion](query.Order("created_at DESC"), "list the versions of %s", d.ID)
}

// ByHash returns the versions with these hashes. A version that does not exist has no entry.
func (s Versions) ByHash(ctx context.Context, hashes []models.Hash) (map[models.Hash]models.DagVersion, error) {
	rows, err := findIn[models.DagVersion](s.read(ctx), "hash", hashes)
	versions := make(map[models.Hash]models.DagVersion, len(rows))
	for _, row := range rows {
		versions[row.Hash] = row
	}
	return versions, wrap(err, "read DAG versions")
}

// insertVersions stores the versions that are not stored yet.
func insertVersions(tx *gorm.DB, publications []Publication) error {
	versions := make([]models.DagVersion, len(publications))
	for i := range publications {
		versions[i] = publications[i].Version
		versions[i].CompilerFormat = cmp.Or(versions[i].CompilerFormat, dag.CurrentFormat)
	}
	return insertNew(tx, versions)
}
