package azkaban

import (
	"cmp"
	"errors"
	"path"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/job"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
	"github.com/tideway-scheduler/tideway/models"
)

// maxIDBytes keeps a nested id within what Postgres can index.
const maxIDBytes = 1000

// placement is a node at one of the places where its flow is embedded.
type placement struct {
	*project.Node
	id models.TaskID
	// outer is nil in the root flow.
	outer *placement
}

func idWithin(outer *placement, name string) models.TaskID {
	if outer == nil {
		return models.TaskID(dag.Spell(name))
	}
	return outer.id + dag.MemberSeparator + models.TaskID(dag.Spell(name))
}

// addNodes adds a task for each node of a flow, and writes embedded flows out as blocks.
func (d *draft) addNodes(flow *project.Flow, outer *placement) {
	for _, file := range flow.Files {
		d.sources[file] = true
	}
	handled, taken := flow.HandledFailures(), map[models.TaskID]string{}
	for _, node := range flow.InOrder() {
		if d.bytes > maxCompiledBytes {
			return
		}
		p := &placement{Node: node, id: idWithin(outer, node.Name), outer: outer}
		task := d.newTask(p)
		d.checkName(p, taken)
		d.addTable(taskPrefix+string(p.id), node.Own)
		if node.Type == project.FlowType {
			task.Block = &dag.Block{Name: node.FlowID}
			d.Tasks = append(d.Tasks, task)
			d.addNodes(d.flows[node.FlowID], p)
			continue
		}
		task.FailureHandled = handled[node.Name]
		d.setJob(&task, p)
		d.Tasks = append(d.Tasks, task)
	}
}

func (d *draft) newTask(p *placement) dag.Task {
	task := dag.Task{ID: p.id, Type: p.Type, AwaitAll: true, CancelUnmet: true}
	if dag.Spell(p.Name) != p.Name {
		task.Name = p.Name
	}
	if p.outer != nil {
		task.Within = p.outer.id
	}
	for _, parent := range p.DependsOn {
		task.Upstream = append(task.Upstream, dag.Edge{From: idWithin(p.outer, parent)})
	}
	if condition := p.Condition; condition != nil {
		// Each macro has the name of the trigger rule that it is, once all parents have finished.
		task.Rule, task.If = dag.TriggerRule(condition.Macro), dag.Expr{Language: conditionLanguage, Source: condition.Source}
	}
	return task
}

func (d *draft) checkName(p *placement, taken map[models.TaskID]string) {
	switch other, err := taken[p.id], dag.CheckName(dag.Spell(p.Name)); {
	case err != nil:
		d.report(&d.Errors, p.At, "the job's task needs an id: %v", err)
	case len(p.id) > maxIDBytes:
		d.report(&d.Errors, p.At, "with the names of the flows that it is embedded in, the job's id has more than %d bytes: shorten them", maxIDBytes)
	case other != "":
		d.report(&d.Errors, p.At, "jobs %q and %q would both have the id %s: rename one of them", other, p.Name, dag.Spell(p.Name))
	case dag.Spell(p.Name) != p.Name:
		d.report(&d.Warnings, p.At, "an id holds only letters, digits, _, - and ., so job %q is the task %s: rename it to have one name", p.Name, dag.Spell(p.Name))
	}
	taken[p.id] = p.Name
}

func (d *draft) setJob(task *dag.Task, p *placement) {
	needsWorker := d.needsWorker[configTable]
	for at := p; at != nil; at = at.outer {
		needsWorker = needsWorker || d.needsWorker[taskPrefix+string(at.id)]
	}
	for stack := p.Inherited; stack != nil; stack = stack.Parent {
		needsWorker = d.addTable(folderPrefix+path.Dir(stack.Files[0]), stack.Properties) || needsWorker
	}
	if _, redefined := d.site.Types[p.Type]; p.Type == "noop" && !needsWorker && !redefined {
		return
	}
	task.Commands = []dag.Command{{Step: &dag.Step{Name: JobStep, Whole: dag.Expr{Language: jobLanguage, Source: p.At.String()}}}}
	task.External = followYARN(d.site.Relation(p.Type), p.At.String())
	task.RunAs = dag.Expr{Language: userLanguage, Source: p.At.String()}
	if p.Dir != "." {
		task.Cwd = dag.Literal(p.Dir)
	}
	task.Retry = d.retryOf(p)
	// Such a job has no failure to retry.
	if task.AllowFailure = strings.EqualFold(strings.TrimSpace(d.lookUp(p, "job.succeed.on.failure").Value), "true"); task.AllowFailure {
		task.Retry.Limit = 0
	}
}

func (d *draft) retryOf(p *placement) dag.Retry {
	limit, delay, err := job.Retries(job.Properties{"retries": d.lookUp(p, "retries").Value, "retry.backoff": d.lookUp(p, "retry.backoff").Value})
	if wrong, ok := errors.AsType[*job.PropertyError](err); ok {
		d.report(&d.Warnings, cmp.Or(d.lookUp(p, wrong.Key).At, p.At), "the job is not retried because of its %v", err)
	}
	return dag.Retry{Limit: limit, Delay: delay, LostLimit: dag.DefaultLostLimit}
}

// lookUp returns the value that a job sees unless a run gives it another.
func (d *draft) lookUp(p *placement, key string) project.Property {
	for at := p; at != nil; at = at.outer {
		if property, ok := at.Own[key]; ok {
			return property
		}
	}
	for _, layer := range []project.Properties{d.root.Parameters, d.root.Config} {
		if property, ok := layer[key]; ok {
			return property
		}
	}
	if property, ok := p.Inherited.Lookup(key); ok {
		return property
	}
	return project.Property{Value: d.site.Properties[key]}
}
