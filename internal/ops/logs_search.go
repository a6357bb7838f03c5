package ops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tideway-scheduler/tideway/internal/plain"
	"github.com/tideway-scheduler/tideway/internal/store"
)

// mostMatches bounds the lines that a search gives, and longestMatch each of them.
const mostMatches, longestMatch = 1000, 2000

var errEnoughMatches = errors.New("enough lines have matched")

// searchLog is StreamLog for only the lines that match.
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

// matchingLines passes on the lines that show a text on a terminal, numbered from 1.
type matchingLines struct {
	to             io.Writer
	wanted, rest   []byte
	lines, matches int
}

func (m *matchingLines) Write(p []byte) (int, error) {
	var out []byte
	text := append(m.rest, p...) //nolint:gocritic // rest is replaced below.
	whole := bytes.LastIndexByte(text, '\n') + 1
	if len(text)-whole > store.MaxLogChunk {
		// A line with no end counts as several.
		whole = len(text)
	}
	// Most pages hold no match, and need not be taken apart.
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
