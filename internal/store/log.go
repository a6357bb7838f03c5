package store

import (
	"cmp"
	"context"
	"math"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

// MaxLogChunk is the most that a worker puts in one chunk.
const MaxLogChunk = 256 << 10

// Append stores chunks of output. A chunk that is sent again must have the same content.
// Those of an attempt that has been deleted are dropped.
func (s Logs) Append(ctx context.Context, chunks ...models.LogChunk) error {
	return wrap(appendLog(s.db.WithContext(ctx), chunks), "store a task's output")
}

func appendLog(db *gorm.DB, chunks []models.LogChunk) error {
	for _, chunk := range chunks {
		err := db.Exec(`
			INSERT INTO log_chunks (run_key, task_id, map_index, number, position, content)
			SELECT run_key, task_id, map_index, number, ?, ? FROM attempts WHERE ?
			ON CONFLICT DO NOTHING`, chunk.Position, chunk.Content, isAttempt(chunk.AttemptKey)).Error
		if err != nil {
			return err
		}
	}
	return nil
}

// Read returns up to limit chunks of an attempt's output that begin at position from or later, in order.
func (s Logs) Read(ctx context.Context, key models.AttemptKey, from int64, limit int) ([]models.LogChunk, error) {
	var chunks []models.LogChunk
	err := s.read(ctx).Where("? AND position >= ?", isAttempt(key), from).Order("position").Limit(limit).Find(&chunks).Error
	return chunks, wrap(err, "read the log of attempt %s", key)
}

// LastChunks returns up to limit chunks of an attempt's output that begin before a position, or with 0 anywhere,
// the last one first.
func (s Logs) LastChunks(ctx context.Context, key models.AttemptKey, before int64, limit int) ([]models.LogChunk, error) {
	var chunks []models.LogChunk
	err := s.read(ctx).Where("? AND position < ?", isAttempt(key), cmp.Or(before, math.MaxInt64)).Order("position DESC").Limit(limit).Find(&chunks).Error
	return chunks, wrap(err, "read the log of attempt %s", key)
}

// End returns the position at which an attempt's stored output ends.
func (s Logs) End(ctx context.Context, key models.AttemptKey) (int64, error) {
	var end int64
	err := s.read(ctx).Raw("SELECT position + length(content) FROM log_chunks WHERE ? ORDER BY position DESC LIMIT 1", isAttempt(key)).Scan(&end).Error
	return end, wrap(err, "read the log of attempt %s", key)
}

// Cut deletes the chunks of an attempt's output that lie wholly between two positions.
func (s Logs) Cut(ctx context.Context, key models.AttemptKey, from, to int64) error {
	err := s.db.WithContext(ctx).Exec("DELETE FROM log_chunks WHERE ? AND position >= ? AND position + length(content) <= ?", isAttempt(key), from, to).Error
	return wrap(err, "cut the log of attempt %s", key)
}
