package store

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/models"
)

const (
	// protectFor is how long a protected hash is safe from deletion. It must outlast the publishing of a folder, and
	// any action that read a DAG just before the DAG's version was replaced.
	protectFor = 15 * time.Minute
	// forgetWorker is how long a worker that is gone stays listed.
	forgetWorker = 7 * 24 * time.Hour
	// blobsPerBatch is small because a blob may be large.
	blobsPerBatch = 50
)

// hold is a row of the table holds. It keeps the blob, tree or version with its hash from being deleted before Until.
type hold struct {
	Hash  models.Hash `gorm:"primaryKey"`
	Until time.Time
}

// protectHashes keeps blobs, trees or versions from being deleted as unused for a while, even if they do not exist yet.
// The lock on the cluster's row makes it wait for a batch of collectGarbage that is under way.
func (s *database) protectHashes(tx *gorm.DB, hashes []models.Hash) error {
	if err := lockCluster(tx); err != nil {
		return err
	}
	holds := make([]hold, 0, len(hashes))
	for hash := range setOf(hashes) {
		holds = append(holds, hold{Hash: hash, Until: s.Now().Add(protectFor)})
	}
	return insert(tx.Clauses(clause.OnConflict{UpdateAll: true}), holds)
}

// collectGarbage deletes the versions, trees and blobs that no DAG and no run refers to.
func (s Retention) collectGarbage(ctx context.Context, cleaned *Cleaned) error {
	db := s.db.WithContext(ctx)
	if err := db.Exec("DELETE FROM holds WHERE until < ?", s.Now()).Error; err != nil {
		return err
	}
	if err := db.Exec("DELETE FROM workers WHERE expires_at < ?", s.dialect.clock(-forgetWorker)).Error; err != nil {
		return err
	}
	named := func(column string) string {
		return "SELECT " + column + " FROM dags UNION SELECT " + column + " FROM dag_runs UNION SELECT " + column + " FROM attempts WHERE " + openAttempt
	}
	var trees int
	for _, kind := range []struct {
		table, named string
		batch        int
		count        *int
	}{
		{"dag_versions", named("version"), batchSize, &cleaned.Versions},
		{"trees", named("tree"), blobsPerBatch, &trees},
		{"blobs", "SELECT blob FROM tree_files UNION SELECT source FROM dag_versions UNION SELECT archive FROM uploads", blobsPerBatch, &cleaned.Files},
	} {
		// This query needs no lock: publishing protects a hash before it uses it, and the DELETE checks holds again.
		var unnamed []models.Hash
		if err := s.read(ctx).Raw("SELECT hash FROM " + kind.table + " EXCEPT SELECT * FROM (" + kind.named + " UNION SELECT hash FROM holds) named").Scan(&unnamed).Error; err != nil {
			return err
		}
		for batch := range slices.Chunk(unnamed, kind.batch) {
			err := db.Transaction(func(tx *gorm.DB) error {
				if err := lockCluster(tx); err != nil {
					return err
				}
				result := tx.Exec("DELETE FROM "+kind.table+" WHERE hash IN ? AND hash NOT IN (SELECT hash FROM holds)", batch)
				*kind.count += int(result.RowsAffected)
				return result.Error
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
