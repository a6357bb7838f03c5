package oozie

import (
	"cmp"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/coordinator"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// These are the ids of the tasks in a coordinator's DAG.
const (
	kickOffTask  models.TaskID = "kick-off"
	inputsTask   models.TaskID = "inputs"
	workflowTask models.TaskID = "workflow"
)

// addCoordinator compiles a standalone coordinator. A member of a bundle is skipped unless a properties file names it.
func (p *projectCompiler) addCoordinator(d *document) {
	submitted := p.isSubmitted(d)
	if s := p.submissionOf(d); p.bundled[d.path] && (s == nil || s.target != d) {
		return
	}
	a, sources := p.applicationOf(d)
	compiled, included := p.compileCoordinator(d, a, "")
	if compiled == nil {
		return
	}
	if compiled.ID, compiled.Name = dagID(p.files.Name, d.path), nameOf(d.path); !submitted {
		compiled.Paused = true
		p.report.Warnf(d.root.At, "this is not what job.properties submits, so its DAG begins paused: start it with `tideway dags unpause %s`", compiled.ID)
	}
	p.add(compiled, d.root.At, submitted, append(sources, included...)...)
}

// compileCoordinator returns a DAG that has no id yet, or nil after an error. included lists the datasets files that
// the coordinator includes. If name is set, it replaces the coordinator's own name.
func (p *projectCompiler) compileCoordinator(d *document, a *application, name string) (compiled *dag.DAG, included []string) {
	static := a.staticProperties()
	from := p.locator(a.dir(), folderOf(static.Get(a.kind.pathKey)))
	include := func(uri string, element *xmltree.Element) (*xmltree.Element, error) {
		datasets, err := p.read(from.find(uri, nil), uri, element.At)
		if err != nil {
			return nil, err
		}
		included = append(included, datasets.path)
		return datasets.root, nil
	}
	c := coordinator.Read(d.root, static, include, &p.report)
	if c == nil {
		return nil, nil
	}
	c.Name = cmp.Or(name, c.Name)
	compiled = &dag.DAG{
		Description: c.Name, Schedule: c.Schedule, OnFailure: models.CancelOthers, ForeignDAG: dag.ForeignDAG{Tables: a.tables()},
		Notify: notificationRule(coordinatorURL, models.EventStart, models.EventSuccess, models.EventFailure, models.EventCancel),
	}
	applyControls(compiled, c)
	declareURLs(compiled, a, coordinatorURL)
	storeJSON(compiled, definitionTable, "", c)
	p.addTimeLimits(compiled, "", c.SLA)
	p.listWorkflows(compiled)
	source := d.root.At.String()
	call := dag.Task{ID: workflowTask, ForeignTask: dag.ForeignTask{Type: "workflow"}, SubDag: &dag.SubDag{
		ID: dag.Expr{Language: childDagLanguage, Source: c.AppPath}, ParamsObject: dag.Expr{Language: childPropertiesLanguage, Source: source},
	}}
	if len(c.Inputs) > 0 {
		wait := dag.Task{
			ID: inputsTask, ForeignTask: dag.ForeignTask{Type: "inputs", Precondition: true},
			Timeout: max(c.Controls.Timeout, time.Minute), Wait: &dag.Wait{Every: p.pollInterval(c, static)},
		}
		onWorker(&wait, inputsStep, dag.Expr{Language: inputsLanguage, Source: source})
		compiled.Tasks, call.Upstream = []dag.Task{wait}, []dag.Edge{{From: inputsTask}}
	}
	compiled.Tasks = append(compiled.Tasks, call)
	if _, err := from.workflow(c.AppPath, true); err != nil {
		p.report.Warnf(c.AppPathAt, "each action will fail, as %v", err)
	}
	return compiled, included
}

func applyControls(d *dag.DAG, c *coordinator.Coordinator) {
	d.Schedule.Catchup, d.MaxActiveRuns, d.Paused = timetable.CatchupAll, max(0, c.Controls.Concurrency), c.Controls.Concurrency == 0
	if len(c.Inputs) > 0 {
		d.RunQueue.Length = c.Controls.Throttle
	}
	switch c.Controls.Execution {
	case coordinator.LIFO:
		d.RunQueue = dag.RunQueue{Length: c.Controls.Throttle, NewestFirst: true}
	case coordinator.LastOnly:
		d.Schedule.Catchup, d.Overlap = timetable.CatchupLatest, models.KeepLatest
	case coordinator.None:
		d.Schedule.Catchup, d.RunQueue.StartWithin = timetable.CatchupNone, time.Minute
	default:
	}
}

// pollInterval returns the time between two checks for the inputs. It is longer on a cluster, where each check starts a JVM.
func (p *projectCompiler) pollInterval(c *coordinator.Coordinator, static job.Properties) time.Duration {
	resolver := files.Resolver{Mapping: p.Site.Paths, NameNode: static.Get("nameNode")}
	for _, input := range c.Inputs {
		if _, local := resolver.Local(static.Substitute(c.Datasets[input.Dataset].URITemplate)); !local {
			return time.Minute
		}
	}
	return 5 * time.Second
}
