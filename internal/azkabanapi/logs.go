package azkabanapi

import (
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// maxLogLength limits one response. Clients ask for a huge length to mean the whole log.
const maxLogLength = 8 << 20

func (c *call) logWindow() (offset, length int64) {
	return min(max(c.number("offset"), 0), math.MaxInt64/2), min(max(c.number("length"), 0), maxLogLength)
}

// replyLog replies with a piece of a log. If the piece ends in the middle of a character, that character is left for
// the next call. Clients add "length" to their offset, so it also counts any bytes that were dropped from the log.
func (c *call) replyLog(content []byte, offset, next int64) {
	for cut := 1; cut < utf8.UTFMax && cut <= len(content); cut++ {
		if tail := content[len(content)-cut:]; !utf8.FullRune(tail) {
			content, next = content[:len(content)-cut], next-int64(cut)
			break
		}
	}
	c.reply["data"], c.reply["offset"], c.reply["length"] = escapeHTML(string(content)), offset, next-offset
}

func fetchExecJobLogs(c *call) error {
	attempt, err := c.count("attempt", -1)
	if err != nil {
		return err
	}
	e, err := c.findExecution()
	if err != nil {
		return err
	}
	job := c.text("jobId")
	offset, length := c.logWindow()
	content, next, err := c.Ops.Logs.Range(c.ctx, ops.TaskRef{RunRef: e.RunRef, TaskID: azkaban.TaskID(job)}, attempt+1, offset, length)
	if err == nil {
		c.replyLog(content, offset, next)
	}
	return replaceRefusal(c.deniedOnExecution(err, models.RoleRead, e.Project), ops.NotFound, failf("Job %s doesn't exist in %d", job, e.id))
}

func fetchExecFlowLogs(c *call) error {
	e, run, err := c.readExecution()
	if err != nil {
		return err
	}
	var log []byte
	for _, line := range flowLog(e, run) {
		log = fmt.Appendf(log, "%s %s INFO - %s\n", line.at.In(c.zone).Format("02-01-2006 15:04:05 MST"), e.flow, line.text)
	}
	offset, length := c.logWindow()
	log = log[min(offset, int64(len(log))):min(offset+length, int64(len(log)))]
	c.replyLog(log, offset, offset+int64(len(log)))
	return nil
}

type logLine struct {
	at   time.Time
	text string
}

// flowLog generates a log for a run, since Tideway stores logs only for tasks. Clients resume reading at an offset, so
// the log of an open run holds only lines that cannot change: the starts and ends of attempts.
func flowLog(e execution, run *ops.RunRecord) (lines []logLine) {
	add := func(at *time.Time, reason, format string, args ...any) {
		if reason != "" {
			reason = ": " + reason
		}
		if at != nil {
			lines = append(lines, logLine{*at, fmt.Sprintf(format, args...) + reason})
		}
	}
	add(run.StartedAt, "", "Running execid:%d flow:%s project:%s", e.id, e.flow, e.Project)
	for i := range run.Tasks {
		job := azkaban.NestedID(run.Graph, &run.Graph.Tasks[i])
		for _, attempt := range run.Tasks[i].Attempts {
			add(attempt.StartedAt, "", "Starting job %s, attempt %d", job, attempt.Try-1)
			add(attempt.EndedAt, attempt.Reason, "Job %s finished with status %s", job, attemptStatus(&attempt))
		}
	}
	slices.SortStableFunc(lines, func(a, b logLine) int { return a.at.Compare(b.at) })
	for i := range run.Tasks {
		if task := &run.Tasks[i]; len(task.Attempts) == 0 {
			add(run.EndedAt, task.Reason, "Job %s finished with status %s", azkaban.NestedID(run.Graph, &run.Graph.Tasks[i]), jobStatus(run, i))
		}
	}
	add(run.EndedAt, run.Reason, "Flow finished with status %s", flowStatus(run))
	return lines
}
