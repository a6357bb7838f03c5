package fromazkaban

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/job"
	"github.com/tideway-scheduler/tideway/models"
)

// callbackTrigger is a status of a job's attempt, with the events of its task that stand for it.
type callbackTrigger struct {
	status job.Status
	events []models.Event
}

func (n *node) callbackTriggers() []callbackTrigger {
	success := callbackTrigger{job.Succeeded, []models.Event{models.EventSuccess}}
	if len(n.task.Run) == 0 {
		return []callbackTrigger{success}
	}
	failure := callbackTrigger{job.Failed, []models.Event{models.EventFailure}}
	if n.succeedOnFailure {
		failure.status = job.FailedSucceeded
	} else if n.task.Retry.Limit > 0 {
		failure.events = append(failure.events, models.EventRetry)
	}
	return []callbackTrigger{{job.Running, []models.Event{models.EventStart}}, success, failure}
}

// addWebhooks gives the task a webhook for each status that a callback is made for, and returns the holes in them.
func (j *jobPlanner) addWebhooks(plan jobPlan) (used []placeholder) {
	f, n := j.flow, j.node
	for _, callback := range plan.Callbacks {
		at := f.positionOf(n, callback.Key())
		if callback.Event == job.OnStarted && len(n.task.Run) == 0 {
			f.notef(convert.Dropped, at, "this callback is no longer made, as a task that runs nothing has no start")
		}
		for _, o := range n.callbackTriggers() {
			if !callback.Fires(o.status) {
				continue
			}
			hook, found, err := j.webhook(callback.Rewrite(j.markCallback), o)
			if err != nil {
				f.notef(convert.Dropped, at, "this callback is no longer made (%v): give the task a notify entry with a webhook", err)
				break
			}
			n.task.Webhooks, used = append(n.task.Webhooks, hook), append(used, found...)
			f.notef(convert.Changed, at, "this callback is now a webhook, which the scheduler sends and tries again: "+
				"there is none for the start of a retry, or for a task that is cancelled")
		}
	}
	return used
}

// markCallback writes out the values that may give a request its shape or hold a token, and makes a hole of the run's number.
func (j *jobPlanner) markCallback(marked string) string {
	settled := markPattern.ReplaceAllStringFunc(marked, func(mark string) string {
		if defaults := j.withDefaults(mark); strings.ContainsAny(defaults, ":/?&\n") {
			return defaults
		}
		return mark
	})
	return strings.ReplaceAll(settled, "?{executionId}", j.written[executionKey])
}

// unescapeMarks undoes what a URL does to marks.
var unescapeMarks = strings.NewReplacer(url.QueryEscape(markStart), markStart, url.QueryEscape(markEnd), markEnd)

// rawBeforeQuery keeps the values before the query from being percent-encoded, since Azkaban leaves a / in them alone.
func rawBeforeQuery(address convert.Text) convert.Text {
	for i, part := range address {
		if part.Kind != convert.ExpressionPart && strings.Contains(part.Source, "?") {
			return append(address[:i].Raw(), address[i:]...)
		}
	}
	return address.Raw()
}

func (j *jobPlanner) webhook(callback job.Callback, o callbackTrigger) (convert.Webhook, []placeholder, error) {
	request, err := callback.Request(context.Background(), o.status)
	if err != nil {
		// A hole cannot stand everywhere in an address, as for its port.
		if request, err = callback.Rewrite(j.withDefaults).Request(context.Background(), o.status); err != nil {
			return convert.Webhook{}, nil, err
		}
	}
	var body []byte
	if request.Body != nil {
		body, _ = io.ReadAll(request.Body) // It is in memory.
	}
	if request.Host != request.URL.Host {
		request.Header.Set("Host", request.Host)
	}
	address := unescapeMarks.Replace(request.URL.String())
	hook := convert.Webhook{When: o.events, Method: request.Method, URL: rawBeforeQuery(j.value(address)), Body: j.value(string(body)), Headers: map[string]convert.Text{}}
	texts := []string{address, string(body)}
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		value := strings.Join(request.Header[name], ", ")
		hook.Headers[name], texts = j.value(value), append(texts, value)
	}
	if strings.Contains(strings.Join(texts, ""), projectRoot) {
		return convert.Webhook{}, nil, errors.New("it names the working directory")
	}
	return hook, j.usedIn(texts...), j.checkTranslatable(texts...)
}
