package fromoozie

import (
	"cmp"
	"time"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/coordinator"
	"github.com/tideway-scheduler/tideway/models"
)

// coordinatorTranslator translates one coordinator.
type coordinatorTranslator struct {
	*translator
	zone *time.Location
	// samples are some of the coordinator's nominal times, in the DAG's zone: the earliest, and more from every season.
	// instanceTime tests its formulas on them.
	samples []time.Time
}

var nominal = codef(timeKind, "logical_date.UTC()")

func (t *coordinatorTranslator) addTasks() {
	c := t.Coordinator
	t.translator.function = t.function
	t.setSchedule()
	t.dropSLA(cmp.Or(t.Root.Child("action").Child("info"), c.SLA))
	var after []models.TaskID
	if first := t.DAG.Tasks[0]; first.Wait != nil && !first.Wait.Until.IsZero() {
		until := convert.Fields{}.With("until", convert.Literal(first.Wait.Until.Source))
		t.out.Tasks, after = append(t.out.Tasks, &convert.Task{ID: first.ID, Kind: "wait", Body: until}), []models.TaskID{first.ID}
	}
	call := &convert.Task{ID: "workflow"}
	var inputs []models.TaskID
	for _, event := range c.Inputs {
		task := &convert.Task{ID: models.TaskID("input." + dag.SanitizeName(event.Name))}
		t.moveToEvent(event.Name)
		t.fillTask(task, func() { t.waitForInput(task, event) })
		task.DependsOn, inputs, t.out.Tasks = after, append(inputs, task.ID), append(t.out.Tasks, task)
	}
	t.moveTo(t.Root.Child("action").Child("workflow").Child("app-path"))
	t.fillTask(call, func() { t.startWorkflow(call, c.AppPath, childSettings(t.Definition), true) })
	if call.DependsOn = inputs; inputs == nil {
		call.DependsOn = after
	}
	t.out.Tasks = append(t.out.Tasks, call)
}

func (t *coordinatorTranslator) moveToEvent(name string) {
	for _, e := range t.Root.Child("input-events").All("data-in") {
		if e.Attrs["name"] == name {
			t.moveTo(e)
		}
	}
}

func (t *coordinatorTranslator) waitForInput(task *convert.Task, event coordinator.Event) {
	if t.Coordinator.Logic != nil {
		t.moveTo(t.Root.Child("input-logic"))
		t.cannotConvert("<input-logic> has no counterpart: write the waits, and a trigger_rule")
	}
	var paths []convert.Text
	flag := t.text(t.Coordinator.Datasets[event.Dataset].DoneFlag)
	for _, uri := range t.uris(event) {
		if flag != nil {
			uri = convert.Concat(trimSlash(uri), convert.Literal("/"), flag)
		}
		paths = append(paths, t.dataPath(uri, t.newResolver("")))
	}
	file := convert.Expression("item")
	if len(paths) == 1 {
		file = literalPath(paths[0])
	} else {
		task.ForEach = convert.ListOf(paths)
	}
	// Oozie takes an input as soon as it exists, without waiting for it to settle.
	wait := convert.Fields{}.With("file", file).With("settle", convert.Verbatim("0s"))
	task.Kind, task.Body, task.Timeout = "wait", wait, max(t.Coordinator.Controls.Timeout, time.Minute)
}
