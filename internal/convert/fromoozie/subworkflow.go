package fromoozie

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
)

func (a *actionTranslator) subWorkflow() {
	propagate := a.body.Child("propagate-configuration") != nil
	if propagate && len(a.Workflow.Global.All("configuration", "job-xml", "name-node")) > 0 {
		a.notef(convert.Dropped, "<global> is no longer handed down: give the tasks of the sub-workflow what they need of it")
	}
	uri := a.evaluateChild(a.body, "app-path")
	switch file, err := a.ChildWorkflow(uri); {
	case err != nil || !a.reachedBy(withoutChoice):
	case file == a.File:
		a.cannotConvert("%s is taken for this very workflow, which would run itself without end: set %s in job.properties, or add a decision", uri, job.WorkflowPath)
	case reachable(file, func(caller string) []string { return a.unconditionalCalls[caller] })[a.File]:
		a.cannotConvert("%s always leads back to this workflow, so they would run each other without end: add a decision", file)
	}
	a.startWorkflow(a.task, uri, settingsIn(a.body), propagate)
}

// unconditionalCallsOf returns the files of the workflows that d starts with no decision or failure on the way.
func (p *projectTranslator) unconditionalCallsOf(d *oozie.Definition) (files []string) {
	t := &translator{projectTranslator: p, Definition: d}
	certain := reachable(workflow.StartName, func(name string) []string { return withoutChoice(d.Workflow.Node(name)) })
	for _, node := range d.Workflow.Nodes {
		if node.Type != subWorkflow || !certain[node.Name] {
			continue
		}
		uri, errURI := el.EvaluateTrimmed(node.Body.TextOf("app-path"), t.staticEnv())
		if file, err := d.ChildWorkflow(uri); errURI == nil && err == nil {
			files = append(files, file)
		}
	}
	return files
}

// startWorkflow makes a task run the workflow at an application path. The task passes only the properties that the
// workflow's DAG has parameters for.
func (t *translator) startWorkflow(task *convert.Task, uri string, configuration []setting, propagate bool) {
	file, err := t.ChildWorkflow(uri)
	if err != nil {
		t.cannotConvert("%v", err)
		return
	}
	at := slices.IndexFunc(t.definitions, func(d *oozie.Definition) bool { return d.Workflow != nil && d.File == file })
	if at < 0 {
		t.cannotConvert("%s is in another project: convert that, and name its DAG and its parameters here", file)
		return
	}
	child, params, own := t.definitions[at], t.projectTranslator.params[file], map[string]setting{}
	call := t.at
	for _, s := range configuration {
		t.at = s.at
		own[t.evaluateNow(s.Name)] = s
	}
	var values convert.Fields
	for _, name := range slices.Sorted(maps.Keys(params)) {
		t.at = cmp.Or(own[name].at, call)
		switch fallback := child.Own.Get(name); {
		case own[name].Value != "":
			values = values.With(name, t.text(own[name].Value))
		case name == job.UserName || propagate && t.Properties[name] != "":
			values = values.With(name, t.property(name, false))
		case propagate && t.Workflow != nil && fallback == "":
			values = values.With(name, t.property(name, !params[name].Required))
		case propagate && t.Workflow != nil && t.setByCaller[name]:
			passed := orNull(textOf(t.property(name, true)))
			values = values.With(name, t.choose(passed.isNull, constant(fallback), passed).text)
		case params[name].Required:
			t.cannotConvert("%s needs the property %s, which it is not given", file, name)
		case child.Own[name] != child.Properties[name]:
			// The parameter's default comes from job.properties, which does not apply to a workflow that another one starts.
			values = values.With(name, convert.Literal(fallback))
		}
	}
	task.Kind, task.Body = "dag", convert.Fields{}.With("id", convert.Verbatim(t.idOf(child))).With("params", values)
}
