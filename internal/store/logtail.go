package store

import (
	"context"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/plain"
	"github.com/tideway-scheduler/tideway/models"
)

// tailWindow is how many bytes of the end of a log are looked at.
const tailWindow = 64 << 10

// Tail returns the end of an attempt's output as plain text, with at least so many lines if they are short.
func (s Logs) Tail(ctx context.Context, key models.AttemptKey, lines int) (string, error) {
	// A task that prints slowly has a chunk for each line.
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
