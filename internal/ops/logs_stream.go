package ops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/plain"
	"github.com/tideway-scheduler/tideway/internal/sleep"
)

// LogStream asks for an attempt's log as text.
type LogStream struct {
	LogQuery
	Follow bool   `query:"follow" doc:"Wait for the attempt, and send its output as it comes, until it ends"`
	Search string `query:"search" maxLength:"1000" doc:"Only the first 1,000 lines that hold this text in any case, without colours, each after its number and a colon"`
}

// Stream writes a log as it is read. The first write, which may be empty, tells the caller that the request was not
// refused. With Follow, the stream ends with an error once the actor loses their role or their token.
func (o Logs) Stream(ctx context.Context, request LogStream, to io.Writer) error {
	const pollEvery, recheckEvery = 250 * time.Millisecond, 5 * time.Second
	if request.Search != "" {
		return o.searchLog(ctx, request, to)
	}
	query := request.LogQuery
	for checkedAt := o.store.Now(); ; {
		page, err := o.Read(ctx, query)
		if err != nil {
			return err
		}
		if _, err := to.Write(page.Content); err != nil {
			return err
		}
		query.RunID, query.Try, query.From, query.Tail = page.RunID, page.Try, page.Next, 0
		if page.More {
			continue
		}
		if !request.Follow || query.Before > 0 || page.Ended || page.Try == 0 && page.TaskState.Finished() {
			return nil
		}
		if !sleep.For(ctx, pollEvery) {
			return ctx.Err()
		}
		if now := o.store.Now(); now.Sub(checkedAt) >= recheckEvery {
			actor, err := o.auth.Refresh(ctx, ActorOf(ctx))
			if err != nil {
				return asRefusal(err)
			}
			ctx, checkedAt = WithActor(ctx, actor), now
		}
	}
}

// mostMatches bounds the lines that a search returns, and longestMatch the bytes of each line.
const mostMatches, longestMatch = 1000, 2000

var errEnoughMatches = errors.New("enough lines have matched")

// searchLog writes only the lines of a log that contain request.Search.
func (o Logs) searchLog(ctx context.Context, request LogStream, to io.Writer) error {
	matches := &matchingLines{to: to, wanted: bytes.ToLower([]byte(request.Search))}
	request.Search = ""
	if err := o.Stream(ctx, request, matches); err != nil && !errors.Is(err, errEnoughMatches) {
		return err
	}
	// The last line may lack its line break.
	_, _ = matches.Write([]byte("\n"))
	return nil
}

// matchingLines is a writer that passes on the lines that contain a text, each after its number. Lines are matched as a
// terminal would show them, without escape sequences.
type matchingLines struct {
	to             io.Writer
	wanted, rest   []byte
	lines, matches int
}

func (m *matchingLines) Write(p []byte) (int, error) {
	var out []byte
	text := append(m.rest, p...) //nolint:gocritic // rest is replaced below.
	whole := bytes.LastIndexByte(text, '\n') + 1
	if len(text)-whole > claim.MaxLogChunk {
		// A very long line is split, so that it need not be held in memory.
		whole = len(text)
	}
	// Most pages have no match, and need not be split into lines.
	const drawing = "\x1b\r"
	if !bytes.ContainsAny(text[:whole], drawing) && !bytes.Contains(bytes.ToLower(text[:whole]), m.wanted) {
		m.lines += bytes.Count(text[:whole], []byte("\n"))
	} else {
		for line := range bytes.Lines(text[:whole]) {
			m.lines++
			if bytes.ContainsAny(line, drawing) {
				line = []byte(plain.Text(string(line)))
			}
			if at := bytes.Index(bytes.ToLower(line), m.wanted); at >= 0 && m.matches < mostMatches {
				from := min(max(0, at-longestMatch/2), len(line))
				shown := bytes.TrimSuffix(line[from:min(len(line), from+longestMatch)], []byte("\n"))
				out = fmt.Appendf(out, "%d:%s\n", m.lines, shown)
				m.matches++
			}
		}
	}
	m.rest = bytes.Clone(text[whole:])
	_, err := m.to.Write(out)
	if m.matches == mostMatches {
		err = cmp.Or(err, errEnoughMatches)
	}
	return len(p), err
}
