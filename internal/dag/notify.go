package dag

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/models"
)

// Notify sends a message to one destination on some events. Its expressions may name secrets, so they are evaluated
// when the message is sent, and their values are never stored.
type Notify struct {
	When    []models.Event `json:"when"`
	Channel models.Channel `json:"channel"`
	// To gives a URL, or for mail an address or a list of them.
	To Expr `json:"to"`
	// Message is added to the standard description of the event.
	Message Expr    `json:"message,omitzero"`
	Request Request `json:"request,omitzero"`
	// LogLines is how many of the last lines of the log the message quotes.
	LogLines int `json:"log_lines,omitempty"`
	// OnlyWithParam, if set, limits the rule to the runs that have a value for this parameter.
	OnlyWithParam string `json:"param,omitempty"`
}

// Request changes how a webhook is called. The zero value posts the standard document.
type Request struct {
	Method Expr `json:"method,omitzero"`
	// Headers evaluates to an object that maps header names to values.
	Headers Expr `json:"headers,omitzero"`
	// Body gives text to send in place of the standard document, and JSON gives any value. At most one of them is set.
	Body Expr `json:"body,omitzero"`
	JSON Expr `json:"json,omitzero"`
}

// NotificationKeys lists the keys of the standard document, which is also Scope.Notification.
func NotificationKeys() []string {
	return []string{
		"id", "event", "time", "summary", "dag_id", "run_id", "task_id", "map_index", "try", "logical_date", "deadline",
		"cause", "message", "log", "log_task", "link",
	}
}

func (n *Notify) On(event models.Event) bool { return slices.Contains(n.When, event) }

// MailTo returns the rule that mails these addresses, or none if there are none.
func MailTo(addresses []string, events ...models.Event) []Notify {
	if len(addresses) == 0 {
		return nil
	}
	return []Notify{{When: events, Channel: models.EmailChannel, To: Literal(Join(addresses))}}
}

// RulesFor returns the rules that apply to a run. It leaves out a rule if the run lacks its OnlyWithParam.
func RulesFor(run *models.DagRun, rules []Notify) []Notify {
	lacksParam := func(rule Notify) bool {
		if rule.OnlyWithParam == "" || !strings.Contains(string(run.Params), rule.OnlyWithParam) {
			return rule.OnlyWithParam != ""
		}
		params, _ := DecodeValues(run.Params)
		return params[rule.OnlyWithParam] == nil || params[rule.OnlyWithParam] == ""
	}
	if !slices.ContainsFunc(rules, lacksParam) {
		return rules
	}
	return slices.DeleteFunc(slices.Clone(rules), lacksParam)
}

// NotifyOf returns the DAG's rules for a run, whose options may replace the addresses that are mailed for some events.
func (d *DAG) NotifyOf(run *models.DagRun) []Notify {
	chosen := run.Options.Emails
	rules := RulesFor(run, d.Notify)
	if len(chosen) == 0 {
		return rules
	}
	rules = slices.Clone(rules)
	for i := range rules {
		if rule := &rules[i]; rule.Channel == models.EmailChannel {
			rule.When = slices.DeleteFunc(slices.Clone(rule.When), func(event models.Event) bool {
				_, replaced := chosen[event]
				return replaced
			})
		}
	}
	for _, event := range models.Events() {
		rules = append(rules, MailTo(chosen[event], event)...)
	}
	return rules
}

// Encode returns the rule as JSON, to be stored with a notification.
func (n *Notify) Encode() models.JSON {
	text, _ := json.Marshal(n) // Strings always encode.
	return models.JSON(text)
}

// DecodeNotify reads what Encode returned.
func DecodeNotify(text models.JSON) (*Notify, error) {
	var n Notify
	if err := json.Unmarshal([]byte(text), &n); err != nil {
		return nil, fmt.Errorf("decode an entry of notify: %w", err)
	}
	return &n, nil
}
