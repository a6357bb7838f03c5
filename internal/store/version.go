package store

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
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

// loadGraphs gives a stand-in for a version that cannot be decoded. The stand-in is not cached, since the row may be
// repaired.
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
		graph := dag.NewGraph(dag.DecodeOrStandIn(row.DagID, row.Compiled))
		if graphs[row.Hash] = graph; graph.Unreadable == nil {
			s.graphs.Add(row.Hash, graph)
		}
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

// insertVersions stores the versions that are not stored yet, and repairs those that are stored but damaged.
func insertVersions(tx *gorm.DB, publications []Publication) error {
	versions := make([]models.DagVersion, len(publications))
	for i := range publications {
		versions[i] = publications[i].Version
		versions[i].CompilerFormat = cmp.Or(versions[i].CompilerFormat, dag.CurrentFormat)
	}
	damaged, err := findDamaged(tx, versions)
	if err == nil {
		err = restoreVersions(tx, damaged)
	}
	if err != nil {
		return err
	}
	return insertNew(tx, versions)
}

// RepairVersions compares freshly compiled versions with their stored rows, and restores the rows that are damaged. It
// returns the DAGs of those rows.
func (t *Term) RepairVersions(ctx context.Context, versions []models.DagVersion) (repaired []models.DagID, err error) {
	// The batches are small because one version can take megabytes.
	const versionsPerQuery = 50
	for batch := range slices.Chunk(versions, versionsPerQuery) {
		damaged, err := findDamaged(t.read(ctx), batch)
		if len(damaged) > 0 {
			err = t.write(ctx, func(tx *gorm.DB) error { return restoreVersions(tx, damaged) })
		}
		if err != nil {
			return repaired, wrap(err, "check the stored DAG versions")
		}
		repaired = append(repaired, mapRows(damaged, func(v *models.DagVersion) models.DagID { return v.DagID })...)
	}
	return repaired, nil
}

// findDamaged returns the versions among fresh whose stored row has another text.
func findDamaged(db *gorm.DB, fresh []models.DagVersion) (damaged []models.DagVersion, err error) {
	byHash := make(map[models.Hash]*models.DagVersion, len(fresh))
	for i := range fresh {
		byHash[fresh[i].Hash] = &fresh[i]
	}
	rows, err := findIn[models.DagVersion](db, "hash", slices.Collect(maps.Keys(byHash)))
	for _, row := range rows {
		// Migration 3 has changed the text of the first release's versions, so for those only decoding can tell.
		if row.Compiled != byHash[row.Hash].Compiled && (row.CompilerFormat > 1 || dag.DecodeOrStandIn(row.DagID, row.Compiled).Unreadable != nil) {
			damaged = append(damaged, *byHash[row.Hash])
		}
	}
	return damaged, err
}

func restoreVersions(tx *gorm.DB, versions []models.DagVersion) error {
	for _, version := range versions {
		err := tx.Exec("UPDATE dag_versions SET compiled = ?, format = ? WHERE hash = ?", version.Compiled, version.Format, version.Hash).Error
		if err == nil {
			err = recordChange(tx, change{Kind: dagChanged, DagID: version.DagID})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
