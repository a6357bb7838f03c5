package ops

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/models"
)

// Logs are the output of attempts.
type Logs struct {
	*core
	auth auth.Authenticator
}

// chunksPerPage bounds one LogPage to a few megabytes.
const chunksPerPage = 32

type LogQuery struct {
	TaskRef
	Try    int   `query:"try" minimum:"0" doc:"The newest if 0"`
	From   int64 `query:"from" minimum:"0" doc:"The next of the previous page"`
	Tail   int   `query:"tail" minimum:"0" doc:"Begin so many lines before the end, as far as one page reaches"`
	Before int64 `query:"before" minimum:"0" doc:"With tail, end here: the start of the page that is to follow"`
}

// LogPage is a part of an attempt's log.
type LogPage struct {
	RunID     models.RunID     `json:"run_id"`
	TaskState models.TaskState `json:"task_state"`
	// Try is 0 while the task has had no attempt.
	Try     int    `json:"try"`
	Tries   int    `json:"tries"`
	Content []byte `json:"content"`
	Start   int64  `json:"start" doc:"Where the content begins; 0 at the beginning of the log"`
	Next    int64  `json:"next"`
	More    bool   `json:"more" doc:"The next page is there already"`
	Ended   bool   `json:"ended" doc:"The attempt has ended, and this is its last page"`
	// Reason says how the attempt ended. If the task has had no attempt, it is the task's reason.
	Reason string `json:"reason,omitempty"`
	Child  *Child `json:"child,omitempty" doc:"The run that the attempt started, whose tasks have the logs"`
}

// Read returns a page of a log. Where output was dropped because the log was too large, a line says so.
func (o Logs) Read(ctx context.Context, query LogQuery) (LogPage, error) {
	found, err := o.findTask(ctx, query.TaskRef, itemIfMapped, models.RoleRead)
	if err != nil {
		return LogPage{}, err
	}
	row, v := found.row, o.viewer(ctx)
	page := LogPage{RunID: found.run.RunID, TaskState: row.State, Try: cmp.Or(query.Try, row.Tries), Tries: row.Tries, Content: []byte{}, Next: query.From}
	if page.Try == 0 {
		page.Reason = v.reason(row.Cause)
		return page, nil
	}
	// The attempt is read before its log: if it has ended by then, the log that is read next is complete.
	attempts, err := o.store.Attempts.List(ctx, row.InstanceKey)
	if err != nil {
		return page, err
	}
	at := slices.IndexFunc(attempts, func(a models.Attempt) bool { return a.Number == page.Try })
	if at < 0 {
		return page, refuse(NotFound, "task %s has no try %d: its count of tries is %d", nameOf(row.InstanceKey), page.Try, row.Tries)
	}
	attempt := &attempts[at]
	page.Child = v.child(attempt)
	if err := o.fillPage(ctx, &page, attempt.AttemptKey, &query); err != nil {
		return page, err
	}
	if page.Ended = !page.More && query.Before == 0 && !attempt.State.Open(); page.Ended {
		page.Reason = v.reason(attempt.Cause)
	}
	return page, nil
}

func (o Logs) fillPage(ctx context.Context, page *LogPage, key models.AttemptKey, query *LogQuery) (err error) {
	var chunks []models.LogChunk
	if query.Tail > 0 {
		if chunks, err = o.lastLines(ctx, key, query.Tail, query.Before); len(chunks) > 0 {
			page.Next = chunks[0].Position
		}
	} else {
		chunks, err = o.store.Logs.Read(ctx, key, page.Next, chunksPerPage)
		page.More = len(chunks) == chunksPerPage
	}
	page.Start = page.Next
	if query.Tail > 0 && query.Before > 0 {
		// Append an empty chunk, so that the loop below also marks output that was dropped just before query.Before.
		chunks = append(chunks, models.LogChunk{Position: query.Before})
	}
	for _, chunk := range chunks {
		if gap := chunk.Position - page.Next; gap > 0 {
			page.Content = appendGap(page.Content, gap)
		}
		page.Content, page.Next = append(page.Content, chunk.Content...), chunk.Position+int64(len(chunk.Content))
	}
	return err
}

func appendGap(content []byte, size int64) []byte {
	return fmt.Appendf(content, "\ntideway: %s of output were left out here\n", humanize.IBytes(uint64(size)))
}

// lastLines returns, in order, the chunks that hold the last lines before the offset before. An offset of 0 means the
// end of the log. It reads in growing batches, so that asking for a few lines is cheap.
func (o Logs) lastLines(ctx context.Context, key models.AttemptKey, lines int, before int64) (chunks []models.LogChunk, err error) {
	// The page has a budget in bytes, so it has fewer lines if they are longer than bytesPerLine on average.
	const bytesPerLine, fewestLines, mostLines = 1 << 10, 1 << 10, 64 << 10
	defer func() { slices.Reverse(chunks) }()
	room := min(max(lines, fewestLines), mostLines) * bytesPerLine
	for batch := 2; room > 0; batch = min(2*batch, chunksPerPage) {
		read, err := o.store.Logs.LastChunks(ctx, key, before, batch)
		for i := 0; i < len(read) && room > 0; i++ {
			chunk := read[i]
			if before > 0 {
				chunk.Content = chunk.Content[:min(int64(len(chunk.Content)), before-chunk.Position)]
			}
			end := len(chunk.Content)
			if len(chunks) == 0 {
				end = len(bytes.TrimSuffix(chunk.Content, []byte("\n")))
			}
			for ; lines > 0 && end >= 0; lines-- {
				if end = bytes.LastIndexByte(chunk.Content[:end], '\n'); end < 0 {
					break
				}
			}
			chunk.Position, chunk.Content = chunk.Position+int64(end+1), chunk.Content[end+1:]
			chunks, before, room = append(chunks, chunk), chunk.Position, room-len(chunk.Content)
			if lines == 0 || before == 0 {
				return chunks, nil
			}
		}
		if len(read) < batch {
			return chunks, err
		}
	}
	return chunks, nil
}

// Range reads an attempt's log from the offset from, and returns the next offset. most limits the bytes to read. It
// inserts a line where output was dropped, and a last line with the reason if the attempt did not succeed. The log of
// an attempt that has not begun is empty.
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
	// Start with the chunk that contains the offset from, since that chunk may begin earlier.
	chunks, err := o.store.Logs.LastChunks(ctx, key, from+1, 1)
	for take(chunks...); err == nil && most > 0; take(chunks...) {
		if chunks, err = o.store.Logs.Read(ctx, key, next, chunksPerPage); len(chunks) == 0 {
			take(last)
			break
		}
	}
	return content, next, err
}

// reasonChunk returns a log chunk that says why an attempt ended, positioned after the attempt's output. The chunk is
// empty if the attempt is still open or has no reason.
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
