package ops

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/models"
)

// chunksPerPage bounds one LogPage to a few megabytes.
const chunksPerPage = 32

// LogQuery asks for a part of an attempt's log.
type LogQuery struct {
	TaskRef
	Try  int   `query:"try" minimum:"0" doc:"The newest if 0"`
	From int64 `query:"from" minimum:"0" doc:"The next of the previous page"`
	Tail int   `query:"tail" minimum:"0" doc:"Begin so many lines before the end, as far as one page reaches"`
}

// LogPage is a part of an attempt's log.
type LogPage struct {
	RunID     models.RunID     `json:"run_id"`
	TaskState models.TaskState `json:"task_state"`
	// Try is 0 while the task has had no attempt.
	Try     int    `json:"try"`
	Tries   int    `json:"tries"`
	Content []byte `json:"content"`
	Next    int64  `json:"next"`
	More    bool   `json:"more" doc:"The next page is there already"`
	Ended   bool   `json:"ended" doc:"The attempt has ended, and this is its last page"`
	// Reason is the attempt's once it has ended, or the task's if it has had none.
	Reason string `json:"reason,omitempty"`
	Child  *Child `json:"child,omitempty" doc:"The run that the attempt started, whose tasks have the logs"`
}

// Log returns a page of a log. Where output was left out for its size, a line says so.
func (o *Ops) Log(ctx context.Context, query LogQuery) (LogPage, error) {
	found, err := o.findTask(ctx, query.TaskRef, itemIfMapped, models.RoleRead)
	if err != nil {
		return LogPage{}, err
	}
	row := found.row
	page := LogPage{RunID: found.run.RunID, TaskState: row.State, Try: cmp.Or(query.Try, row.Tries), Tries: row.Tries, Content: []byte{}, Next: query.From}
	if page.Try == 0 {
		page.Reason = row.Reason
		return page, nil
	}
	// The attempt is read before its log, which is whole by the time it has ended.
	attempts, err := o.store.Attempts(ctx, row.InstanceKey)
	if err != nil {
		return page, err
	}
	at := slices.IndexFunc(attempts, func(a models.Attempt) bool { return a.Number == page.Try })
	if at < 0 {
		return page, refuse(NotFound, "task %s has no try %d: its count of tries is %d", nameOf(row.InstanceKey), page.Try, row.Tries)
	}
	attempt := &attempts[at]
	page.Child = childOf(attempt)
	if err := o.fillPage(ctx, &page, attempt.AttemptKey, query.Tail); err != nil {
		return page, err
	}
	if page.Ended = !page.More && !attempt.State.Open(); page.Ended {
		page.Reason = attempt.Reason
	}
	return page, nil
}

func (o *Ops) fillPage(ctx context.Context, page *LogPage, key models.AttemptKey, tail int) (err error) {
	var chunks []models.LogChunk
	if tail > 0 {
		if chunks, err = o.store.LastLogChunks(ctx, key, max(chunksPerPage, min(tail, 8*chunksPerPage))); len(chunks) > 0 {
			slices.Reverse(chunks)
			page.Next = chunks[0].Position
		}
	} else {
		chunks, err = o.store.Log(ctx, key, page.Next, chunksPerPage)
		page.More = len(chunks) == chunksPerPage
	}
	for _, chunk := range chunks {
		if gap := chunk.Position - page.Next; gap > 0 {
			page.Content = fmt.Appendf(page.Content, "\ntideway: %s of output were left out here\n", humanize.IBytes(uint64(gap)))
		}
		page.Content, page.Next = append(page.Content, chunk.Content...), chunk.Position+int64(len(chunk.Content))
	}
	if tail > 0 {
		page.Content = lastLines(page.Content, tail)
	}
	return err
}

func lastLines(content []byte, count int) []byte {
	start := len(bytes.TrimSuffix(content, []byte("\n")))
	for ; count > 0 && start >= 0; count-- {
		start = bytes.LastIndexByte(content[:start], '\n')
	}
	return content[start+1:]
}
