package notify

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// maxMessage bounds the characters of an author's message.
const maxMessage = 10_000

// content is what a notification says, on any channel.
type content struct {
	*models.Notification
	zone *time.Location
	// id is the same in each try, and differs between installations.
	id                      string
	summary, cause, message string
	log, link               string
}

func describe(row *models.Notification, zone *time.Location) content {
	subject := "DAG " + string(row.DagID)
	if row.TaskID != "" {
		subject = fmt.Sprintf("Task %s of %s", plan.InstanceName(models.InstanceKey{TaskID: row.TaskID, MapIndex: row.MapIndex}), subject)
	}
	return content{Notification: row, zone: zone, summary: subject + " " + happening(row.Event)}
}

func happening(event models.Event) string {
	switch event {
	case models.EventStart:
		return "started"
	case models.EventSuccess:
		return "succeeded"
	case models.EventFailure:
		return "failed"
	case models.EventFirstFailure:
		return "has a failed task"
	case models.EventCancel:
		return "was cancelled"
	case models.EventRetry:
		return "will be tried again"
	case models.EventDeadline:
		return "missed its deadline"
	case models.EventApproval:
		return "waits for an approval"
	default:
		return "had the event " + string(event)
	}
}

// compose completes the content. Call it after the rule's other templates, so that their secrets are masked in it.
func (d *delivery) compose(ctx context.Context) error {
	c := &d.content
	cluster, err := d.Store.Cluster.ID(ctx)
	base, baseErr := d.Store.Cluster.BaseURL(ctx)
	log, logErr := d.readLog(ctx)
	if err := errors.Join(err, baseErr, logErr); err != nil {
		return outageError{err}
	}
	c.id, c.link = fmt.Sprintf("%s-%d", cluster, d.row.ID), link(base, d.row)

	// The message may quote the cause and the log, and may name further secrets.
	mask := func() {
		c.cause, c.log = d.masker.Text(c.cause), lastLines(d.masker.Text(log), d.rule.LogLines)
		d.scope.Notification = c.values()
	}
	mask()
	message, err := evaluate(d, "message", d.rule.Message, dag.Languages.Text)
	if d.outage != nil {
		return d.outage
	} else if err != nil {
		// The news matters more than its wording.
		message = fmt.Sprintf("(%v)", d.masked(err))
	}
	c.message = fmt.Sprintf("%.*s", maxMessage, strings.TrimSpace(d.masker.Text(message)))
	mask()
	return nil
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
	return plan.InstanceName(c.Attempt.InstanceKey)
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
