package coordinator

import (
	"errors"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// dryRun evaluates the expressions of the first action. A problem is an error if Oozie would refuse the coordinator at
// submission, and a warning if Oozie would fail only when it runs that action.
func (r *reader) dryRun(c *Coordinator, root *xmltree.Element) {
	a := &Action{Coordinator: c, Nominal: c.Schedule.Start, Properties: r.properties}
	if table, err := timetable.New(c.Schedule); err == nil {
		if first, fires := table.Next(time.Time{}); fires {
			a.Nominal = first.Fire
		} else {
			r.report.Warnf(root.At, "the first nominal time is not before the end, so nothing ever runs: move the end")
		}
	}
	a.Actual = a.Nominal

	for i, e := range root.Child("input-events").All("data-in") {
		r.dryRunEvent(a, c.Inputs[i], e, false)
	}
	for i, e := range root.Child("output-events").All("data-out") {
		r.dryRunEvent(a, c.Outputs[i], e, true)
	}
	if r.report.Failed() {
		return
	}
	check := a.newCheck(nil)
	for _, part := range c.Logic.parts() {
		if _, err := check.instancesOfInputs(part); errors.Is(err, errCombinedSearch) {
			r.report.Errorf(root.Child("input-logic").At, codeLogic, "%v", err)
		}
	}
	env := a.Env()
	for _, property := range root.Child("action").Child("workflow").Child("configuration").All("property") {
		for _, e := range property.All("name", "value") {
			r.dryRunText(e, env)
		}
	}
	for e := range c.SLA.Walk() {
		r.dryRunText(e, env)
	}
}

func (r *reader) dryRunEvent(a *Action, event Event, e *xmltree.Element, isOutput bool) {
	s, err := a.series(event)
	if err == nil {
		sound := true
		for _, instance := range instanceElements(e) {
			sound = r.dryRunText(instance, s.env(func(instanceSpec) {})) && sound
		}
		if !sound {
			return
		}
		if isOutput {
			_, err = a.output(event)
		} else {
			_, err = a.instancesOf(event)
		}
	}
	if coded, ok := errors.AsType[*job.Error](err); ok {
		r.report.Errorf(e.At, coded.Code, "<%s> %q: %v", e.Name, event.Name, coded.Err)
	} else if err != nil {
		r.report.Warnf(e.At, "the action for %s will fail: %v", formatTime(a.Nominal), err)
	}
}

// dryRunText reports whether the text of e could be evaluated.
func (r *reader) dryRunText(e *xmltree.Element, env *el.Env) bool {
	template, err := el.Parse(e.Text)
	if !r.reportError(content(e), codeExpression, err) {
		return false
	}
	for _, call := range el.Calls(e.Text) {
		if !r.reportError(content(e), codeExpression, env.Functions.Check(call)) {
			return false
		}
	}
	ok := true
	for _, part := range template.Parts {
		_, err := part.Value(env)
		_, undefined := errors.AsType[*el.UndefinedError](err)
		_, unknown := errors.AsType[*unknownEventError](err)
		_, ofEvent := errors.AsType[*eventError](err)
		switch {
		case err == nil, ofEvent, errors.Is(err, errUnchecked):
			// The error of an event has been reported by dryRunEvent.
			continue
		case undefined, unknown:
			r.reportError(content(e), codeExpression, err)
		default:
			r.report.Warnf(e.At, "the first action will fail: %v", err)
		}
		ok = false
	}
	return ok
}
