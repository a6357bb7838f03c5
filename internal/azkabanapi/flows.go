package azkabanapi

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// flowName returns the flow name of a DAG. A YAML DAG has a flow name too, so that scripts work after a conversion.
func flowName(project models.ProjectName, id models.DagID, name string) string {
	return cmp.Or(name, strings.TrimPrefix(string(id), string(azkaban.DagID(project, ""))))
}

// findFlow returns a flow of c.project, if the user has the role on that project.
func (c *call) findFlow(name string, role models.Role) (*dag.Graph, error) {
	graph, err := c.Ops.Dags.DefinitionIn(c.ctx, c.project, azkaban.DagID(c.project, name), role)
	if ops.RefusalOf(err) == ops.NotFound {
		// A YAML DAG's id need not begin with the project's name.
		return c.Ops.Dags.DefinitionIn(c.ctx, c.project, models.DagID(name), role)
	}
	return graph, err
}

// managedFlow is findFlow with the error messages of the calls under /manager.
func (c *call) managedFlow(name string, role models.Role) (*dag.Graph, error) {
	graph, err := c.findFlow(name, role)
	return graph, replaceRefusal(deniedOnProject(err, role), ops.NotFound, failf("Flow %s not found in project %s", name, c.project))
}

func fetchProjectFlows(c *call) error {
	graphs, err := c.Ops.Dags.Definitions(c.ctx, c.project)
	if err != nil {
		return deniedOnProject(err, models.RoleRead)
	}
	flows := []object{}
	slices.SortFunc(graphs, func(a, b *dag.Graph) int { return cmp.Compare(a.ID, b.ID) })
	for _, graph := range graphs {
		flows = append(flows, object{"flowId": flowName(c.project, graph.ID, graph.Name)})
	}
	c.reply["flows"] = flows
	return nil
}

// topLevel returns the indexes of the tasks that are not inside an embedded flow.
func topLevel(graph *dag.Graph) (tasks []int) {
	for i := range graph.Tasks {
		if graph.Tasks[i].Within == "" {
			tasks = append(tasks, i)
		}
	}
	return tasks
}

func byName(graph *dag.Graph, tasks []int) []int {
	return slices.SortedFunc(slices.Values(tasks), func(a, b int) int {
		return cmp.Compare(azkaban.NodeName(&graph.Tasks[a]), azkaban.NodeName(&graph.Tasks[b]))
	})
}

func parentNames(graph *dag.Graph, task *dag.Task) []string {
	names := []string{}
	for _, edge := range task.Upstream {
		names = append(names, azkaban.NodeName(graph.Task(edge.From)))
	}
	slices.Sort(names)
	return names
}

// definedNode returns the keys that describe a job both in a flow and in an execution.
func definedNode(graph *dag.Graph, task *dag.Task) object {
	node := object{"id": azkaban.NodeName(task), "type": cmp.Or(task.Type, string(task.Kind()))}
	if len(task.Upstream) > 0 {
		node["in"] = parentNames(graph, task)
	}
	if task.If.Source != "" {
		node["condition"] = task.If.Source
	}
	if task.Block != nil {
		node["flow"], node["flowId"] = task.Block.Name, task.Block.Name
	}
	return node
}

func fetchFlowGraph(c *call) error {
	graph, err := c.managedFlow(c.text("flow"), models.RoleRead)
	if err == nil {
		c.reply["flow"], c.reply["nodes"] = c.text("flow"), definedNodes(graph, topLevel(graph))
	}
	return err
}

func definedNodes(graph *dag.Graph, tasks []int) []object {
	nodes := []object{}
	for _, i := range byName(graph, tasks) {
		node := definedNode(graph, &graph.Tasks[i])
		if graph.Tasks[i].Block != nil {
			node["nodes"] = definedNodes(graph, graph.Members(i))
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func fetchFlowJobs(c *call) error {
	graph, err := c.managedFlow(c.text("flow"), models.RoleRead)
	if err != nil {
		return err
	}
	detail, err := c.Ops.Dags.Get(c.ctx, graph.ID)
	if err != nil {
		return err
	}
	levels := make([]int, len(graph.Tasks))
	for _, i := range graph.Order() {
		for _, link := range graph.Children(i) {
			levels[link.To] = max(levels[link.To], levels[i]+1)
		}
	}
	tasks, nodes := byName(graph, topLevel(graph)), []object{}
	slices.SortStableFunc(tasks, func(a, b int) int { return levels[a] - levels[b] })
	for _, i := range tasks {
		task, dependents := &graph.Tasks[i], []string{}
		for _, link := range graph.Children(i) {
			dependents = append(dependents, azkaban.NodeName(&graph.Tasks[link.To]))
		}
		slices.Sort(dependents)
		nodes = append(nodes, object{"id": azkaban.NodeName(task), "level": levels[i], "dependencies": parentNames(graph, task), "dependents": dependents})
	}
	c.reply["flowId"], c.reply["isLocked"], c.reply["nodes"] = c.text("flow"), detail.Lock != nil, nodes
	return nil
}

func fetchFlowExecutions(c *call) error {
	flow, from, length := c.text("flow"), c.number("start"), c.number("length")
	graph, err := c.managedFlow(flow, models.RoleRead)
	if err != nil {
		return err
	}
	bounded := func(n int64) int { return int(min(max(n, 0), math.MaxInt32)) }
	records, total, err := c.Ops.Runs.RecordsAt(c.ctx, graph.ID, bounded(from), bounded(length))
	executions := []object{}
	for i := range records {
		run := &records[i]
		executions = append(executions, object{
			"execId": run.Key, "flowId": flow, "projectId": azkaban.ProjectID(c.project), "status": flowStatus(run),
			"submitUser": azkaban.SubmitUser(run.Graph, run.TriggeredBy), "submitTime": millis(&run.CreatedAt),
			"startTime": millis(run.StartedAt), "endTime": millis(run.EndedAt),
		})
	}
	c.reply["flow"], c.reply["total"], c.reply["from"], c.reply["length"], c.reply["executions"] = flow, total, from, length, executions
	return err
}

func setFlowLock(c *call) error {
	flow, locked, reason := c.text("flowName"), c.isTrue("isLocked"), ""
	graph, err := c.managedFlow(flow, models.RoleAdmin)
	if err != nil {
		return err
	}
	if locked {
		reason = c.text("flowLockErrorMessage")
		_, err = c.Ops.Dags.Lock(c.ctx, graph.ID, ops.NewLock{Reason: reason})
	} else {
		_, err = c.Ops.Dags.Unlock(c.ctx, graph.ID)
	}
	if err == nil {
		c.reply["flowId"], c.reply["isLocked"], c.reply["flowLockErrorMessage"] = flow, locked, reason
	}
	return err
}

// lockedMessage returns Azkaban's message if err says that the flow is locked, and otherwise "".
func (c *call) lockedMessage(err error, flow string) string {
	if refused, ok := errors.AsType[*ops.Error](err); ok && refused.Lock != nil {
		return strings.TrimSpace(fmt.Sprintf("Flow %s for project %s is locked. %s", flow, c.project, refused.Lock.Reason))
	}
	return ""
}
