package store

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/plain"
	"github.com/tideway-scheduler/tideway/models"
)

// Append stores chunks of output. A chunk may be sent again, with the same content. The chunks of a deleted attempt are
// dropped.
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
	query := s.read(ctx).Where("? AND position >= ?", isAttempt(key), from).Order("position").Limit(limit)
	return findAll[models.LogChunk](query, "read the log of attempt %s", key)
}

// LastChunks returns up to limit chunks of an attempt's output, the last one first. Unless before is 0, it returns only
// chunks that begin before that position.
func (s Logs) LastChunks(ctx context.Context, key models.AttemptKey, before int64, limit int) ([]models.LogChunk, error) {
	query := s.read(ctx).Where("? AND position < ?", isAttempt(key), cmp.Or(before, math.MaxInt64)).Order("position DESC").Limit(limit)
	return findAll[models.LogChunk](query, "read the log of attempt %s", key)
}

// End returns the position at which an attempt's stored output ends.
func (s Logs) End(ctx context.Context, key models.AttemptKey) (int64, error) {
	query := s.read(ctx).Raw("SELECT position + length(content) FROM log_chunks WHERE ? ORDER BY position DESC LIMIT 1", isAttempt(key))
	return scan[int64](query, "read the log of attempt %s", key)
}

// Cut deletes the chunks of an attempt's output that lie wholly between two positions.
func (s Logs) Cut(ctx context.Context, key models.AttemptKey, from, to int64) error {
	err := s.db.WithContext(ctx).Exec("DELETE FROM log_chunks WHERE ? AND position >= ? AND position + length(content) <= ?", isAttempt(key), from, to).Error
	return wrap(err, "cut the log of attempt %s", key)
}

// tailWindow is the most bytes that Tail reads from the end of a log.
const tailWindow = 64 << 10

// Tail returns the end of an attempt's output as plain text. It holds at least the given number of lines, unless those
// exceed tailWindow.
func (s Logs) Tail(ctx context.Context, key models.AttemptKey, lines int) (string, error) {
	// lines+1 chunks are read, because a task that prints slowly has only one line in each chunk.
	chunks, err := s.LastChunks(ctx, key, 0, lines+1)
	var text []byte
	for i, chunk := range chunks {
		gap := i > 0 && chunk.Position+int64(len(chunk.Content)) != chunks[i-1].Position
		if gap || len(text) >= tailWindow {
			break
		}
		text = slices.Concat(chunk.Content, text)
	}
	return plain.Text(string(text[max(0, len(text)-tailWindow):])), err
}
