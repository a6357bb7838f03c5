package project

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/timetable"
)

func (y yamlFile) readTrigger(v yamlValue) *Trigger {
	y.kind = InvalidTrigger
	fields := y.fields(v, "trigger", "schedule", "triggerDependencies", "maxWaitMins")
	if fields == nil {
		return nil
	}
	trigger := &Trigger{At: v.at}
	y.readSchedule(trigger, fields["schedule"])
	dependencies := fields["triggerDependencies"]
	items := y.list(dependencies, "triggerDependencies")
	if y.checkTriggerDependencies(items); len(items) > 0 {
		trigger.HasDependencies = true
		y.warnings.addf(UnsupportedTrigger, dependencies.at,
			"nothing implements trigger dependencies, so the flow begins paused: wait for them in its first job, and then unpause it")
	}
	switch wait := fields["maxWaitMins"]; {
	case !wait.isNull():
		minutes, err := strconv.ParseInt(y.trimmedText(wait, "maxWaitMins"), 10, 64)
		if errors.Is(err, strconv.ErrSyntax) || minutes < 1 {
			y.errors.addf(InvalidTrigger, wait.at, "maxWaitMins is not a whole number above 0: write at least 1")
		}
	case len(items) > 0:
		y.errors.addf(InvalidTrigger, v.at, "the trigger has dependencies but does not say how long to wait for them: add maxWaitMins")
	}
	return trigger
}

func (y yamlFile) readSchedule(trigger *Trigger, v yamlValue) {
	const example = `write "schedule: {type: cron, value: 0 30 2 * * ?}"`
	if v.isNull() {
		y.errors.addf(InvalidTrigger, trigger.At, "the trigger has no schedule: %s", example)
	}
	fields := y.fields(v, "schedule", "type", "value")
	if fields == nil {
		return
	}
	if y.trimmedText(fields["type"], "type") != "cron" {
		y.errors.addf(InvalidTrigger, cmp.Or(fields["type"].at, v.at), "the schedule's type is not cron: %s", example)
	}
	words := strings.Fields(y.trimmedText(fields["value"], "value"))
	trigger.At = cmp.Or(fields["value"].at, v.at)
	if len(words) == 0 {
		y.errors.addf(InvalidTrigger, trigger.At, "the schedule has no value: %s", example)
		return
	}
	const quartzFields = 7
	if len(words) > quartzFields {
		y.warnings.addf(Ignored, trigger.At, "a Quartz cron has at most %d fields, and the rest are ignored: delete them", quartzFields)
		words = words[:quartzFields]
	}
	trigger.Cron = strings.Join(words, " ")
	if err := timetable.CheckQuartz(trigger.Cron); err != nil {
		y.errors.addf(InvalidTrigger, trigger.At, "%v", err)
	} else if words[0] != "0" {
		y.errors.addf(InvalidTrigger, trigger.At, "a trigger fires only on the minute, but its seconds field is %.60q: write 0", words[0])
	}
}

// checkTriggerDependencies reports the errors that Azkaban would, although Tideway does not wait for the dependencies.
func (y yamlFile) checkTriggerDependencies(items []yamlValue) {
	names, events := map[string]bool{}, map[string]string{}
	for _, item := range items {
		fields := y.fields(item, "a trigger dependency", "name", "type", "params")
		name, kind := y.trimmedText(fields["name"], "name"), y.trimmedText(fields["type"], "type")
		// fmt prints a map in the order of its keys, so equal params give equal text.
		event := fmt.Sprintf("%q %q", kind, y.properties(fields["params"], "params").Values())
		switch same, repeated := events[event]; {
		case name == "":
			y.errors.addf(InvalidTrigger, item.at, `this trigger dependency has no name: add "name: ..."`)
		case kind == "":
			y.errors.addf(InvalidTrigger, item.at, `trigger dependency %.250q has no type: add "type: ..."`, name)
		case names[name]:
			y.errors.addf(InvalidTrigger, item.at, "there is already a trigger dependency %.250q: rename one of them", name)
		case repeated:
			y.errors.addf(InvalidTrigger, item.at, "trigger dependency %.250q has the type and params of %.250q: delete one of them", name, same)
		}
		names[name], events[event] = true, name
	}
}
