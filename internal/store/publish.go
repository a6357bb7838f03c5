package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/models"
)

// Published returns the row of every DAG, and the errors of the DAG folder by their place.
func (s *Store) Published(ctx context.Context) (dags []models.Dag, faults []models.DagError, err error) {
	if err = s.read(ctx).Order("id").Find(&dags).Error; err == nil {
		err = s.read(ctx).Order("file, line, col").Find(&faults).Error
	}
	return dags, faults, wrap(err, "read the published DAGs")
}

// PublishedCount returns the number of DAGs, missing ones included.
func (s *Store) PublishedCount(ctx context.Context) (int, error) {
	var count int64
	err := s.read(ctx).Model(&models.Dag{}).Count(&count).Error
	return int(count), wrap(err, "count DAGs")
}

// hold keeps hashes from being collected, so that what is found to be stored stays so until it is named.
func (t *Term) hold(ctx context.Context, hashes []models.Hash) error {
	return wrap(t.store.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error { return t.store.holdHashes(tx, hashes) }), "hold stored files")
}

// AbsentBlobs returns those of the hashes that name no blob, each once.
func (t *Term) AbsentBlobs(ctx context.Context, hashes []models.Hash) ([]models.Hash, error) {
	if err := t.hold(ctx, hashes); err != nil {
		return nil, err
	}
	wanted := setOf(hashes)
	found, err := findIn[models.Hash](t.store.read(ctx).Table("blobs").Select("hash"), "hash", slices.Collect(maps.Keys(wanted)))
	for _, hash := range found {
		delete(wanted, hash)
	}
	return slices.Sorted(maps.Keys(wanted)), wrap(err, "look for stored files")
}

// PutBlobs stores the content of files. It is not fenced: a blob does nothing until a tree or a version
// names it, and a large one would hold off a takeover.
func (t *Term) PutBlobs(ctx context.Context, blobs []models.Blob) error {
	for i := range blobs {
		if blobs[i].Content == nil {
			blobs[i].Content = []byte{}
		}
	}
	return wrap(insert(t.store.db.WithContext(ctx).Clauses(clause.OnConflict{DoNothing: true}), blobs), "store files")
}

// PutTrees stores those of the trees that are new. Their blobs must be stored already.
func (t *Term) PutTrees(ctx context.Context, trees []*models.Tree) error {
	const filesPerTransaction = 10 * batchSize
	absent := make(map[models.Hash]*models.Tree, len(trees))
	for _, tree := range trees {
		absent[tree.Hash] = tree
	}
	if err := t.hold(ctx, slices.Collect(maps.Keys(absent))); err != nil {
		return err
	}
	found, err := findIn[models.Hash](t.store.read(ctx).Table("trees").Select("hash"), "hash", slices.Collect(maps.Keys(absent)))
	if err != nil {
		return wrap(err, "look for stored file trees")
	}
	for _, hash := range found {
		delete(absent, hash)
	}
	for len(absent) > 0 {
		var rows []models.Tree
		var files []models.TreeFile
		for hash, tree := range absent {
			rows, files = append(rows, *tree), append(files, tree.Files...)
			if delete(absent, hash); len(files) >= filesPerTransaction {
				break
			}
		}
		err := t.transact(ctx, func(tx *gorm.DB) error {
			if err := insert(tx.Clauses(clause.OnConflict{DoNothing: true}), rows); err != nil {
				return err
			}
			return insert(tx.Clauses(clause.OnConflict{DoNothing: true}), files)
		})
		if err != nil {
			return wrap(err, "store file trees")
		}
	}
	return nil
}

// Publication is a DAG as its file defines it.
type Publication struct {
	Version      models.DagVersion
	Project      models.ProjectName
	File         string
	Tree         models.Hash
	ScheduleHash models.Hash
	// Paused applies only to a DAG that is new.
	Paused bool
}

// PublishDags creates or updates DAGs, a batch to a transaction. Their trees and sources must be stored
// already. A DAG is scheduled from at if it is new, was missing, or has a new schedule; its last tick stays.
func (t *Term) PublishDags(ctx context.Context, publications []Publication, at time.Time) error {
	upsert := clause.OnConflict{
		Columns: []clause.Column{{Name: "id"}},
		DoUpdates: append(
			clause.AssignmentColumns([]string{"project", "file", "version", "tree", "missing", "schedule_hash"}),
			clause.Assignments(map[string]any{
				"revision": gorm.Expr("dags.revision + 1"),
				"scheduled_since": gorm.Expr(`CASE WHEN dags.missing OR dags.schedule_hash <> excluded.schedule_hash
					THEN excluded.scheduled_since ELSE dags.scheduled_since END`),
			})...),
	}
	// Rows are locked in the order in which Commit locks them.
	sorted := slices.SortedFunc(slices.Values(publications), func(a, b Publication) int { return cmp.Compare(a.Version.DagID, b.Version.DagID) })
	for len(sorted) > 0 {
		var versions []models.DagVersion
		var rows []models.Dag
		var changes []change
		for size := 0; len(sorted) > 0 && len(rows) < batchSize && size < bytesPerTransaction; sorted = sorted[1:] {
			p := &sorted[0]
			size += len(p.Version.Compiled)
			versions = append(versions, p.Version)
			rows = append(rows, models.Dag{
				ID: p.Version.DagID, Project: p.Project, File: p.File, Version: p.Version.Hash, Tree: p.Tree, Paused: p.Paused,
				ScheduleHash: p.ScheduleHash, ScheduledSince: stored(at), Revision: 1, CreatedAt: stored(at),
			})
			changes = append(changes, change{Kind: dagChanged, DagID: p.Version.DagID})
		}
		err := t.write(ctx, func(tx *gorm.DB) error {
			if err := t.holdVersions(tx, rows); err != nil {
				return err
			}
			if err := insert(tx.Clauses(clause.OnConflict{DoNothing: true}), versions); err != nil {
				return err
			}
			if err := insert(tx.Clauses(upsert), rows); err != nil {
				return err
			}
			return note(tx, changes...)
		})
		if err != nil {
			return wrap(err, "publish DAGs")
		}
	}
	return nil
}

// holdVersions holds the versions of these DAGs, and what they replace: a run may be about to be pinned to that.
func (t *Term) holdVersions(tx *gorm.DB, dags []models.Dag) error {
	ids, hashes := make([]models.DagID, len(dags)), make([]models.Hash, len(dags))
	for i := range dags {
		ids[i], hashes[i] = dags[i].ID, dags[i].Version
	}
	replaced, err := findIn[models.Dag](tx.Select("version, tree"), "id", ids)
	if err != nil {
		return err
	}
	for i := range replaced {
		hashes = append(hashes, replaced[i].Version, replaced[i].Tree)
	}
	return t.store.holdHashes(tx, hashes)
}

// bytesPerTransaction keeps the sending of compiled DAGs well below stallTimeout.
const bytesPerTransaction = 4 << 20

// MarkMissing stops the scheduling of DAGs whose files no longer define them.
func (t *Term) MarkMissing(ctx context.Context, ids []models.DagID) error {
	for batch := range slices.Chunk(slices.Sorted(slices.Values(ids)), batchSize) {
		err := t.write(ctx, func(tx *gorm.DB) error {
			locked, err := findIn[models.DagID](tx.Table("dags").Select("id").Where("NOT missing").Order("id").Clauses(forUpdate), "id", batch)
			if err != nil || len(locked) == 0 {
				return err
			}
			if err := tx.Exec("UPDATE dags SET missing = ?, revision = revision + 1 WHERE id IN ?", true, locked).Error; err != nil {
				return err
			}
			changes := make([]change, len(locked))
			for i, id := range locked {
				changes[i] = change{Kind: dagChanged, DagID: id}
			}
			return note(tx, changes...)
		})
		if err != nil {
			return wrap(err, "mark DAGs as missing")
		}
	}
	return nil
}

// PublishPools sets pools, whoever set them before, and removes those of the named that came from the file.
func (t *Term) PublishPools(ctx context.Context, set []models.Pool, remove []models.PoolName) error {
	if len(set)+len(remove) == 0 {
		return nil
	}
	return wrap(t.write(ctx, func(tx *gorm.DB) error {
		if err := insert(tx.Clauses(clause.OnConflict{UpdateAll: true}), set); err != nil {
			return err
		}
		for batch := range slices.Chunk(remove, batchSize) {
			if err := tx.Exec("DELETE FROM pools WHERE from_file AND name IN ?", batch).Error; err != nil {
				return err
			}
		}
		return note(tx, change{Kind: poolsChanged})
	}), "publish pools")
}

// ReplaceDagErrors replaces the errors of each of the files. A file with none is clean from then on.
func (t *Term) ReplaceDagErrors(ctx context.Context, byFile map[string][]models.DagError) error {
	// A file may have a hundred errors.
	const filesPerTransaction = 100
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(byFile)), filesPerTransaction) {
		var files []string
		var rows []models.DagError
		for _, file := range batch {
			files = append(files, cleanText(file))
			for _, row := range byFile[file] {
				row.File, row.Message = cleanText(file), cleanText(row.Message)
				rows = append(rows, row)
			}
		}
		err := t.transact(ctx, func(tx *gorm.DB) error {
			if err := tx.Exec("DELETE FROM dag_errors WHERE file IN ?", files).Error; err != nil {
				return err
			}
			return insert(tx, rows)
		})
		if err != nil {
			return wrap(err, "record the errors of the DAG folder")
		}
	}
	return nil
}
