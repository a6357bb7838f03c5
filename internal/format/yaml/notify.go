package yaml

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

const maxLogLines = 1000

// notifyDraft holds an entry of notify that is being read. It keeps the positions of the events for later warnings.
type notifyDraft struct {
	dag.Notify
	events []placed[models.Event]
}

func (n *notifyDraft) sendBy(channel models.Channel, to dag.Expr) { n.Channel, n.To = channel, to }

var (
	webhookKeys = newTable("a webhook", nil,
		define("url", "Where the request goes.", urlTemplate, func(n *dag.Notify, v dag.Expr) { n.To = v }).mandatory(),
		define("method", "The request's method. POST by default.", method, func(n *dag.Notify, v dag.Expr) { n.Request.Method = v }),
		define("headers", "The request's headers.", headersForm, func(n *dag.Notify, v dag.Expr) { n.Request.Headers = v }),
		define("body", "Text to send in place of the standard document.", textTemplate, func(n *dag.Notify, v dag.Expr) { n.Request.Body = v }),
		define("json", "A value to send as JSON in place of the standard document.", freeData(anyShape, asJSON),
			func(n *dag.Notify, v dag.Expr) { n.Request.JSON = v }),
	)
	webhookForm = shorthand("url", refine(object("a URL, or a mapping with url", webhookKeys), checkWebhook))

	notifyKeys = newTable("an entry of notify", nil,
		define("when", "The events to tell of. failure by default.", nonEmpty(listOf("an event, or a list of them", withPlace(oneOf(words(models.Events()...))))),
			func(n *notifyDraft, v []placed[models.Event]) { n.events = v }).calledElsewhere("on", "event", "events"),
		define("email", "The recipients of a mail.", addresses,
			func(n *notifyDraft, v dag.Expr) { n.sendBy(models.EmailChannel, v) }).calledElsewhere("to", "mail"),
		define("slack", "The URL of a Slack-style incoming webhook.", urlTemplate,
			func(n *notifyDraft, v dag.Expr) { n.sendBy(models.SlackChannel, v) }),
		define("webhook", "A URL to post the event to as JSON, or a request of your own.", webhookForm,
			func(n *notifyDraft, v dag.Notify) { n.sendBy(models.WebhookChannel, v.To); n.Request = v.Request }).calledElsewhere("url", "http"),
		define("message", "Text to add to what is said of the event.", textTemplate,
			func(n *notifyDraft, v dag.Expr) { n.Message = v }).calledElsewhere("text", "body", "subject"),
		define("log_lines", "How many of the last lines of the task's log the message quotes. 0 by default.", integer(0, maxLogLines),
			func(n *notifyDraft, v int) { n.LogLines = v }).calledElsewhere("log", "logs"),
	)
	notifyEntry = refine(object(`a mapping with email, slack or webhook, as in "email: ops@example.com"`, notifyKeys), checkNotify)

	// A notification is about a mapped task as a whole, so its templates cannot use item.
	notifyForm = scoped(listOf(notifyEntry.expected+", or a list of them", quietIfInherited(notifyEntry)),
		func(names *template.Names) { names.Notification, names.Mapped = true, false })

	deadlineForm = checked("a duration such as 2h, or a time of day such as 06:30", parseDeadline)
)

func checkWebhook(r *reader, f field, n dag.Notify) dag.Notify {
	r.exclusive(f.node, []string{"body", "json"}, "a request has one body, so keep one of them")
	if body := f.given("body"); body != nil && !r.isFixed(body) && strings.HasPrefix(strings.Join(strings.Fields(body.text), ""), `{"`) {
		r.warnf(body, `values are put into body as they are, so one with a quote would break this JSON: write it as a mapping under "json"`)
	}
	return n
}

func checkNotify(r *reader, f field, n notifyDraft) notifyDraft {
	if r.exclusive(f.node, []string{"email", "slack", "webhook"}, "make an entry of the list for each") == "" {
		r.errorf(f.node, `this entry of notify goes nowhere: add "email", "slack" or "webhook"`)
	}
	if f.given("log_lines") == nil && strings.Contains(string(n.Encode()), "notification.log") {
		r.warnf(f.node, `notification.log is empty unless the entry asks for the log: add "log_lines: 20"`)
	}
	for _, event := range n.events {
		n.When = append(n.When, event.value)
	}
	if n.When = distinct(n.When); len(n.When) == 0 {
		n.When = []models.Event{models.EventFailure}
	}
	return n
}

// quietIfInherited drops the warnings about a value from a defaults file, since defaults cannot suit every DAG.
func quietIfInherited[V any](fm form[V]) form[V] {
	return form[V]{fm.shape, func(r *reader, f field) (V, bool) {
		if f.source != r.scope.source {
			defer func(kept problems) { r.warnings = kept }(r.warnings)
			r.warnings = problems{}
		}
		return fm.convert(r, f)
	}}
}

// eventUse is an event that is named under `when`, with the task that it applies to. The task is nil for the DAG's own
// notify.
type eventUse struct {
	placed[models.Event]
	task *dag.Task
}

// readNotify returns the notify entries of a task, or of the DAG if task is nil. A repeated entry counts once.
func (r *reader) readNotify(f field, task *dag.Task) (rules []dag.Notify) {
	// A message is rendered after the event, so it may read any task, including its own. Its reads are not checked.
	reads := len(r.scope.reads)
	entries, ok := notifyForm.read(r, f)
	r.scope.reads = r.scope.reads[:reads]
	if !ok {
		r.errorCount++
	}
	seen := map[models.JSON]bool{}
	for _, entry := range entries {
		if encoded := entry.Encode(); !seen[encoded] {
			seen[encoded], rules = true, append(rules, entry.Notify)
		}
		for _, event := range entry.events {
			if event.node.source == r.scope.source {
				r.scope.events = append(r.scope.events, eventUse{event, task})
			}
		}
	}
	return rules
}

// checkEvents warns of events under `when` that can never happen. If several tasks share an entry, it is enough that
// the event can happen to one of them.
func (r *reader) checkEvents(d *dag.DAG) {
	possible := map[*node]bool{}
	for _, use := range r.scope.events {
		possible[use.node] = possible[use.node] || use.whyImpossible(d) == ""
	}
	for _, use := range r.scope.events {
		if !possible[use.node] {
			r.warnf(use.node, "%q never happens here, as %s", use.value, use.whyImpossible(d))
		}
	}
}

// whyImpossible says why the event cannot happen and what to do about it, or returns "".
func (u eventUse) whyImpossible(d *dag.DAG) string {
	anyTask := func(can func(dag.Task) bool) bool {
		if u.task != nil {
			return can(*u.task)
		}
		return slices.ContainsFunc(d.Tasks, can)
	}
	switch {
	case u.value == models.EventDeadline && u.task != nil:
		return "only a run has a deadline: move the entry to the DAG's notify"
	case (u.value == models.EventFirstFailure || u.value == models.EventCancel) && u.task != nil:
		return "it is an event of runs: move the entry to the DAG's notify"
	case u.value == models.EventDeadline && len(d.TimeLimits) == 0:
		return `the DAG has no deadline: add one, as in "deadline: 2h"`
	case u.value == models.EventApproval && !anyTask(func(t dag.Task) bool { return t.Kind() == dag.ApprovalWait }):
		return "it applies to no wait for an approval: remove it"
	case u.value == models.EventRetry && !anyTask(func(t dag.Task) bool { return t.Retry.Limit > 0 || t.Retry.LostLimit > 0 && t.Kind() == dag.RunTask }):
		return `it applies to no task that is tried again: add "retries", or remove it`
	default:
		return ""
	}
}

func parseDeadline(text string) (dag.TimeLimit, error) {
	if !strings.Contains(text, ":") {
		after, err := timetable.ParseCalendarDuration(text)
		if err != nil {
			return dag.TimeLimit{}, fmt.Errorf("%w, or a time of day as 06:30", err)
		} else if after.Length() < time.Millisecond {
			return dag.TimeLimit{}, errors.New("it must lie after the fire time: use a duration such as 2h, or remove the key")
		}
		return dag.TimeLimit{AfterFire: after}, nil
	}
	if clock, ok := timetable.ParseTimeOfDay(text); ok {
		return dag.TimeLimit{TimeOfDay: clock}, nil
	}
	return dag.TimeLimit{}, fmt.Errorf("%.40q is not a time of day: write it from 00:00 to 23:59, in the DAG's timezone", text)
}
