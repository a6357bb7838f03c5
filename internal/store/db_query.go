package store

import (
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// batchSize keeps the bind parameters of a statement below the limits of both databases.
const batchSize = 500

// forUpdate locks the selected rows against other writers, but not against rows that refer to them.
// SQLite drops the clause, and locks the whole database at the start of a transaction.
var forUpdate = clause.Locking{Strength: "NO KEY UPDATE"}

// forDelete also locks against new rows that would refer to them.
var forDelete = clause.Locking{Strength: "UPDATE"}

// findIn returns the rows of query whose column holds one of keys, however many those are.
func findIn[Row, Key any](query *gorm.DB, column string, keys []Key) ([]Row, error) {
	query = query.Session(&gorm.Session{})
	var rows []Row
	for batch := range slices.Chunk(keys, batchSize) {
		var found []Row
		if err := query.Where(column+" IN ?", batch).Find(&found).Error; err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	return rows, nil
}

// insert writes any number of rows, or none.
func insert[Row any](tx *gorm.DB, rows []Row) error {
	if len(rows) == 0 {
		return nil
	}
	return tx.Create(rows).Error
}

// insertNew writes those of the rows that do not exist.
func insertNew[Row any](tx *gorm.DB, rows []Row) error {
	return insert(tx.Clauses(clause.OnConflict{DoNothing: true}), rows)
}

// needRows returns the error of a statement, or ErrNotFound if it changed no row.
func needRows(result *gorm.DB) error {
	if result.Error == nil && result.RowsAffected == 0 {
		return ErrNotFound
	}
	return result.Error
}

// cleanText replaces what Postgres refuses in a text column.
func cleanText(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

// wrap adds the failed action to err, unless that is nil.
func wrap(err error, action string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(action, args...), err)
}

func setOf[T comparable](items []T) map[T]struct{} {
	set := make(map[T]struct{}, len(items))
	for _, item := range items {
		set[item] = struct{}{}
	}
	return set
}
