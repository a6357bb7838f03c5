package notify

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

const (
	logLines = 20
	// maxLogLine and maxLog count bytes. Slack splits a message that is much longer.
	maxLogLine = 500
	maxLog     = 3000
	// logWindow is how many bytes of the end of a log are looked at.
	logWindow = 64 << 10
)

// readLog returns the end of the log that belongs to the notification, as plain text.
func (d *delivery) readLog(ctx context.Context) (string, error) {
	if d.row.Attempt == nil {
		return "", nil
	}
	// A task that prints slowly has a chunk for each line.
	chunks, err := d.Store.LastLogChunks(ctx, *d.row.Attempt, logLines+1)
	var text []byte
	for i, chunk := range chunks {
		gap := i > 0 && chunk.Position+int64(len(chunk.Content)) != chunks[i-1].Position
		if gap || len(text) >= logWindow {
			break
		}
		text = slices.Concat(chunk.Content, text)
	}
	return plain(string(text[max(0, len(text)-logWindow):])), err
}

// plain returns what a terminal would be left showing, without its colours.
func plain(output string) string {
	lines := strings.Split(ansi.Strip(strings.ToValidUTF8(output, "\uFFFD")), "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = strings.Map(func(c rune) rune {
			if unicode.IsControl(c) && c != '\t' {
				return -1
			}
			return c
		}, line[strings.LastIndexByte(line, '\r')+1:])
	}
	return strings.TrimRightFunc(strings.Join(lines, "\n"), unicode.IsSpace)
}

// lastLines cuts a log down to what a message holds. Mask it first, as a secret that is cut is not recognised.
func lastLines(log string) string {
	var kept []string
	size := 0
	for _, line := range slices.Backward(strings.Split(log, "\n")) {
		if len(line) > maxLogLine {
			line = strings.ToValidUTF8(line[:maxLogLine], "") + "..."
		}
		if size += len(line) + 1; size > maxLog || len(kept) == logLines {
			break
		}
		kept = append(kept, line)
	}
	slices.Reverse(kept)
	return strings.Join(kept, "\n")
}
