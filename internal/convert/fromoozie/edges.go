package fromoozie

import (
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
	"github.com/tideway-scheduler/tideway/models"
)

// An Oozie node runs when any transition to it is taken, and a join runs when each path of its fork has arrived. A task
// has only one trigger rule and one if expression. Where these cannot express a node's transitions, this file inserts
// empty tasks before the node, named FROM.to.NODE and JOIN.pathN.

// edge stands for all the transitions from one node to another.
type edge struct {
	from *workflow.Node
	when dag.EdgeCondition
	// guard is an if expression that must also hold. It is needed because the conditions "failure" and "always" also
	// hold for an upstream_failed task, whereas Oozie takes no transition from an action that never ran.
	guard string
}

// addEdgesFrom adds the edges that leave node. It must already have been called for every node that leads to node.
func (w *workflowTranslator) addEdgesFrom(node *workflow.Node) {
	for i, to := range node.Transitions {
		if slices.Index(node.Transitions, to) == i {
			w.incoming[to] = append(w.incoming[to], w.newEdge(node, to))
		}
	}
}

func (w *workflowTranslator) newEdge(from *workflow.Node, to string) edge {
	switch {
	case from.Kind != workflow.Action || from.Transitions[1] != to:
		return edge{from: from}
	case from.Transitions[0] == to:
		return edge{from, dag.OnAlways, stateIs(from.Name, models.TaskSuccess) + " || " + failed(from)}
	case w.errorNeedsGuard(from, to):
		return edge{from, dag.OnFailure, failed(from)}
	default:
		return edge{from: from, when: dag.OnFailure}
	}
}

// errorNeedsGuard reports whether an action's error edge needs a guard. Without a guard, the edge is also taken when an
// earlier action or decision fails. That is harmless only if the run cannot succeed from the node to, and the error
// transitions of all earlier actions lead to that node too.
func (w *workflowTranslator) errorNeedsGuard(action *workflow.Node, to string) bool {
	// A failure spreads only along edges without a condition.
	parents := func(node *workflow.Node) (found []*workflow.Node) {
		for _, e := range w.incoming[node.Name] {
			if e.when == dag.OnResult {
				found = append(found, e.from)
			}
		}
		return found
	}
	earlier, _ := convert.Reachable(parents(action), parents)
	endNode := w.Workflow.Nodes[len(w.Workflow.Nodes)-1]
	canSucceed := w.downstream(to, "")[endNode.Name]
	return slices.ContainsFunc(earlier, func(node *workflow.Node) bool {
		return node.Kind == workflow.Decision && canSucceed || node.Kind == workflow.Action && (canSucceed || node.Transitions[1] != to)
	})
}

// groupsOf groups a node's incoming edges. The node runs once one edge of every group has been taken. A join has a
// group for each path of its fork, and any other node has a single group.
func (w *workflowTranslator) groupsOf(node *workflow.Node) [][]edge {
	if node.Kind == workflow.Join {
		for _, fork := range w.upstream() {
			if groups := w.groupByPath(fork, node); groups != nil {
				return groups
			}
		}
		w.cannotConvert("the paths to the join %s are not those of one fork: write its depends_on and trigger_rule", node.Name)
	}
	return [][]edge{w.incoming[node.Name]}
}

// groupByPath groups the edges into join by the path of fork that they come from. It returns nil unless each path has an
// edge, and each edge lies on exactly one path.
func (w *workflowTranslator) groupByPath(fork, join *workflow.Node) (groups [][]edge) {
	if fork.Kind != workflow.Fork || len(fork.Transitions) != join.Paths {
		return nil
	}
	edges := w.incoming[join.Name]
	for i, first := range fork.Transitions {
		onPath := w.downstream(first, join.Name)
		if first == join.Name {
			// All the paths that go straight to the join share the one edge from the fork.
			if slices.Index(fork.Transitions, first) < i {
				continue
			}
			onPath[fork.Name] = true
		}
		group := slices.DeleteFunc(slices.Clone(edges), func(e edge) bool { return !onPath[e.from.Name] })
		if len(group) == 0 {
			return nil
		}
		groups = append(groups, group)
	}
	grouped := slices.Concat(groups...)
	if len(grouped) != len(edges) || slices.ContainsFunc(edges, func(e edge) bool { return !slices.Contains(grouped, e) }) {
		return nil
	}
	return groups
}

// switchTarget returns the task that a decision's switch chooses in order to reach the node to. A switch skips the
// children that it does not choose, so a node that has other incoming edges needs a task in between.
func (w *workflowTranslator) switchTarget(decision *workflow.Node, to string) string {
	if len(w.incoming[to]) > 1 {
		return decision.Name + ".to." + to
	}
	return string(entryOf(w.Workflow.Node(to)))
}

// connect makes the first task of the current node wait for one edge of each group.
func (w *workflowTranslator) connect(task *convert.Task, groups [][]edge) {
	if len(groups) == 1 {
		w.dependOnAny(task, groups[0])
		return
	}
	for i, group := range groups {
		if len(group) == 1 {
			w.addDependency(task, group[0])
			continue
		}
		via := &convert.Task{ID: models.TaskID(fmt.Sprintf("%s.path%d", task.ID, i+1))}
		w.dependOnAny(via, group)
		task.DependsOn, w.out.Tasks = append(task.DependsOn, via.ID), append(w.out.Tasks, via)
	}
}

func (w *workflowTranslator) dependOnAny(task *convert.Task, edges []edge) {
	if len(edges) == 1 {
		attach(task, edges[0])
		return
	}
	for _, e := range edges {
		w.addDependency(task, e)
	}
	if len(edges) > 1 {
		task.Rule = dag.OneSuccess
	}
}

// addDependency adds e as one of task's several edges. An edge with a guard or from a decision gets an empty task.
func (w *workflowTranslator) addDependency(task *convert.Task, e edge) {
	if e.guard == "" && e.from.Kind != workflow.Decision {
		attach(task, e)
		return
	}
	via := &convert.Task{ID: models.TaskID(e.from.Name + ".to." + w.node.Name)}
	attach(via, e)
	task.DependsOn, w.out.Tasks = append(task.DependsOn, via.ID), append(w.out.Tasks, via)
}

// attach makes task depend directly on e. The guard overwrites task.If, so a guarded edge must be the only edge.
func attach(task *convert.Task, e edge) {
	if task.When == nil {
		task.When = map[models.TaskID]dag.EdgeCondition{}
	}
	from := models.TaskID(e.from.Name)
	task.DependsOn, task.When[from], task.If = append(task.DependsOn, from), e.when, e.guard
}
