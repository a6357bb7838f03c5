package azkaban

import (
	"cmp"
	"errors"
	"path"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/models"
)

// maxIDBytes keeps a nested id within what Postgres can index.
const maxIDBytes = 1000

// nestedNode is a node together with the nodes that embed its flow. If a flow is embedded twice, each of its nodes has
// two nestedNodes.
type nestedNode struct {
	*project.Node
	id models.TaskID
	// enclosing is the node that embeds this node's flow, or nil in the root flow.
	enclosing *nestedNode
}

func idWithin(outer *nestedNode, name string) models.TaskID {
	if outer == nil {
		return models.TaskID(dag.SanitizeName(name))
	}
	return outer.id + dag.MemberSeparator + models.TaskID(dag.SanitizeName(name))
}

// addNodes adds a task for each node of a flow. An embedded flow becomes a block, followed by its own nodes.
func (f *flowCompiler) addNodes(flow *project.Flow, outer *nestedNode) {
	for _, file := range flow.Files {
		f.sources[file] = true
	}
	handled, taken := flow.HandledFailures(), map[models.TaskID]string{}
	for _, node := range flow.InOrder() {
		if f.bytes > maxCompiledBytes {
			return
		}
		n := &nestedNode{Node: node, id: idWithin(outer, node.Name), enclosing: outer}
		task := f.newTask(n)
		f.checkName(n, taken)
		f.addTable(taskPrefix+string(n.id), node.Own)
		if node.Type == project.FlowType {
			task.Block = &dag.Block{Name: node.FlowID}
			f.Tasks = append(f.Tasks, task)
			f.addNodes(f.flows[node.FlowID], n)
			continue
		}
		task.FailureHandled = handled[node.Name]
		f.setJob(&task, n)
		f.Tasks = append(f.Tasks, task)
	}
}

func (f *flowCompiler) newTask(n *nestedNode) dag.Task {
	task := dag.Task{ID: n.id, ForeignTask: dag.ForeignTask{Type: n.Type, AwaitAllUpstreams: true, CancelIfUnmet: true}}
	if dag.SanitizeName(n.Name) != n.Name {
		task.Name = n.Name
	}
	if n.enclosing != nil {
		task.Within = n.enclosing.id
	}
	for _, parent := range n.DependsOn {
		task.Upstream = append(task.Upstream, dag.Edge{From: idWithin(n.enclosing, parent)})
	}
	if condition := n.Condition; condition != nil {
		// Azkaban's macros have the same names as the trigger rules.
		task.Rule, task.If = dag.TriggerRule(condition.Macro), dag.Expr{Language: conditionLanguage, Source: condition.Source}
	}
	return task
}

func (f *flowCompiler) checkName(n *nestedNode, taken map[models.TaskID]string) {
	switch other, err := taken[n.id], dag.CheckName(dag.SanitizeName(n.Name)); {
	case err != nil:
		f.report(&f.Errors, n.At, "the job's task needs an id: %v", err)
	case len(n.id) > maxIDBytes:
		f.report(&f.Errors, n.At, "with the names of the flows that it is embedded in, the job's id has more than %d bytes: shorten them", maxIDBytes)
	case other != "":
		f.report(&f.Errors, n.At, "jobs %q and %q would both have the id %s: rename one of them", other, n.Name, dag.SanitizeName(n.Name))
	case dag.SanitizeName(n.Name) != n.Name:
		f.report(&f.Warnings, n.At, "an id holds only letters, digits, _, - and ., so job %q is the task %s: rename it to have one name", n.Name, dag.SanitizeName(n.Name))
	}
	taken[n.id] = n.Name
}

func (f *flowCompiler) setJob(task *dag.Task, n *nestedNode) {
	needsWorker := f.needsWorker[configTable]
	for at := n; at != nil; at = at.enclosing {
		needsWorker = needsWorker || f.needsWorker[taskPrefix+string(at.id)]
	}
	for stack := n.Inherited; stack != nil; stack = stack.Parent {
		needsWorker = f.addTable(folderPrefix+path.Dir(stack.Files[0]), stack.Properties) || needsWorker
	}
	if _, redefined := f.site.Types[n.Type]; n.Type == "noop" && !needsWorker && !redefined {
		return
	}
	task.Commands = []dag.Command{{Step: &dag.Step{Name: JobStep, InputObject: dag.Expr{Language: jobLanguage, Source: n.At.String()}}}}
	task.External = followYARN(f.site.Relation(n.Type), n.At.String())
	task.RunAs = dag.Expr{Language: userLanguage, Source: n.At.String()}
	if n.Dir != "." {
		task.Cwd = dag.Literal(n.Dir)
	}
	task.Retry = f.retryOf(n)
	// The job's failure counts as a success, so there is nothing to retry.
	if task.AllowFailure = java.IsTrue(f.property(n, "job.succeed.on.failure").Value); task.AllowFailure {
		task.Retry.Limit = 0
	}
}

func (f *flowCompiler) retryOf(n *nestedNode) dag.Retry {
	limit, delay, err := jobplan.Retries(jobplan.Properties{"retries": f.property(n, "retries").Value, "retry.backoff": f.property(n, "retry.backoff").Value})
	if wrong, ok := errors.AsType[*jobplan.PropertyError](err); ok {
		f.report(&f.Warnings, cmp.Or(f.property(n, wrong.Key).At, n.At), "the job is not retried because of its %v", err)
	}
	return dag.Retry{Limit: limit, Delay: delay, LostLimit: dag.DefaultLostLimit}
}

// property returns the value that a job sees for key when no run parameter or output overrides it.
func (f *flowCompiler) property(n *nestedNode, key string) project.Property {
	for at := n; at != nil; at = at.enclosing {
		if property, ok := at.Own[key]; ok {
			return property
		}
	}
	for _, layer := range []project.Properties{f.root.Parameters, f.root.Config} {
		if property, ok := layer[key]; ok {
			return property
		}
	}
	if property, ok := n.Inherited.Lookup(key); ok {
		return property
	}
	return project.Property{Value: f.site.Properties[key]}
}
