package fromoozie

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
)

func (j *actionTranslator) subWorkflow() {
	propagate := j.body.Child("propagate-configuration") != nil
	if propagate && len(j.Workflow.Global.All("configuration", "job-xml", "name-node")) > 0 {
		j.notef(convert.Dropped, "<global> is no longer handed down: give the tasks of the sub-workflow what they need of it")
	}
	uri := j.fixedIn(j.body, "app-path")
	switch file, err := j.Callee(uri); {
	case err != nil || !j.reachedBy(withoutChoice):
	case file == j.File:
		j.refuse("%s is taken for this very workflow, which would run itself without end: set %s in job.properties, or add a decision", uri, job.WorkflowPath)
	case reachable(file, func(caller string) []string { return j.certainCalls[caller] })[j.File]:
		j.refuse("%s always leads back to this workflow, so they would run each other without end: add a decision", file)
	}
	j.start(j.task, uri, settingsIn(j.body), propagate)
}

// certainCallsOf returns the files of the workflows that one starts with no decision or failure on the way.
func (s *source) certainCallsOf(d *oozie.Definition) (files []string) {
	u := &unit{source: s, Definition: d}
	certain := reachable(workflow.StartName, func(name string) []string { return withoutChoice(d.Workflow.Node(name)) })
	for _, node := range d.Workflow.Nodes {
		if node.Type != subWorkflow || !certain[node.Name] {
			continue
		}
		uri, errURI := el.Evaluate(node.Body.TextOf("app-path"), u.fixedEnv())
		if file, err := d.Callee(strings.TrimSpace(uri)); errURI == nil && err == nil {
			files = append(files, file)
		}
	}
	return files
}

// start makes a task run the workflow at an application path. It is handed only what it has parameters for.
func (u *unit) start(task *convert.Task, uri string, configuration []setting, propagate bool) {
	file, err := u.Callee(uri)
	if err != nil {
		u.refuse("%v", err)
		return
	}
	at := slices.IndexFunc(u.definitions, func(d *oozie.Definition) bool { return d.Workflow != nil && d.File == file })
	if at < 0 {
		u.refuse("%s is in another project: convert that, and name its DAG and its parameters here", file)
		return
	}
	callee, params, own := u.definitions[at], u.source.params[file], map[string]setting{}
	call := u.at
	for _, s := range configuration {
		u.at = s.at
		own[u.fixed(s.Name)] = s
	}
	var values convert.Fields
	for _, name := range slices.Sorted(maps.Keys(params)) {
		u.at = cmp.Or(own[name].at, call)
		switch fallback := callee.Own.Get(name); {
		case own[name].Value != "":
			values = values.With(name, u.text(own[name].Value))
		case name == job.UserName || propagate && u.Properties[name] != "":
			values = values.With(name, u.property(name, false))
		case propagate && u.Workflow != nil && fallback == "":
			values = values.With(name, u.property(name, !params[name].Required))
		case propagate && u.Workflow != nil && u.given[name]:
			passed := orNull(textOf(u.property(name, true)))
			values = values.With(name, u.choose(passed.isNull, constant(fallback), passed).text)
		case params[name].Required:
			u.refuse("%s needs the property %s, which it is not given", file, name)
		case callee.Own[name] != callee.Properties[name]:
			// Its default is that of job.properties, which does not count when it is called.
			values = values.With(name, convert.Literal(fallback))
		}
	}
	task.Kind, task.Body = "dag", convert.Fields{}.With("id", convert.Verbatim(u.idOf(callee))).With("params", values)
}
