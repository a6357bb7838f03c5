package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// Range returns up to most bytes of a try's log from any position, and the position after them. A line marks where
// output was dropped, and a last line gives the reason if the try did not succeed. The log of a try that has not begun
// is empty.
func (o Logs) Range(ctx context.Context, ref TaskRef, try int, from, most int64) (content []byte, next int64, err error) {
	found, err := o.findTask(ctx, ref, itemIfMapped, models.RoleRead)
	if err != nil {
		return nil, from, err
	}
	key := models.AttemptKey{InstanceKey: found.row.InstanceKey, Number: cmp.Or(try, found.row.Tries)}
	// The attempt is read before its log: if it has ended by then, the log that is read next is complete.
	last, err := o.reasonChunk(ctx, key)
	if err != nil {
		return nil, from, err
	}
	next = from
	take := func(chunks ...models.LogChunk) {
		for i := 0; i < len(chunks) && most > 0; i++ {
			chunk := &chunks[i]
			if chunk.Position > next {
				content, next = appendGap(content, chunk.Position-next), chunk.Position
			}
			rest := chunk.Content[min(next-chunk.Position, int64(len(chunk.Content))):]
			taken := min(most, int64(len(rest)))
			content, next, most = append(content, rest[:taken]...), next+taken, most-taken
		}
	}
	// The chunk that holds the position may begin before it.
	chunks, err := o.store.Logs.LastChunks(ctx, key, from+1, 1)
	for take(chunks...); err == nil && most > 0; take(chunks...) {
		if chunks, err = o.store.Logs.Read(ctx, key, next, chunksPerPage); len(chunks) == 0 {
			take(last)
			break
		}
	}
	return content, next, err
}

// reasonChunk returns an attempt's reason as a chunk at the end of its log. It is empty until the attempt has ended.
func (o Logs) reasonChunk(ctx context.Context, key models.AttemptKey) (chunk models.LogChunk, _ error) {
	attempts, err := o.store.Attempts.List(ctx, key.InstanceKey)
	at := slices.IndexFunc(attempts, func(a models.Attempt) bool { return a.Number == key.Number && !a.State.Open() && a.Cause != nil })
	if at < 0 {
		return chunk, err
	}
	if chunk.Position, err = o.store.Logs.End(ctx, key); chunk.Position > 0 {
		chunk.Content = []byte("\n")
	}
	chunk.Content = fmt.Appendf(chunk.Content, "tideway: %s\n", o.viewer(ctx).reason(attempts[at].Cause))
	return chunk, err
}
