package fromazkaban

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
)

// setJob fills in what a job's task runs, or returns why the job cannot be converted.
func (f *flowTranslator) setJob(n *node) *dag.Problem {
	j, err := f.newJobPlanner(n)
	if err == nil {
		err = j.fillTask()
	}
	if err == nil {
		return nil
	}
	n.code = nil
	at := n.At
	if wrong, ok := errors.AsType[*jobplan.PropertyError](err); ok {
		at = f.positionOf(n, wrong.Key)
	}
	return &dag.Problem{Position: at, Message: err.Error()}
}

func (n *node) mayHaveOutputs() bool {
	return n.code.mentions(jobplan.OutputFileVariable) || n.code.hasOpaqueCode() || len(n.code) > 0 && n.isReadByCondition()
}

func (j *jobPlanner) fillTask() error {
	plan, err := j.planJob()
	if err != nil {
		return err
	}
	if len(plan.Commands) == 0 {
		j.use(j.addWebhooks(plan))
		j.noteSecrets(plan)
		return nil
	}
	f, n, task := j.flow, j.node, j.node.task
	if user := j.withDefaults(plan.User); azkaban.IsRefusedUser(user) {
		return &jobplan.PropertyError{Key: proxyUserKey, Problem: "no job may run as " + user + "; name another user"}
	}
	var defaults []string
	for _, text := range textsOf(plan) {
		defaults = append(defaults, j.withDefaults(text))
	}
	n.code = f.code.of(defaults)
	script := &script{jobPlanner: j, plan: plan}
	if err := script.write(); err != nil {
		return err
	}
	if dir, _ := filepath.Rel(projectRoot, plan.Dir); dir != "." { // Planning has checked that Dir lies in the project.
		task.Cwd = j.value(dir)
	}
	task.RunAs = j.value(plan.User)
	n.succeedOnFailure, task.AllowFailure = plan.SucceedOnFailure, plan.SucceedOnFailure || n.parentFlow.handled[n.Name]
	if retry := f.compiled.Task(azkaban.TaskID(n.nestedID())).Retry; retry.Limit > 0 && !n.succeedOnFailure {
		task.Retry = convert.Retry{Limit: retry.Limit, Delay: retry.Delay}
	}
	j.use(slices.Concat(script.used, j.addWebhooks(plan)))
	j.noteSettings(plan)
	j.noteSecrets(plan)
	return nil
}

// use declares the parameters that a task's placeholders read, and adds their notes to the report.
func (j *jobPlanner) use(used []placeholder) {
	for _, p := range used {
		j.flow.declare(p.param)
	}
	if len(j.node.task.Run)+len(used) > 0 {
		j.notePlaceholders(used)
	}
}

// declare adds a parameter to the DAG. If jobs see different defaults for it, the property is inlined instead.
func (f *flowTranslator) declare(param convert.Param) {
	switch other, known := f.Params[param.Name]; {
	case param.Name == "":
	case known && other.Default != param.Default:
		f.inlined[param.Name] = true
	default:
		param.Required = param.Required || other.Required
		f.Params[param.Name] = param
	}
}

func (j *jobPlanner) notePlaceholders(used []placeholder) {
	f, n := j.flow, j.node
	var constants []string
	for _, p := range used {
		if p.note != "" {
			f.notef(convert.Changed, j.useOf(p.name), "%s", p.note)
		}
		if p.kind == constantPlaceholder && !slices.Contains(constants, p.name) {
			constants = append(constants, p.name)
		}
	}
	if slices.Sort(constants); len(constants) > 0 {
		f.notef(convert.Changed, j.useOf(constants[0]), "a DAG has nothing like %s, so the task has fixed text instead: check it", dag.Join(constants))
	}
	for _, name := range slices.Sorted(maps.Keys(f.inlined)) {
		_, declared := f.root.Parameters[name]
		parents, own := j.overriders(name)
		settable := !own && (declared || f.Params[name].Name != "") ||
			slices.ContainsFunc(parents, func(parent *node) bool { return parent.code.mentions(jobplan.OutputFileVariable) })
		_, isUsed := j.keyContaining("${" + name + "}")
		if _, defined := j.written[name]; defined && settable && isUsed {
			f.notef(convert.Changed, f.positionOf(n, name), "the value of %s is written out, and no parameter or output changes it: "+
				"it is not one piece of an argument, or not the same for all jobs", name)
		}
	}
}

// keyContaining returns the first key whose written value contains text.
func (j *jobPlanner) keyContaining(text string) (key string, found bool) {
	for _, key := range slices.Sorted(maps.Keys(j.written)) {
		if strings.Contains(j.written[key], text) {
			return key, true
		}
	}
	return "", false
}

// useOf returns the position of the first of the job's properties that uses the variable ${name}.
func (j *jobPlanner) useOf(name string) dag.Position {
	key, _ := j.keyContaining("${" + name + "}")
	return j.flow.positionOf(j.node, key)
}

func (j *jobPlanner) noteSettings(plan *jobplan.Plan) {
	f, n := j.flow, j.node
	if _, set := plan.Env["PATH"]; set {
		f.notef(convert.Changed, f.positionOf(n, "env.PATH"), "this PATH now also finds the command's own program: write that as a whole path if it is not in it")
	}
	if plan.Dump != "" {
		f.notef(convert.Dropped, f.positionOf(n, "job.dump.properties"), "the properties are no longer logged: `tideway tasks render` shows what a task runs")
	}
	if plan.User == "" && f.site.Proxying == azkaban.ProxyAll {
		f.notef(convert.Changed, n.At, "job %s runs as the worker's user, and no longer as whoever started the run: give it run_as", n.Name)
	}
	if _, redefined := f.site.Types[n.Type]; !redefined && slices.Contains([]string{"python", "ruby", "script"}, n.Type) {
		f.notef(convert.Changed, n.At, "the script of job %s gets the options that are written out, and no longer one for each output of a parent "+
			"or parameter of the run: add those that it reads, as in --rows {{ tasks.PARENT.outputs.rows }}", n.Name)
	}
}

func (j *jobPlanner) noteSecrets(plan *jobplan.Plan) {
	f, n := j.flow, j.node
	all := textsOf(plan)
	for _, hook := range n.task.Webhooks {
		all = append(all, convert.Join(slices.AppendSeq([]convert.Text{hook.URL, hook.Body}, maps.Values(hook.Headers)), "\n").Template())
	}
	texts := strings.Join(all, "\n")
	for _, key := range slices.Sorted(maps.Keys(plan.Properties)) {
		if value := plan.Properties[key]; jobplan.IsSecret(key) && value != "" && !hasMark(value) && strings.Contains(texts, value) {
			f.notef(convert.Changed, f.positionOf(n, key), "the value of %s is written into the DAG, where it is not masked: "+
				"store it with `tideway secrets set`, and write {{ secrets.NAME }}", key)
		}
	}
}
