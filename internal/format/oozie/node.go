package oozie

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	subWorkflowType = "sub-workflow"
	// lookupSuffix ends the id of a node's lookup task. It cannot clash with a node, since node names have no dots.
	lookupSuffix = ".lookup"
)

// storedNode is the part of a node that is stored in the DAG, for use at run time.
type storedNode struct {
	At          string           `json:"at"`
	Transitions []string         `json:"transitions,omitempty"`
	Body        *xmltree.Element `json:"body,omitempty"`
	// Texts are the cases of a decision, or the message of a kill.
	Texts []string        `json:"texts,omitempty"`
	Retry retryAttributes `json:"retry,omitzero"`
}

// texts returns every text of the node that may hold an expression.
func (n *storedNode) texts() []string { return append(textsIn(n.Body), n.Texts...) }

// textsWith returns the node's texts, plus the texts of global if the node propagates its configuration to a child.
func (n *storedNode) textsWith(global *xmltree.Element) []string {
	if n.Body.Child("propagate-configuration") == nil {
		return n.texts()
	}
	return append(n.texts(), textsIn(global)...)
}

func textsIn(top *xmltree.Element) (texts []string) {
	for e := range top.Walk() {
		for _, text := range e.Attrs {
			texts = append(texts, text)
		}
		texts = append(texts, e.Text)
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// callsFS reports whether a text calls an fs: function, which only a worker can answer.
func callsFS(text string) bool {
	return slices.ContainsFunc(el.Calls(text), func(call el.Call) bool { return strings.HasPrefix(call.Name, "fs:") })
}

func (w *workflowCompiler) addNode(node *workflow.Node) {
	task := dag.Task{ID: models.TaskID(node.Name), Upstream: w.edges[node.Name], ForeignTask: dag.ForeignTask{Type: cmp.Or(node.Type, string(node.Kind))}}
	if len(task.Upstream) > 0 {
		task.Quorum = max(1, node.Paths)
	}
	stored := storedNode{At: node.At.String(), Transitions: node.Transitions, Body: node.Body, Retry: retryAttributes{node.RetryMax, node.RetryInterval, node.RetryPolicy}}
	here := func(language dag.Language) dag.Expr { return dag.Expr{Language: language, Source: node.At.String()} }
	switch node.Kind {
	case workflow.End:
		task.End = &dag.End{Result: models.RunSuccess, Message: dag.Literal("the workflow has reached its end")}
	case workflow.Kill:
		stored.Texts = []string{node.Message}
		task.End = &dag.End{Result: models.RunFailed, Message: here(messageLanguage)}
	case workflow.Join:
		if node.Paths == 0 {
			task.End = &dag.End{Result: models.RunFailed, Message: dag.Literal(node.At.String() + ": the join " + node.Name + " was reached outside any fork (E0720)")}
		}
	case workflow.Decision:
		w.setDecision(&task, &stored, node)
	case workflow.Action:
		w.setAction(&task, &stored, node)
	default:
	}
	if task.End == nil {
		task.Notify = notificationRule(actionURL, models.EventStart, models.EventSuccess, models.EventFailure)
	}
	w.checkCalls(node, stored.texts())
	storeJSON(w.DAG, definitionTable, task.ID, stored)
	if len(task.Commands) == 0 && slices.ContainsFunc(stored.textsWith(w.flow.Global), callsFS) {
		w.insertLookup(&task, here(lookupLanguage))
	}
	w.Tasks = append(w.Tasks, task)
}

func stepOf(name dag.StepName, input dag.Expr) []dag.Command {
	return []dag.Command{{Step: &dag.Step{Name: name, InputObject: input}}}
}

// onWorker makes a task run a step that needs none of the project's files.
func onWorker(task *dag.Task, name dag.StepName, input dag.Expr) {
	task.Commands, task.Cwd, task.Retry.LostLimit = stepOf(name, input), dag.Literal("/"), dag.DefaultLostLimit
}

// insertLookup adds a lookup task before task, and moves task's incoming edges to it.
func (w *workflowCompiler) insertLookup(task *dag.Task, input dag.Expr) {
	before := dag.Task{ID: task.ID + lookupSuffix, Upstream: task.Upstream, ForeignTask: dag.ForeignTask{Type: "lookup", Quorum: task.Quorum}}
	onWorker(&before, lookupStep, input)
	task.Upstream, task.Quorum = []dag.Edge{{From: before.ID, When: dag.OnSuccess}}, 1
	w.Tasks, w.lookupTasks[task.ID] = append(w.Tasks, before), before.ID
}

func (w *workflowCompiler) setDecision(task *dag.Task, stored *storedNode, node *workflow.Node) {
	for i, to := range node.Transitions {
		branch := dag.Case{Then: []models.TaskID{models.TaskID(to)}}
		if i < len(node.Cases) {
			stored.Texts, branch.If = append(stored.Texts, node.Cases[i].Text), dag.Expr{Language: caseLanguage, Source: node.Cases[i].Text}
		}
		task.Switch = append(task.Switch, branch)
	}
	if slices.ContainsFunc(stored.Texts, callsFS) {
		task.Switch = nil
		onWorker(task, lookupStep, dag.Expr{Language: lookupLanguage, Source: node.At.String()})
	}
}

func (w *workflowCompiler) setAction(task *dag.Task, stored *storedNode, node *workflow.Node) {
	source := node.At.String()
	task.Retry.LostLimit = dag.DefaultLostLimit
	if stored.Retry.Max != "" {
		task.RetryExpr = dag.Expr{Language: retryLanguage, Source: source}
		if retry, err := stored.Retry.evaluate(w.properties); err == nil {
			task.Retry = retry
		} else if !strings.Contains(stored.Retry.Max+stored.Retry.Interval, "${") {
			w.report.Errorf(node.At, "E0701", "%v", err)
		}
	}
	w.addTimeLimits(w.DAG, task.ID, node.SLA)
	if node.Type == subWorkflowType {
		task.SubDag = &dag.SubDag{
			ID: dag.Expr{Language: childDagLanguage, Source: node.Body.TextOf("app-path")}, ParamsObject: dag.Expr{Language: childPropertiesLanguage, Source: source},
		}
		task.RetryInNewRun = true
		w.listWorkflows(w.DAG)
		return
	}
	name := actionStep
	if node.Type == "email" {
		name = MailStep
	}
	task.Commands, task.External = stepOf(name, dag.Expr{Language: actionLanguage, Source: source}), action.Relation(node.Body).External()
}

// checkCalls warns of calls to unknown functions. They are not errors, since Oozie also fails only when it evaluates them.
func (w *workflowCompiler) checkCalls(node *workflow.Node, texts []string) {
	for _, text := range texts {
		for _, call := range el.Calls(text) {
			if err := w.functions.Check(call); err != nil {
				w.report.Warnf(positionOf(node, text), "a run fails when it evaluates this: %v", err)
			}
		}
	}
}

func positionOf(node *workflow.Node, text string) (at dag.Position) {
	for _, c := range node.Cases {
		if c.Text == text {
			at = c.At
		}
	}
	for e := range node.Body.Walk() {
		if e.Text == text {
			return e.At
		}
	}
	return cmp.Or(at, node.At)
}
