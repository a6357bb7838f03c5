package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// maxMessage and maxLogLine limit the characters of the author's message, and of each line of the log.
const (
	maxMessage = 10_000
	maxLogLine = 500
)

// content holds the texts of a notification, before they are laid out for a channel.
type content struct {
	*models.Notification
	zone *time.Location
	// id is the same in each try, and differs between installations.
	id                      string
	summary, cause, message string
	log, link               string
}

func newContent(row *models.Notification, zone *time.Location) content {
	subject := "DAG " + string(row.DagID)
	if row.TaskID != "" {
		subject = fmt.Sprintf("Task %s of %s", models.InstanceKey{TaskID: row.TaskID, MapIndex: row.MapIndex}.Name(), subject)
	}
	return content{Notification: row, zone: zone, summary: subject + " " + cmp.Or(eventPhrases[row.Event], "had the event "+string(row.Event))}
}

var eventPhrases = map[models.Event]string{
	models.EventStart:        "started",
	models.EventSuccess:      "succeeded",
	models.EventFailure:      "failed",
	models.EventFirstFailure: "has a failed task",
	models.EventCancel:       "was cancelled",
	models.EventRetry:        "will be tried again",
	models.EventDeadline:     "missed its deadline",
	models.EventApproval:     "waits for an approval",
}

// compose fills in d.content. Call it after evaluating the rule's other templates, so that the secrets they read are
// masked.
func (d *delivery) compose(ctx context.Context) error {
	c := &d.content
	cluster, err := d.Store.Cluster.ID(ctx)
	base, baseErr := d.Store.Cluster.BaseURL(ctx)
	var log string
	if err = errors.Join(err, baseErr); err == nil && d.row.Attempt != nil && d.rule.LogLines > 0 {
		log, err = d.Store.Logs.Tail(ctx, *d.row.Attempt, d.rule.LogLines)
	}
	if err != nil {
		return outageError{err}
	}
	c.id, c.link = fmt.Sprintf("%s-%d", cluster, d.row.ID), link(base, d.row)

	// Masking runs before the message is evaluated, since the message may quote the cause and the log. It runs again
	// afterwards, since evaluating the message may read more secrets.
	mask := func() {
		c.cause, c.log = d.masker.Text(c.cause), lastLines(d.masker.Text(log), d.rule.LogLines)
		d.scope.Notification = c.values()
	}
	mask()
	message, err := evaluate(d, "message", d.rule.Message, dag.Languages.Text)
	if d.outage != nil {
		return d.outage
	} else if err != nil {
		// A message that cannot be rendered must not keep the notification from going out.
		message = fmt.Sprintf("(%v)", d.masked(err))
	}
	c.message = fmt.Sprintf("%.*s", maxMessage, strings.TrimSpace(d.masker.Text(message)))
	mask()
	return nil
}

// lastLines cuts a log down to what a message holds. Mask the log first, since a secret that is cut is not recognised.
func lastLines(log string, count int) string {
	lines := strings.Split(log, "\n")
	lines = lines[max(0, len(lines)-count):]
	for i, line := range lines {
		lines[i] = dag.Shorten(line, maxLogLine)
	}
	return strings.Join(lines, "\n")
}

func link(base string, row *models.Notification) string {
	if base == "" {
		return ""
	}
	link := base + "/dags/" + url.PathEscape(string(row.DagID))
	if row.RunID != "" {
		link += "/runs/" + url.PathEscape(string(row.RunID))
	}
	if row.TaskID != "" {
		link += "/tasks/" + url.PathEscape(string(row.TaskID))
	}
	if row.MapIndex != models.NoIndex {
		link += fmt.Sprint("?index=", row.MapIndex)
	}
	return link
}

func (c *content) format(t time.Time) string {
	return t.In(c.zone).Truncate(time.Second).Format(time.RFC3339)
}

func (c *content) logTask() string {
	if c.log == "" {
		return ""
	}
	return c.Attempt.Name()
}

// values returns the document that a webhook gets, and that templates read as `notification`.
func (c *content) values() dag.Values {
	values := dag.Values{
		"id": c.id, "event": string(c.Event), "time": c.format(c.HappenedAt()), "summary": c.summary,
		"dag_id": string(c.DagID), "run_id": string(c.RunID), "task_id": string(c.TaskID), "map_index": nil, "try": nil,
		"logical_date": c.format(c.LogicalDate), "deadline": nil,
		"cause": c.cause, "message": c.message, "log": c.log, "log_task": c.logTask(), "link": c.link,
	}
	if c.MapIndex != models.NoIndex {
		values["map_index"] = c.MapIndex
	}
	if c.Attempt != nil {
		values["try"] = c.Attempt.Number
	}
	if c.Deadline != nil {
		values["deadline"] = c.format(*c.Deadline)
	}
	return values
}

// details returns the message and the facts, for people to read below the summary.
func (c *content) details() string {
	var lines []string
	if c.message != "" {
		lines = append(lines, c.message, "")
	}
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, label+": "+value)
		}
	}
	if c.Event == models.EventApproval {
		add("Question", c.cause)
	} else {
		add("Cause", c.cause)
	}
	add("Run", string(c.RunID))
	add("Logical date", c.format(c.LogicalDate))
	if c.Deadline != nil {
		add("Deadline", c.format(*c.Deadline))
	}
	add("Time", c.format(c.HappenedAt()))
	return strings.Join(lines, "\n")
}

func (c *content) logHeading() string {
	return fmt.Sprintf("The log of %s, try %d, ends with:", c.logTask(), c.Attempt.Number)
}
