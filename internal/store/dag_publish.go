package store

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Published returns the row of every DAG, and the errors of the DAG folder ordered by file and position.
func (s Dags) Published(ctx context.Context) (dags []models.Dag, faults []models.DagError, err error) {
	if dags, err = s.List(ctx, DagFilter{}); err == nil {
		faults, err = s.Errors(ctx)
	}
	return dags, faults, err
}

// PublishedCount returns the number of DAGs, missing ones included.
func (s Dags) PublishedCount(ctx context.Context) (int, error) {
	return scan[int](s.read(ctx).Raw("SELECT count(*) FROM dags"), "count DAGs")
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
	Origin Origin
}

func (p *Publication) row(at time.Time) models.Dag {
	return models.Dag{
		ID: p.Version.DagID, Project: p.Project, File: p.File, Version: p.Version.Hash, Tree: p.Tree, Paused: p.Paused,
		ScheduleHash: p.ScheduleHash, ScheduledSince: stored(at), ScheduleChangedAt: stored(at), Revision: 1, CreatedAt: stored(at),
	}
}

// Over returns the DAG's row as it would be after publishing, without writing it. before is the DAG as it is stored, or
// nil for a new DAG. The logic must match the SQL in upsertDags.
func (p *Publication) Over(before *plan.DagFacts, at time.Time) models.Dag {
	row := p.row(at)
	if before == nil {
		return row
	}
	old := &before.Dag
	row.Paused, row.Lock, row.LastTick, row.Revision, row.CreatedAt = old.Paused, old.Lock, old.LastTick, old.Revision+1, old.CreatedAt
	row.CopyOf, row.Seed = old.CopyOf, old.Seed
	if old.ScheduleHash == row.ScheduleHash {
		row.ScheduleChangedAt = old.ScheduleChangedAt
	}
	if !old.Missing && (old.ScheduleHash == row.ScheduleHash || before.Schedule != nil) {
		row.ScheduledSince = old.ScheduledSince
	}
	return row
}

// sortedByID returns the publications in the order in which Commit locks DAGs, so that the two cannot deadlock.
func sortedByID(publications []Publication) []Publication {
	return slices.SortedFunc(slices.Values(publications), func(a, b Publication) int { return cmp.Compare(a.Version.DagID, b.Version.DagID) })
}

// inBatches splits the publications, so that the transaction of each batch stays well below stallTimeout.
func inBatches(publications []Publication) iter.Seq[[]Publication] {
	const bytesPerBatch = 4 << 20
	return func(yield func([]Publication) bool) {
		for rest := publications; len(rest) > 0; {
			count := 0
			for size := 0; count < min(len(rest), batchSize) && size < bytesPerBatch; count++ {
				size += len(rest[count].Version.Compiled)
			}
			if !yield(rest[:count]) {
				return
			}
			rest = rest[count:]
		}
	}
}

// PublishDags creates or updates DAGs of the folder, in one transaction for each batch. Their trees and sources must be
// stored already. It skips a DAG whose id belongs to an upload.
func (t *Term) PublishDags(ctx context.Context, publications []Publication, at time.Time) error {
	for batch := range inBatches(sortedByID(publications)) {
		rows := mapRows(batch, func(p *Publication) models.Dag { return p.row(at) })
		err := t.write(ctx, func(tx *gorm.DB) error {
			if err := t.protectVersions(tx, rows); err != nil {
				return err
			}
			if err := insertVersions(tx, batch); err != nil {
				return err
			}
			return upsertWithOrigins(tx, batch, rows, at)
		})
		if err != nil {
			return wrap(err, "publish DAGs")
		}
	}
	return nil
}

// upsertDags writes the rows of DAGs. A DAG is scheduled from now on if it is new, was missing, or has a new schedule.
// Its last tick is kept.
func upsertDags(tx *gorm.DB, rows []models.Dag) error {
	upsert := clause.OnConflict{
		Columns: []clause.Column{{Name: "id"}},
		DoUpdates: append(
			clause.AssignmentColumns([]string{"project", "file", "uploaded", "version", "tree", "missing", "schedule_hash"}),
			clause.Assignments(map[string]any{
				"revision": gorm.Expr("dags.revision + 1"),
				"scheduled_since": gorm.Expr(`CASE WHEN dags.missing
					OR dags.schedule_hash <> excluded.schedule_hash AND NOT EXISTS (SELECT 1 FROM schedules WHERE dag_id = dags.id)
					THEN excluded.scheduled_since ELSE dags.scheduled_since END`),
				"schedule_changed_at": gorm.Expr(`CASE WHEN dags.schedule_hash <> excluded.schedule_hash
					THEN excluded.schedule_changed_at ELSE dags.schedule_changed_at END`),
			})...),
		Where: clause.Where{Exprs: []clause.Expression{gorm.Expr("NOT (dags.uploaded OR excluded.uploaded) OR dags.project = excluded.project AND (dags.missing OR dags.uploaded = excluded.uploaded)")}},
	}
	if err := insert(tx.Clauses(upsert), rows); err != nil {
		return err
	}
	return recordChange(tx, mapRows(rows, func(d *models.Dag) change { return change{Kind: dagChanged, DagID: d.ID} })...)
}

// protectVersions keeps the new versions of these DAGs from being deleted as unused. It also protects the versions that
// they replace, since a run may be about to be created from one of them.
func (s *database) protectVersions(tx *gorm.DB, dags []models.Dag) error {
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
	return s.protectHashes(tx, hashes)
}

// MarkMissing stops the scheduling of DAGs that the folder no longer defines.
func (t *Term) MarkMissing(ctx context.Context, ids []models.DagID) error {
	for batch := range slices.Chunk(slices.Sorted(slices.Values(ids)), batchSize) {
		err := t.write(ctx, func(tx *gorm.DB) error {
			locked, err := findIn[models.DagID](tx.Table("dags").Select("id").Where("NOT missing AND NOT uploaded").Order("id").Clauses(forUpdate), "id", batch)
			if err != nil {
				return err
			}
			return markMissing(tx, locked)
		})
		if err != nil {
			return wrap(err, "mark DAGs as missing")
		}
	}
	return nil
}

// markMissing marks DAGs as missing. The caller must have locked their rows.
func markMissing(tx *gorm.DB, ids []models.DagID) error {
	if err := execIn(tx, "UPDATE dags SET missing = TRUE, revision = revision + 1 WHERE id IN ?", ids); err != nil {
		return err
	}
	return recordChange(tx, mapRows(ids, func(id *models.DagID) change { return change{Kind: dagChanged, DagID: *id} })...)
}

// PublishPools sets the pools of the pools file, even if a user created them first. It removes the named pools only if
// they came from the file.
func (t *Term) PublishPools(ctx context.Context, set []models.Pool, remove []models.PoolName) error {
	if len(set)+len(remove) == 0 {
		return nil
	}
	return wrap(t.write(ctx, func(tx *gorm.DB) error {
		if err := insert(tx.Clauses(clause.OnConflict{UpdateAll: true}), set); err != nil {
			return err
		}
		if err := execIn(tx, "DELETE FROM pools WHERE from_file AND name IN ?", remove); err != nil {
			return err
		}
		return recordChange(tx, change{Kind: poolsChanged})
	}), "publish pools")
}

// ReplaceDagErrors replaces the stored errors of each file in byFile. An empty list clears the file's errors.
func (t *Term) ReplaceDagErrors(ctx context.Context, byFile map[string][]models.DagError) error {
	// The batch is small because each file may have a hundred errors.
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
