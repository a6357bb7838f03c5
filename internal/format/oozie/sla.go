package oozie

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/models"
)

// The elements of <sla:info> that hold a time limit in minutes.
const (
	shouldStart = "should-start"
	shouldEnd   = "should-end"
	maxDuration = "max-duration"
)

// missEvents maps each limit to its name in <alert-events>.
var missEvents = map[string]string{shouldStart: "start_miss", shouldEnd: "end_miss", maxDuration: "duration_miss"}

// The source of an SLA expression begins with one of these words, which selects what to compute for a time limit.
const (
	askDue     = "due"
	askEmails  = "emails"
	askMessage = "message"
)

// addTimeLimits compiles the <sla:info> of a task, or of the whole definition if id is "". info may be nil.
func (p *projectCompiler) addTimeLimits(d *dag.DAG, id models.TaskID, info *xmltree.Element) {
	if info == nil {
		return
	}
	storeJSON(d, slaTable, id, info)
	for _, limit := range info.All(shouldStart, shouldEnd, maxDuration) {
		ask := func(what string) dag.Expr {
			return dag.Expr{Language: slaLanguage, Source: strings.Join([]string{what, limit.Name, string(id)}, " ")}
		}
		d.TimeLimits = append(d.TimeLimits, dag.TimeLimit{
			TimeLimit: models.TimeLimit{Task: id}, ToStart: limit.Name == shouldStart,
			Due: ask(askDue), EmailsExpr: ask(askEmails), Message: ask(askMessage),
		})
	}
	if events := info.Child("alert-events"); events != nil && strings.Contains(strings.ToLower(events.Text), "_met") {
		p.report.Warnf(events.At, "only misses are mailed: remove the events that end in _met")
	}
}

func (r *runScope) sla(source string) (dag.Value, error) {
	words := strings.Split(source, " ")
	what, limit, id := words[0], words[1], models.TaskID(words[2])
	info, err := loadJSON[*xmltree.Element](r.Graph.DAG, slaTable, id)
	if err != nil {
		return nil, err
	}
	env, err := r.slaEnv(textsIn(info))
	if err != nil {
		return nil, err
	}
	text := func(element string) (value string) {
		if err == nil {
			value, err = el.EvaluateTrimmed(info.TextOf(element), env)
		}
		return value
	}
	switch what {
	case askMessage:
		message := text("notification-msg")
		return message, err
	case askEmails:
		// Schema 0.1, which has an <app-name>, has no <alert-events> and mails every miss.
		events, contacts := strings.Fields(strings.ReplaceAll(strings.ToLower(text("alert-events")), ",", " ")), text("alert-contact")
		if info.Child("app-name") == nil && !slices.Contains(events, missEvents[limit]) {
			contacts = ""
		}
		return contacts, err
	}
	nominal, minutes := text("nominal-time"), text(limit)
	if err != nil {
		return nil, err
	}
	return due(limit, nominal, minutes)
}

func (r *runScope) slaEnv(texts []string) (*el.Env, error) {
	if r.app.kind == coordinatorKind {
		a, err := r.coordinatorAction()
		if err != nil {
			return nil, err
		}
		return a.Env(), nil
	}
	workflowJob, err := r.workflowJob(texts)
	if err != nil {
		return nil, err
	}
	return workflowJob.Env(nil), nil
}

// due returns the time by which a limit must be met, or a duration for max-duration.
func due(limit, nominal, minutes string) (dag.Value, error) {
	const mostMinutes = 100_000_000
	count, err := strconv.ParseFloat(minutes, 64)
	if err != nil || !(count >= 0 && count <= mostMinutes) {
		return nil, fmt.Errorf("<sla:%s> is %.40q: give a number of minutes, such as ${30 * MINUTES}", limit, minutes)
	}
	allowed := time.Duration(count * float64(time.Minute))
	if limit == maxDuration {
		return allowed, nil
	}
	from, err := time.Parse(strings.Replace(el.TimeLayout, "Z", "Z0700", 1), nominal)
	if err != nil {
		return nil, fmt.Errorf("<sla:nominal-time> is %.40q: give a time such as 2026-01-05T02:30Z", nominal)
	}
	return from.Add(allowed), nil
}
