package fromoozie

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	subWorkflow = "sub-workflow"
	// These suffixes end the ids of helper tasks. The ids cannot clash with a node, since node names have no dots.
	prepareSuffix = ".prepare"
	lookupSuffix  = ".lookup"
)

// workflowTranslator translates one workflow.
type workflowTranslator struct {
	*translator
	// order holds the reachable nodes except start, each after every node that leads to it.
	order    []*workflow.Node
	incoming map[string][]edge
	// node is the current node, which is being translated.
	node *workflow.Node
	// lookups holds the commands that answer the fs:exists calls of the current node.
	lookups []convert.Text
}

func newWorkflowTranslator(t *translator) *workflowTranslator {
	w := &workflowTranslator{translator: t, incoming: map[string][]edge{}}
	t.function = w.function
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		for _, next := range slices.Backward(t.Workflow.Node(name).Transitions) {
			visit(next)
		}
		w.order = append(w.order, t.Workflow.Node(name))
	}
	visit(t.Workflow.Nodes[0].Transitions[0])
	slices.Reverse(w.order)
	for _, node := range w.order {
		w.addEdgesFrom(node)
	}
	return w
}

func (w *workflowTranslator) addNodes() {
	w.dropSLA(w.Workflow.SLA)
	for _, node := range w.order {
		w.node, w.at, w.lookups = node, node.At, nil
		task := &convert.Task{ID: models.TaskID(node.Name)}
		var groups [][]edge
		var prepare convert.Value
		written := w.fillTask(task, func() {
			groups = w.groupsOf(node)
			prepare = w.write(task)
		})
		first := task
		if id := entryOf(node); id != task.ID {
			first, task.DependsOn = &convert.Task{ID: id}, []models.TaskID{id}
			switch {
			case !written:
				first.Comment = "Write here what must be done before the next task."
			case node.Kind == workflow.Decision:
				first.Run = convert.Join(slices.Insert(w.lookups, 0, convert.Literal(lookFunction)), "\n")
			default:
				first.Kind, first.Body, first.Retry = "fs", prepare, task.Retry
			}
		}
		w.connect(first, groups)
		if first != task {
			w.out.Tasks = append(w.out.Tasks, first)
		}
		w.out.Tasks = append(w.out.Tasks, task)
	}
}

// entryOf returns the id of a node's first task, which receives the edges that lead to the node.
func entryOf(node *workflow.Node) models.TaskID {
	switch {
	case hasPrepare(node):
		return models.TaskID(node.Name + prepareSuffix)
	case looksUp(node):
		return models.TaskID(node.Name + lookupSuffix)
	default:
		return models.TaskID(node.Name)
	}
}

func hasPrepare(node *workflow.Node) bool {
	return len(node.Body.Child("prepare").All("delete", "mkdir")) > 0
}

// write gives a task its kind, and returns the operations of an action's <prepare>.
func (w *workflowTranslator) write(task *convert.Task) (prepare convert.Value) {
	switch node := w.node; node.Kind {
	case workflow.End:
		end(task, models.RunSuccess, nil)
	case workflow.Kill:
		var message convert.Text
		if blocker := w.try(func() { message = w.messageText(node.Message) }); blocker != nil {
			message = convert.Literal(node.Message)
			w.notef(convert.Changed, "the message is kept as it is written, since %s", blocker.Message)
		}
		end(task, models.RunFailed, message)
	case workflow.Decision:
		var cases convert.List
		for i, to := range node.Transitions {
			target := convert.Verbatim(w.switchTarget(node, to))
			if i == len(node.Cases) {
				cases = append(cases, convert.Fields{}.With("else", target))
				continue
			}
			w.at = node.Cases[i].At
			cases = append(cases, convert.Fields{}.With("if", convert.Verbatim(w.condition(node.Cases[i].Text))).With("then", target))
		}
		task.Kind, task.Body = "switch", cases
	case workflow.Action:
		return w.writeAction(task)
	default:
	}
	return nil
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

// upstream returns the nodes that lead to the current node, the nearest first.
func (w *workflowTranslator) upstream() (nodes []*workflow.Node) {
	leads := map[string]bool{w.node.Name: true}
	for _, node := range slices.Backward(w.order) {
		if slices.ContainsFunc(node.Transitions, func(to string) bool { return leads[to] }) {
			leads[node.Name], nodes = true, append(nodes, node)
		}
	}
	return nodes
}

// reachedBy reports whether a run can reach the current node through the transitions that next returns.
func (w *workflowTranslator) reachedBy(next func(*workflow.Node) []string) bool {
	return reachable(workflow.StartName, func(name string) []string { return next(w.Workflow.Node(name)) })[w.node.Name]
}

// withoutError returns the transitions that a node takes when it has not failed.
func withoutError(node *workflow.Node) []string {
	if node.Kind == workflow.Action {
		return node.Transitions[:1]
	}
	return node.Transitions
}

// withoutChoice returns the transitions that a node is sure to take unless it fails. A decision has none.
func withoutChoice(node *workflow.Node) []string {
	if node.Kind == workflow.Decision {
		return nil
	}
	return withoutError(node)
}
