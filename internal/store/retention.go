package store

import (
	"context"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/models"
)

// The sizes of the batches in which history is deleted. Each batch is a transaction of its own.
const (
	runsPerBatch   = 200
	rowsPerBatch   = 10_000
	chunksPerBatch = 500
)

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// Cleaned counts what Clean has deleted.
type Cleaned struct {
	Runs     int `json:"runs"`
	Versions int `json:"versions"`
	Files    int `json:"files"`
}

// expired selects the finished runs r that ended before a time and are no longer needed. A run is needed if
// depends_on_past may look at it as the previous run, with or without manual runs being counted. It is also needed
// while a dag task may be waiting for it, and while its DAG has a running backfill. A run that went ahead of a
// catch-up is needed until the catch-up has passed its tick, which would otherwise get a second run.
const expired = `r.ended_at < ? AND r.state IN ('success', 'failed', 'cancelled')
	AND (SELECT n.ended_at FROM dag_runs n WHERE n.dag_id = r.dag_id AND n.logical_date > r.logical_date
		ORDER BY n.logical_date LIMIT 1) IS NOT NULL
	AND (r.kind NOT IN ('scheduled', 'backfill') OR (SELECT n.ended_at FROM dag_runs n WHERE n.dag_id = r.dag_id
		AND n.logical_date > r.logical_date AND n.` + isTick + ` ORDER BY n.logical_date LIMIT 1) IS NOT NULL)
	AND (r.kind <> 'sub' OR r.dag_id NOT IN (SELECT child FROM attempts WHERE ` + openAttempt + `))
	AND (r.kind <> 'scheduled' OR NOT EXISTS (SELECT 1 FROM dags d WHERE d.id = r.dag_id AND d.last_tick < r.interval_end))
	AND r.dag_id NOT IN (SELECT dag_id FROM backfills WHERE state = 'running')`

// recordDeletedTicks widens each DAG's range of deleted dates to take in the runs that are about to be deleted.
const recordDeletedTicks = `INSERT INTO deleted_ticks AS known (dag_id, first_date, last_date)
	SELECT dag_id, min(logical_date), max(logical_date) FROM dag_runs WHERE run_key IN ? AND ` + isTick + `
	GROUP BY dag_id ORDER BY dag_id
	ON CONFLICT (dag_id) DO UPDATE SET
		first_date = CASE WHEN excluded.first_date < known.first_date THEN excluded.first_date ELSE known.first_date END,
		last_date = CASE WHEN excluded.last_date > known.last_date THEN excluded.last_date ELSE known.last_date END`

// DeletedTicks is the range of logical dates in which Clean has deleted a DAG's scheduled and backfill runs.
type DeletedTicks struct {
	FirstDate, LastDate time.Time
}

// Includes reports whether a date lies in the range.
func (d DeletedTicks) Includes(date time.Time) bool {
	return !date.Before(d.FirstDate) && !date.After(d.LastDate)
}

// DeletedTicks returns a DAG's range, which is zero if none of its runs was deleted.
func (s Dags) DeletedTicks(ctx context.Context, id models.DagID) (DeletedTicks, error) {
	query := s.read(ctx).Raw("SELECT first_date, last_date FROM deleted_ticks WHERE dag_id = ?", id)
	return scan[DeletedTicks](query, "look up the deleted runs of %s", id)
}

// CountExpired returns how many runs Clean would delete.
func (s Retention) CountExpired(ctx context.Context, before time.Time) (int, error) {
	return scan[int](s.read(ctx).Raw("SELECT count(*) FROM dag_runs r WHERE "+expired, stored(before)), "count old runs")
}

// Clean deletes the runs that ended before a time, unless that time is zero, and then the versions and files that
// nothing refers to. It is safe to interrupt: at worst a few old runs have lost their logs and attempts. progress, if
// not nil, is called after each batch of runs.
func (s Retention) Clean(ctx context.Context, before time.Time, progress func(Cleaned)) (cleaned Cleaned, err error) {
	if !before.IsZero() {
		err = s.deleteRuns(ctx, gorm.Expr(expired, stored(before)), stored(before), func(deleted int) {
			if cleaned.Runs += deleted; progress != nil {
				progress(cleaned)
			}
		})
		if err == nil {
			err = s.deleteOldRecords(ctx, stored(before))
		}
	}
	if err != nil {
		return cleaned, wrap(err, "delete old runs")
	}
	err = s.collectGarbage(ctx, &cleaned)
	return cleaned, wrap(err, "delete unused versions and files")
}

// deleteRuns deletes the matching runs r that ended before a time, and calls report after each batch.
func (s *database) deleteRuns(ctx context.Context, match clause.Expr, before time.Time, report func(deleted int)) error {
	for after := models.RunKey(0); ; {
		var keys []models.RunKey
		err := s.read(ctx).Table("dag_runs r").Where("r.run_key > ? AND ?", after, match).Order("r.run_key").Limit(runsPerBatch).Pluck("r.run_key", &keys).Error
		if err != nil || len(keys) == 0 {
			return err
		}
		after = keys[len(keys)-1]
		for len(keys) > 0 {
			var deleted int
			if keys, deleted, err = s.deleteSome(ctx, keys, before); err != nil {
				return err
			}
			if deleted > 0 {
				report(deleted)
			}
		}
	}
}

// deleteSome deletes one batch of these runs' rows, the logs first, and returns the runs that still have rows. It
// leaves alone a run that a person has reopened meanwhile.
func (s *database) deleteSome(ctx context.Context, keys []models.RunKey, before time.Time) (left []models.RunKey, deleted int, err error) {
	const attemptKey = "run_key, task_id, map_index, number"
	err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		err := tx.Table("dag_runs").Where("run_key IN ? AND ended_at < ?", keys, before).Order("run_key").Clauses(forDelete).Pluck("run_key", &left).Error
		if err != nil || len(left) == 0 {
			return err
		}
		for _, part := range []struct {
			table, key string
			limit      int64
		}{{"log_chunks", attemptKey + ", position", chunksPerBatch}, {"attempts", attemptKey, rowsPerBatch}} {
			result := tx.Exec("DELETE FROM "+part.table+" WHERE ("+part.key+") IN (SELECT "+part.key+" FROM "+part.table+" WHERE run_key IN ? LIMIT ?)", left, part.limit)
			if result.Error != nil || result.RowsAffected == part.limit {
				return result.Error
			}
		}
		// A run is deleted together with all its task instances, or it would seem to have tasks left to do.
		var last models.RunKey
		if err := tx.Raw("SELECT run_key FROM task_instances WHERE run_key IN ? ORDER BY run_key LIMIT 1 OFFSET ?", left, rowsPerBatch).Scan(&last).Error; err != nil {
			return err
		}
		for deleted < len(left) && (last == 0 || left[deleted] <= last) {
			deleted++
		}
		if err := tx.Exec(recordDeletedTicks, left[:deleted]).Error; err != nil {
			return err
		}
		return tx.Exec("DELETE FROM dag_runs WHERE run_key IN ?", left[:deleted]).Error
	})
	if err != nil {
		return nil, 0, err
	}
	return left[deleted:], deleted, nil
}

func (s Retention) deleteOldRecords(ctx context.Context, before time.Time) error {
	for _, statement := range []string{
		"DELETE FROM dropped_ticks AS t WHERE last_tick < ? AND NOT " + isAhead,
		"DELETE FROM missed_deadlines WHERE deadline < ?",
		"DELETE FROM backfills WHERE ended_at < ?",
		"DELETE FROM workers WHERE state = 'stopped' AND expires_at < ?",
	} {
		if err := s.db.WithContext(ctx).Exec(statement, before).Error; err != nil {
			return err
		}
	}
	return s.deleteOldNotifications(ctx, before)
}

// Vacuum maintains a busy Postgres, for which autovacuum's one run a minute is too seldom. It vacuums the changes
// table, whose dead rows would slow every pass. It also analyses the tables that have doubled in size, so that Postgres
// drops the query plans that it made while they were small.
func (s Retention) Vacuum(ctx context.Context) error {
	if s.Embedded() {
		return nil
	}
	db := s.db.WithContext(ctx)
	// The schema is named, since behind a pooler the search_path holds only in a transaction, where VACUUM cannot run.
	var schema string
	err := db.Raw("SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = 'changes'::regclass").Scan(&schema).Error
	if err == nil {
		err = db.Exec("VACUUM (SKIP_LOCKED, TRUNCATE FALSE) " + schema + ".changes").Error
	}
	if err != nil {
		return wrap(err, "vacuum the changes")
	}
	var grown []string
	err = db.Raw(`
		SELECT relname FROM pg_class
		WHERE oid = ANY ('{dag_runs, task_instances, attempts, log_chunks}'::regclass[]::oid[])
			AND pg_relation_size(oid) / current_setting('block_size')::int > 2 * relpages::bigint + 16`).Scan(&grown).Error
	for i := 0; err == nil && i < len(grown); i++ {
		err = db.Exec("ANALYZE (SKIP_LOCKED) " + grown[i]).Error
	}
	return wrap(err, "analyse the tables")
}
