package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/models"
)

// batchSize keeps the bind parameters of a statement below the limits of both databases.
const batchSize = 500

// forUpdate locks the selected rows against other writers, but allows inserts of rows that refer to them. SQLite
// ignores the clause, since it locks the whole database at the start of a transaction.
var forUpdate = clause.Locking{Strength: "NO KEY UPDATE"}

// forDelete locks the selected rows against other writers, and also blocks inserts of rows that refer to them.
var forDelete = clause.Locking{Strength: "UPDATE"}

// findAll returns the rows of a query, as a slice that is never nil. action and args describe the query in an error.
func findAll[Row any](query *gorm.DB, action string, args ...any) (rows []Row, err error) {
	err = query.Find(&rows).Error
	return rows, wrap(err, action, args...)
}

// take returns the first row of a query, or fails with ErrNotFound.
func take[Row any](query *gorm.DB, action string, args ...any) (row Row, err error) {
	err = query.Take(&row).Error
	return row, wrap(err, action, args...)
}

func takePointer[Row any](query *gorm.DB, action string, args ...any) (*Row, error) {
	row, err := take[Row](query, action, args...)
	if err != nil {
		return nil, err
	}
	return &row, nil
}

// scan reads a query into a Result that need not be a model, such as a count. With no row, the result is zero.
func scan[Result any](query *gorm.DB, action string, args ...any) (result Result, err error) {
	err = query.Scan(&result).Error
	return result, wrap(err, action, args...)
}

// execIn runs a statement whose only parameter is a list of keys. A long list is split into batches.
func execIn[Key any](tx *gorm.DB, statement string, keys []Key) error {
	for batch := range slices.Chunk(keys, batchSize) {
		if err := tx.Exec(statement, batch).Error; err != nil {
			return err
		}
	}
	return nil
}

// findIn returns the rows of query whose column holds one of keys. A long list of keys is split into batches.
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

// insert inserts rows. Unlike gorm's Create, it accepts an empty slice.
func insert[Row any](tx *gorm.DB, rows []Row) error {
	if len(rows) == 0 {
		return nil
	}
	return tx.Create(rows).Error
}

// insertNew inserts the rows, and skips any that already exist.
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

func ignoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// cleanText replaces NUL bytes and invalid UTF-8, which Postgres refuses in a text column.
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

func mapRows[Row, Result any](rows []Row, convert func(*Row) Result) []Result {
	results := make([]Result, len(rows))
	for i := range rows {
		results[i] = convert(&rows[i])
	}
	return results
}

func setOf[T comparable](items []T) map[T]struct{} {
	set := make(map[T]struct{}, len(items))
	for _, item := range items {
		set[item] = struct{}{}
	}
	return set
}

// Window selects one page of a list that is ordered newest first. Its zero value selects the whole list.
type Window struct {
	// Projects selects the rows of these projects. Nil selects all rows, and an empty list selects none.
	Projects []models.ProjectName
	// Before, unless it is 0, selects the rows whose key is lower, for paging.
	Before int64
	// Limit is the most to return, or 0 for all.
	Limit int
}

// ofProjects selects the rows whose dag_id belongs to one of a list of projects.
const ofProjects = "dag_id IN (SELECT id FROM dags WHERE project IN ?)"

func (w Window) apply(query *gorm.DB, key, inProjects string) *gorm.DB {
	if w.Projects != nil {
		query = query.Where(inProjects, w.Projects)
	}
	if w.Before != 0 {
		query = query.Where(key+" < ?", w.Before)
	}
	if w.Limit > 0 {
		query = query.Limit(w.Limit)
	}
	return query.Order(key + " DESC")
}
