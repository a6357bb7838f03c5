package fromazkaban

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

// flowTranslator holds the state of one attempt to translate a flow to a DAG.
type flowTranslator struct {
	*projectTranslator
	*convert.DAG
	root     *project.Flow
	compiled *dag.Graph
	ids      template.TaskSet
	// inlined holds the properties whose values are written into the tasks, because they cannot be parameters.
	inlined map[string]bool
	notes   []convert.Note
}

// node is a job or an embedded flow. A flow that is embedded twice has separate nodes for each of its two uses.
type node struct {
	*project.Node
	parentFlow *flowInstance
	parents    []*node
	// task is the job's task. For an embedded flow it is the task that follows all of the flow's jobs.
	task *convert.Task
	// ends are the last nodes of an embedded flow.
	ends []*node
	// succeedOnFailure is job.succeed.on.failure. mayBeSkipped is set if the node or an ancestor has a condition.
	succeedOnFailure, mayBeSkipped bool
	code                           jobCode
}

// flowInstance is the root flow, or one embedding of a flow.
type flowInstance struct {
	*project.Flow
	// embeddedBy is the node that embeds the flow, or nil for the root flow.
	embeddedBy *node
	// startTask is the task that precedes all of the flow's jobs, or nil if they start with the run.
	startTask *convert.Task
	nodes     map[string]*node
	children  map[string][]string
	// handled holds the nodes whose failure does not fail the flow.
	handled map[string]bool
	// readByCondition holds the nodes whose outputs a condition reads.
	readByCondition map[string]bool
}

func newFlowTranslator(t *projectTranslator, compiled *dag.DAG, inlined map[string]bool) *flowTranslator {
	root := t.flows[compiled.Name]
	d := &convert.DAG{
		Name: dag.SanitizeName(root.ID), At: root.At, Comment: fmt.Sprintf("Converted from the Azkaban flow %s, in %s.", root.ID, root.At.File),
		Quartz: compiled.Schedule.Quartz, Timezone: compiled.Schedule.Zone, MaxActiveRuns: compiled.MaxActiveRuns,
		MaxActiveTasks: compiled.MaxActiveTasks, Timeout: compiled.Timeout, OnFailure: compiled.OnFailure, Sticky: true,
		Paused: compiled.Paused, Params: map[string]convert.Param{},
	}
	if d.Quartz != "" {
		d.Overlap = compiled.Overlap
	}
	for _, rule := range compiled.Notify {
		d.Mails = append(d.Mails, convert.Mail{When: rule.When, To: strings.Split(rule.To.Source, ", ")})
	}
	return &flowTranslator{projectTranslator: t, DAG: d, root: root, compiled: dag.NewGraph(compiled), ids: template.TaskSet{}, inlined: inlined}
}

func (f *flowTranslator) notef(kind convert.NoteKind, at dag.Position, format string, args ...any) {
	f.notes = append(f.notes, convert.Notef(kind, at, format, args...))
}

// newID returns wanted as an id, with a number appended if it is taken.
func (f *flowTranslator) newID(wanted string) models.TaskID {
	id := models.TaskID(wanted)
	for n := 2; f.ids[id]; n++ {
		id = models.TaskID(fmt.Sprint(wanted, "_", n))
	}
	f.ids[id] = true
	return id
}

// addNodes adds the tasks of a flow. An embedded flow is expanded in place, since a DAG of its own would not share the
// run's files.
func (f *flowTranslator) addNodes(in *flowInstance) {
	in.nodes, in.children, in.handled, in.readByCondition = map[string]*node{}, map[string][]string{}, in.HandledFailures(), map[string]bool{}
	ordered := in.InOrder()
	for _, defined := range ordered {
		f.addNode(defined, in)
	}
	for _, defined := range ordered {
		n := in.nodes[defined.Name]
		problem := f.setEdges(n)
		if n.Type == project.FlowType {
			f.embed(n, problem)
			continue
		}
		f.Tasks = append(f.Tasks, n.task)
		if problem == nil {
			problem = f.setJob(n)
		}
		f.failTask(n, n.task, problem)
	}
}

// addNode creates a node and gives its task an id. A flow's own nodes get their ids before the nodes of the flows that
// it embeds, so that on a clash it is the embedded node whose id gets a number appended.
func (f *flowTranslator) addNode(defined *project.Node, in *flowInstance) {
	n := &node{Node: defined, parentFlow: in, task: &convert.Task{}}
	if in.embeddedBy == nil {
		n.task.ID = f.newID(dag.SanitizeName(n.Name))
	} else {
		n.task.ID, n.task.Group = f.newID(string(in.embeddedBy.task.ID)+"."+dag.SanitizeName(n.Name)), string(in.embeddedBy.task.ID)
	}
	for _, parent := range n.DependsOn {
		n.parents, in.children[parent] = append(n.parents, in.nodes[parent]), append(in.children[parent], n.Name)
	}
	if n.Condition != nil {
		for _, name := range n.Condition.Jobs {
			in.readByCondition[name] = true
		}
	}
	in.nodes[n.Name] = n
}

// embed adds the tasks of an embedded flow. An extra start task gets the dependencies and the condition of node n.
func (f *flowTranslator) embed(n *node, problem *dag.Problem) {
	inner := &flowInstance{Flow: f.flows[n.FlowID], embeddedBy: n, startTask: n.parentFlow.startTask}
	if len(n.parents) > 0 || n.task.If != "" || problem != nil {
		start := *n.task
		start.ID, start.Group, inner.startTask = f.newID(string(start.ID)+".start"), string(start.ID), &start
		f.Tasks = append(f.Tasks, &start)
		f.failTask(n, &start, problem)
	}
	f.addNodes(inner)
	n.task.DependsOn, n.task.Rule = nil, ""
	var unharmed []string
	// A job with a macro may run after a failure, so the last jobs can succeed although an earlier job has failed.
	absorbs := cmp.Or(f.OnFailure, models.FinishPossible) == models.FinishPossible && slices.ContainsFunc(inner.Nodes, hasMacro)
	for _, name := range slices.Sorted(maps.Keys(inner.nodes)) {
		switch member := inner.nodes[name]; {
		case len(inner.children[name]) == 0:
			n.ends, n.task.DependsOn = append(n.ends, member), append(n.task.DependsOn, member.task.ID)
			n.mayBeSkipped = n.mayBeSkipped || member.mayBeSkipped
		case absorbs && !member.task.AllowFailure && len(member.task.Run) > 0:
			// This job's failure fails the embedded flow, but may not reach the flow's last jobs.
			unharmed, n.mayBeSkipped = append(unharmed, stateOf(member.task)+` != "failed"`), true
		}
	}
	if len(n.ends) == 0 && inner.startTask != nil {
		n.task.DependsOn = []models.TaskID{inner.startTask.ID}
	}
	n.task.If = strings.Join(unharmed, " && ")
	f.Tasks = append(f.Tasks, n.task)
}

// failTask makes an unconvertible task fail with the reason why, and notes that in the report. A nil why does nothing.
func (f *flowTranslator) failTask(n *node, task *convert.Task, why *dag.Problem) {
	if why != nil {
		task.Fail(why.String())
		n.succeedOnFailure = false
		f.notef(convert.Fails, why.Position, "job %s: %s", n.Name, why.Message)
	}
}

// nestedID returns Azkaban's nested id of the node, such as node:job.
func (n *node) nestedID() string {
	if n.parentFlow.embeddedBy == nil {
		return n.Name
	}
	return n.parentFlow.embeddedBy.nestedID() + dag.MemberSeparator + n.Name
}

// jobsOf returns the jobs whose outputs are the outputs of nodes, the highest precedence first.
func jobsOf(nodes ...*node) (jobs []*node) {
	for _, n := range slices.Backward(nodes) {
		if n.Type == project.FlowType {
			jobs = append(jobs, jobsOf(n.ends...)...)
		} else {
			jobs = append(jobs, n)
		}
	}
	return jobs
}

// isReadByCondition reports whether a condition reads the node's outputs.
func (n *node) isReadByCondition() bool {
	in := n.parentFlow
	return in.readByCondition[n.Name] || in.embeddedBy != nil && len(in.children[n.Name]) == 0 && in.embeddedBy.isReadByCondition()
}
