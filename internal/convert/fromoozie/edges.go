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
	// guard must hold too, where the condition would also take the edge from a task that has not run.
	guard string
}

// several is the detour of a node whose failed upstreams may lead to different ones.
const several = ":several:"

// addEdgesFrom must have been called for all that lead to the node.
func (f *flow) addEdgesFrom(node *workflow.Node) {
	f.detours[node.Name] = f.detour(node)
	for i, to := range node.Transitions {
		e := edge{from: node}
		switch detour := f.detours[node.Name]; {
		case slices.Index(node.Transitions, to) < i:
			continue
		case node.Kind != workflow.Action || node.Transitions[1] != to:
		case node.Transitions[0] == to:
			e.when, e.guard = dag.OnAlways, stateIs(node.Name, models.TaskSuccess)+" || "+failed(node)
		case detour == "" || !f.canSucceed(to) && (detour == to || detour == byDecision):
			// Whatever keeps the action from running has sent the run the same way, or has to fail it.
			e.when = dag.OnFailure
		default:
			e.when, e.guard = dag.OnFailure, failed(node)
		}
		f.incoming[to] = append(f.incoming[to], e)
	}
}

// byDecision is the detour of a node that only an error in a decision can make upstream_failed.
const byDecision = ":decision:"

// detour returns where the error transitions of the actions go whose failure makes a node upstream_failed, or "" if
// nothing can do that.
func (f *flow) detour(node *workflow.Node) (to string) {
	add := func(other string) {
		switch {
		case other == "" || other == to || other == byDecision && to != "":
		case to == "" || to == byDecision:
			to = other
		default:
			to = several
		}
	}
	for _, e := range f.incoming[node.Name] {
		if e.when != dag.OnResult {
			continue
		}
		if add(f.detours[e.from.Name]); e.from.Kind == workflow.Action {
			add(e.from.Transitions[1])
		} else if e.from.Kind == workflow.Decision {
			add(byDecision)
		}
	}
	return to
}

// reachable returns first, and all that next leads to from there.
func reachable(first string, next func(string) []string) map[string]bool {
	found := map[string]bool{}
	for todo := []string{first}; len(todo) > 0; todo = todo[1:] {
		if !found[todo[0]] {
			found[todo[0]], todo = true, append(todo, next(todo[0])...)
		}
	}
	return found
}

// behind returns a node and all that it leads to, short of going through stop.
func (f *flow) behind(name, stop string) map[string]bool {
	found := reachable(name, func(name string) []string {
		if name == stop {
			return nil
		}
		return f.Workflow.Node(name).Transitions
	})
	delete(found, stop)
	return found
}

func (f *flow) canSucceed(name string) bool {
	return f.behind(name, "")[f.Workflow.Nodes[len(f.Workflow.Nodes)-1].Name]
}

// groupsOf returns the edges to a node such that it needs one of each group. A join has a group for each path.
func (f *flow) groupsOf(node *workflow.Node) [][]edge {
	edges := f.incoming[node.Name]
	if node.Kind != workflow.Join {
		return [][]edge{edges}
	}
	for _, fork := range f.upstream() {
		if fork.Kind != workflow.Fork || len(fork.Transitions) != node.Paths {
			continue
		}
		var groups [][]edge
		owners := map[edge]int{}
		for i, first := range fork.Transitions {
			if first == node.Name && slices.Index(fork.Transitions, first) < i {
				continue
			}
			onPath := f.behind(first, node.Name)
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
	f.refuse("the paths to the join %s are not those of one fork: write its depends_on and trigger_rule", node.Name)
	return [][]edge{edges}
}

// chosen returns the task that a switch names for a transition. A switch skips the children that it does not choose,
// so one that can also be reached otherwise needs a task in between.
func (f *flow) chosen(decision *workflow.Node, to string) string {
	if len(f.incoming[to]) > 1 {
		return decision.Name + ".to." + to
	}
	return string(entryOf(f.Workflow.Node(to)))
}

func (f *flow) connect(task *convert.Task, groups [][]edge) {
	if len(groups) == 1 {
		f.needAny(task, groups[0])
		return
	}
	for i, group := range groups {
		if len(group) == 1 {
			f.need(task, group[0])
			continue
		}
		gate := &convert.Task{ID: models.TaskID(fmt.Sprintf("%s.path%d", task.ID, i+1))}
		f.needAny(gate, group)
		task.DependsOn, f.out.Tasks = append(task.DependsOn, gate.ID), append(f.out.Tasks, gate)
	}
}

func (f *flow) needAny(task *convert.Task, edges []edge) {
	if len(edges) == 1 && len(f.incoming[f.node.Name]) == 1 {
		attach(task, edges[0])
		return
	}
	for _, e := range edges {
		f.need(task, e)
	}
	if len(edges) > 1 {
		task.Rule = dag.OneSuccess
	}
}

// need adds one of several edges, by way of a task of its own if it has a condition that no edge can hold.
func (f *flow) need(task *convert.Task, e edge) {
	if e.guard == "" && e.from.Kind != workflow.Decision {
		attach(task, e)
		return
	}
	gate := &convert.Task{ID: models.TaskID(e.from.Name + ".to." + f.node.Name)}
	attach(gate, e)
	task.DependsOn, f.out.Tasks = append(task.DependsOn, gate.ID), append(f.out.Tasks, gate)
}

func attach(task *convert.Task, e edge) {
	if task.When == nil {
		task.When = map[models.TaskID]dag.EdgeCondition{}
	}
	from := models.TaskID(e.from.Name)
	task.DependsOn, task.When[from], task.If = append(task.DependsOn, from), e.when, e.guard
}
