package notify

import (
	"context"
	"slices"
	"strings"
)

const (
	logLines = 20
	// maxLogLine and maxLog count bytes. Slack splits a message that is much longer.
	maxLogLine = 500
	maxLog     = 3000
)

// readLog returns the end of the log that belongs to the notification, as plain text.
func (d *delivery) readLog(ctx context.Context) (string, error) {
	if d.row.Attempt == nil {
		return "", nil
	}
	return d.Store.LogTail(ctx, *d.row.Attempt, logLines)
}

// lastLines cuts a log down to what a message holds. Mask it first, as a secret that is cut is not recognised.
func lastLines(log string) string {
	var kept []string
	size := 0
	for _, line := range slices.Backward(strings.Split(log, "\n")) {
		if len(line) > maxLogLine {
			line = strings.ToValidUTF8(line[:maxLogLine], "") + "..."
		}
		size += len(line) + 1
		if size > maxLog || len(kept) == logLines {
			break
		}
		kept = append(kept, line)
	}
	slices.Reverse(kept)
	return strings.Join(kept, "\n")
}
