package fromazkaban

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
	"github.com/tideway-scheduler/tideway/models"
)

// callbackTrigger pairs a status of Azkaban's callbacks with the task events that correspond to it.
type callbackTrigger struct {
	status jobplan.Status
	events []models.Event
}

func (n *node) callbackTriggers() []callbackTrigger {
	success := callbackTrigger{jobplan.Succeeded, []models.Event{models.EventSuccess}}
	if len(n.task.Run) == 0 {
		return []callbackTrigger{success}
	}
	failure := callbackTrigger{jobplan.Failed, []models.Event{models.EventFailure}}
	if n.succeedOnFailure {
		failure.status = jobplan.FailedSucceeded
	} else if n.task.Retry.Limit > 0 {
		failure.events = append(failure.events, models.EventRetry)
	}
	return []callbackTrigger{{jobplan.Running, []models.Event{models.EventStart}}, success, failure}
}

// addWebhooks turns the job's callbacks into webhooks of its task, and returns the placeholders that the webhooks use.
func (j *jobPlanner) addWebhooks(plan *jobplan.Plan) (used []placeholder) {
	f, n := j.flow, j.node
	for _, callback := range plan.Callbacks {
		at := f.positionOf(n, callback.Key())
		if callback.Event == jobplan.OnStarted && len(n.task.Run) == 0 {
			f.notef(convert.Dropped, at, "this callback is no longer made, as a task that runs nothing has no start")
		}
		for _, trigger := range n.callbackTriggers() {
			if !callback.Fires(trigger.status) {
				continue
			}
			hook, found, err := j.webhook(callback.Rewrite(j.markCallback), trigger)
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

// markCallback prepares a callback's address, body or headers. A placeholder is replaced by its default if that could
// change the request's structure or hold a ?{} token. The token ?{executionId} becomes a placeholder.
func (j *jobPlanner) markCallback(marked string) string {
	settled := markPattern.ReplaceAllStringFunc(marked, func(mark string) string {
		if defaults := j.withDefaults(mark); strings.ContainsAny(defaults, ":/?&\n") {
			return defaults
		}
		return mark
	})
	return strings.ReplaceAll(settled, "?{executionId}", j.written[executionKey])
}

// unescapeMarks restores the placeholder marks in a URL, which were percent-encoded when the request was built.
var unescapeMarks = strings.NewReplacer(url.QueryEscape(markStart), markStart, url.QueryEscape(markEnd), markEnd)

// rawBeforeQuery turns off percent-encoding for the values before the ? of a URL, since Azkaban keeps a / in them.
func rawBeforeQuery(address convert.Text) convert.Text {
	for i, part := range address {
		if part.Kind != convert.ExpressionPart && strings.Contains(part.Source, "?") {
			return append(address[:i].Raw(), address[i:]...)
		}
	}
	return address.Raw()
}

func (j *jobPlanner) webhook(callback jobplan.Callback, trigger callbackTrigger) (convert.Webhook, []placeholder, error) {
	request, err := callback.Request(trigger.status)
	if err != nil {
		// A placeholder is not valid in every part of an address, such as the port, so try again with the defaults.
		if request, err = callback.Rewrite(j.withDefaults).Request(trigger.status); err != nil {
			return convert.Webhook{}, nil, err
		}
	}
	if parsed, err := url.Parse(request.URL); err != nil || request.Host != parsed.Host {
		request.Header.Set("Host", request.Host)
	}
	address := unescapeMarks.Replace(request.URL)
	hook := convert.Webhook{When: trigger.events, Method: request.Method, URL: rawBeforeQuery(j.value(address)), Body: j.value(request.Body), Headers: map[string]convert.Text{}}
	texts := []string{address, request.Body}
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		value := strings.Join(request.Header[name], ", ")
		hook.Headers[name], texts = j.value(value), append(texts, value)
	}
	if strings.Contains(strings.Join(texts, ""), projectRoot) {
		return convert.Webhook{}, nil, errors.New("it names the working directory")
	}
	return hook, j.usedIn(texts...), j.checkTranslatable(texts...)
}
