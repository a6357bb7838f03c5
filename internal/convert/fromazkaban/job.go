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
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/job"
)

// setJob gives a job's task what it runs, or returns why that cannot be done.
func (f *flow) setJob(n *node) *dag.Problem {
	s, err := f.newSketcher(n)
	if err == nil {
		err = s.fillTask()
	}
	if err == nil {
		return nil
	}
	n.code = nil
	at := n.At
	if wrong, ok := errors.AsType[*job.PropertyError](err); ok {
		at = f.positionOf(n, wrong.Key)
	}
	return &dag.Problem{Position: at, Message: err.Error()}
}

func (n *node) mayHaveOutputs() bool {
	return n.code.mentions(job.OutputFileVariable) || n.code.hasUnseen() || len(n.code) > 0 && n.isAsked()
}

func (s *sketcher) fillTask() error {
	k, err := s.best()
	if err != nil {
		return err
	}
	if len(k.Commands) == 0 {
		s.use(s.addWebhooks(k))
		s.noteSecrets(k)
		return nil
	}
	f, n, task := s.flow, s.node, s.node.task
	if user := s.usually(k.User); azkaban.IsRefusedUser(user) {
		return &job.PropertyError{Key: proxyUserKey, Problem: "no job may run as " + user + "; name another user"}
	}
	var usual []string
	for _, text := range k.texts() {
		usual = append(usual, s.usually(text))
	}
	n.code = f.code.of(usual)
	script := newScript(s, k)
	if err := script.write(); err != nil {
		return err
	}
	if dir, _ := filepath.Rel(projectRoot, k.Dir); dir != "." { // Planning has checked that it lies inside.
		task.Cwd = s.value(dir)
	}
	task.RunAs = s.value(k.User)
	n.forgiven, task.AllowFailure = k.SucceedOnFailure, k.SucceedOnFailure || n.level.handled[n.Name]
	if retry := f.compiled.Task(azkaban.TaskID(n.nestedID())).Retry; retry.Limit > 0 && !n.forgiven {
		task.Retry = convert.Retry{Limit: retry.Limit, Delay: retry.Delay}
	}
	s.use(slices.Concat(script.used, s.addWebhooks(k)))
	s.noteSettings(k)
	s.noteSecrets(k)
	return nil
}

// use declares the parameters of the holes that a task has, and reports on them.
func (s *sketcher) use(used []hole) {
	for _, h := range used {
		s.flow.declare(h.param)
	}
	if len(s.node.task.Run)+len(used) > 0 {
		s.noteHoles(used)
	}
}

// declare adds a parameter. Jobs that see different values of a property cannot share one.
func (f *flow) declare(param convert.Param) {
	switch other, known := f.params[param.Name]; {
	case param.Name == "":
	case known && other.Default != param.Default:
		f.fixed[param.Name] = true
	default:
		param.Required = param.Required || other.Required
		f.params[param.Name] = param
	}
}

func (s *sketcher) noteHoles(used []hole) {
	f, n := s.flow, s.node
	var constants []string
	for _, h := range used {
		if h.remark != "" {
			f.notef(convert.Changed, s.useOf(h.name), "%s", h.remark)
		}
		if h.kind == constantHole && !slices.Contains(constants, h.name) {
			constants = append(constants, h.name)
		}
	}
	if slices.Sort(constants); len(constants) > 0 {
		f.notef(convert.Changed, s.useOf(constants[0]), "a DAG has nothing like %s, so the task has fixed text instead: check it", dag.Join(constants))
	}
	for _, name := range slices.Sorted(maps.Keys(f.fixed)) {
		_, declared := f.root.Parameters[name]
		parents, own := s.overriders(name)
		settable := !own && (declared || f.params[name].Name != "") ||
			slices.ContainsFunc(parents, func(p *node) bool { return p.code.mentions(job.OutputFileVariable) })
		if _, defined := s.written[name]; defined && settable && s.userOf(name) != "" {
			f.notef(convert.Changed, f.positionOf(n, name), "the value of %s is written out, and no parameter or output changes it: "+
				"it is not one piece of an argument, or not the same for all jobs", name)
		}
	}
}

// userOf returns the first key whose value uses a variable, or "".
func (s *sketcher) userOf(name string) string {
	for _, key := range slices.Sorted(maps.Keys(s.written)) {
		if strings.Contains(s.written[key], "${"+name+"}") {
			return key
		}
	}
	return ""
}

func (s *sketcher) useOf(name string) dag.Position { return s.flow.positionOf(s.node, s.userOf(name)) }

func (s *sketcher) noteSettings(k sketch) {
	f, n := s.flow, s.node
	if _, set := k.Env["PATH"]; set {
		f.notef(convert.Changed, f.positionOf(n, "env.PATH"), "this PATH now also finds the command's own program: write that as a whole path if it is not in it")
	}
	if k.Dump != "" {
		f.notef(convert.Dropped, f.positionOf(n, "job.dump.properties"), "the properties are no longer logged: `tideway tasks render` shows what a task runs")
	}
	if k.User == "" && f.site.Proxying == azkaban.ProxyAll {
		f.notef(convert.Changed, n.At, "job %s runs as the worker's user, and no longer as whoever started the run: give it run_as", n.Name)
	}
	if _, redefined := f.site.Types[n.Type]; !redefined && slices.Contains([]string{"python", "ruby", "script"}, n.Type) {
		f.notef(convert.Changed, n.At, "the script of job %s gets the options that are written out, and no longer one for each output of a parent "+
			"or parameter of the run: add those that it reads, as in --rows {{ tasks.PARENT.outputs.rows }}", n.Name)
	}
}

func (s *sketcher) noteSecrets(k sketch) {
	f, n := s.flow, s.node
	all := k.texts()
	for _, hook := range n.task.Webhooks {
		all = append(all, convert.Join(slices.AppendSeq([]convert.Text{hook.URL, hook.Body}, maps.Values(hook.Headers)), "\n").Template())
	}
	texts := strings.Join(all, "\n")
	for _, key := range slices.Sorted(maps.Keys(k.Properties)) {
		if value := k.Properties[key]; job.IsSecret(key) && value != "" && !hasMark(value) && strings.Contains(texts, value) {
			f.notef(convert.Changed, f.positionOf(n, key), "the value of %s is written into the DAG, where it is not masked: "+
				"store it with `tideway secrets set`, and write {{ secrets.NAME }}", key)
		}
	}
}
