package fromoozie

import (
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
	"github.com/tideway-scheduler/tideway/models"
)

// edge stands for all the transitions from one node to another.
type edge struct {
	from *workflow.Node
	when dag.EdgeCondition
	// guard is an if expression that must also hold. It is needed where when would also take the edge from an
	// upstream_failed task, which never ran.
	guard string
}

// severalTargets is the errorTarget of a node whose upstream actions have different error transitions.
const severalTargets = ":several:"

// addEdgesFrom adds the edges that leave node. It must already have been called for every node that leads to node.
func (w *workflowTranslator) addEdgesFrom(node *workflow.Node) {
	w.errorTargets[node.Name] = w.errorTarget(node)
	for i, to := range node.Transitions {
		e := edge{from: node}
		switch target := w.errorTargets[node.Name]; {
		case slices.Index(node.Transitions, to) < i:
			continue
		case node.Kind != workflow.Action || node.Transitions[1] != to:
		case node.Transitions[0] == to:
			e.when, e.guard = dag.OnAlways, stateIs(node.Name, models.TaskSuccess)+" || "+failed(node)
		case target == "" || !w.canSucceed(to) && (target == to || target == byDecision):
			// No guard is needed: any failure that keeps the action from running sends the run the same way, or fails it.
			e.when = dag.OnFailure
		default:
			e.when, e.guard = dag.OnFailure, failed(node)
		}
		w.incoming[to] = append(w.incoming[to], e)
	}
}

// byDecision is the errorTarget of a node that only an error in a decision can make upstream_failed.
const byDecision = ":decision:"

// errorTarget returns the target of the error transitions of the actions whose failure makes node upstream_failed. It
// returns "" if nothing can make node upstream_failed.
func (w *workflowTranslator) errorTarget(node *workflow.Node) (to string) {
	add := func(other string) {
		switch {
		case other == "" || other == to || other == byDecision && to != "":
		case to == "" || to == byDecision:
			to = other
		default:
			to = severalTargets
		}
	}
	for _, e := range w.incoming[node.Name] {
		if e.when != dag.OnResult {
			continue
		}
		if add(w.errorTargets[e.from.Name]); e.from.Kind == workflow.Action {
			add(e.from.Transitions[1])
		} else if e.from.Kind == workflow.Decision {
			add(byDecision)
		}
	}
	return to
}

// reachable returns first and every node that next leads to from there.
func reachable(first string, next func(string) []string) map[string]bool {
	_, found := convert.Reachable([]string{first}, next)
	return found
}

// downstream returns a node and every node that it leads to without passing through stop.
func (w *workflowTranslator) downstream(name, stop string) map[string]bool {
	found := reachable(name, func(name string) []string {
		if name == stop {
			return nil
		}
		return w.Workflow.Node(name).Transitions
	})
	delete(found, stop)
	return found
}

func (w *workflowTranslator) canSucceed(name string) bool {
	return w.downstream(name, "")[w.Workflow.Nodes[len(w.Workflow.Nodes)-1].Name]
}

// groupsOf groups a node's incoming edges so that the node needs one edge of each group. A join has a group for each
// path of its fork.
func (w *workflowTranslator) groupsOf(node *workflow.Node) [][]edge {
	edges := w.incoming[node.Name]
	if node.Kind != workflow.Join {
		return [][]edge{edges}
	}
	for _, fork := range w.upstream() {
		if fork.Kind != workflow.Fork || len(fork.Transitions) != node.Paths {
			continue
		}
		var groups [][]edge
		owners := map[edge]int{}
		for i, first := range fork.Transitions {
			if first == node.Name && slices.Index(fork.Transitions, first) < i {
				continue
			}
			onPath := w.downstream(first, node.Name)
			onPath[fork.Name] = first == node.Name
			group := slices.DeleteFunc(slices.Clone(edges), func(e edge) bool { return !onPath[e.from.Name] })
			for _, e := range group {
				owners[e]++
			}
			groups = append(groups, group)
		}
		if !slices.ContainsFunc(edges, func(e edge) bool { return owners[e] != 1 }) && !slices.ContainsFunc(groups, func(g []edge) bool { return len(g) == 0 }) {
			return groups
		}
	}
	w.cannotConvert("the paths to the join %s are not those of one fork: write its depends_on and trigger_rule", node.Name)
	return [][]edge{edges}
}

// switchTarget returns the task that a switch names for a transition. A switch skips the children that it does not
// choose, so a node that has other incoming edges needs a task in between.
func (w *workflowTranslator) switchTarget(decision *workflow.Node, to string) string {
	if len(w.incoming[to]) > 1 {
		return decision.Name + ".to." + to
	}
	return string(entryOf(w.Workflow.Node(to)))
}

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
	if len(edges) == 1 && len(w.incoming[w.node.Name]) == 1 {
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

// addDependency adds one of several edges to task. An edge with a guard, or from a decision, goes through a task of its own.
func (w *workflowTranslator) addDependency(task *convert.Task, e edge) {
	if e.guard == "" && e.from.Kind != workflow.Decision {
		attach(task, e)
		return
	}
	via := &convert.Task{ID: models.TaskID(e.from.Name + ".to." + w.node.Name)}
	attach(via, e)
	task.DependsOn, w.out.Tasks = append(task.DependsOn, via.ID), append(w.out.Tasks, via)
}

func attach(task *convert.Task, e edge) {
	if task.When == nil {
		task.When = map[models.TaskID]dag.EdgeCondition{}
	}
	from := models.TaskID(e.from.Name)
	task.DependsOn, task.When[from], task.If = append(task.DependsOn, from), e.when, e.guard
}
