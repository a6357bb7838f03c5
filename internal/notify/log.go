package notify

import (
	"context"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// maxLogLine bounds the characters of a line of the log.
const maxLogLine = 500

// readLog returns the end of the log that belongs to the notification as plain text, if its rule asks for that.
func (d *delivery) readLog(ctx context.Context) (string, error) {
	if d.row.Attempt == nil || d.rule.LogLines == 0 {
		return "", nil
	}
	return d.Store.Logs.Tail(ctx, *d.row.Attempt, d.rule.LogLines)
}

// lastLines cuts a log down to what a message holds. Mask it first, as a secret that is cut is not recognised.
func lastLines(log string, count int) string {
	lines := strings.Split(log, "\n")
	lines = lines[max(0, len(lines)-count):]
	for i, line := range lines {
		lines[i] = dag.Shorten(line, maxLogLine)
	}
	return strings.Join(lines, "\n")
}
