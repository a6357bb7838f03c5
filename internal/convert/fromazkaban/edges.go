package fromazkaban

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
	"github.com/tideway-scheduler/tideway/models"
)

func hasMacro(n *project.Node) bool {
	return n.Condition != nil && n.Condition.Macro != project.AllSuccess && len(n.DependsOn) > 0
}

// setEdges sets the dependencies, trigger rule and condition of a node's task, or returns why the condition cannot be
// translated.
func (f *flowTranslator) setEdges(n *node) *dag.Problem {
	task, in := n.task, n.parentFlow
	for _, parent := range n.parents {
		task.DependsOn, n.mayBeSkipped = append(task.DependsOn, parent.task.ID), n.mayBeSkipped || parent.mayBeSkipped
	}
	if len(n.parents) == 0 && in.startTask != nil {
		task.DependsOn = []models.TaskID{in.startTask.ID}
	}
	if n.Condition == nil {
		f.noteSkip(n)
		return nil
	}
	asked, err := n.translateCondition()
	if err != nil {
		return &dag.Problem{Position: n.ConditionAt, Message: err.Error()}
	}
	var terms []string
	if hasMacro(n.Node) {
		task.Rule, terms = n.translateMacro()
		n.mayBeSkipped = n.Condition.Macro != project.AllDone
		// The rule may accept skipped parents, but the task must not run if its embedded flow never started.
		if in.startTask != nil {
			terms = slices.Insert(terms, 0, stateOf(in.startTask)+` == "success"`)
		}
	}
	if asked != "true" {
		terms, n.mayBeSkipped = append(terms, asked), true
	}
	if task.If = conjoin(terms); len(task.If) > maxExpression {
		task.Rule, task.If = "", ""
		return &dag.Problem{Position: n.ConditionAt, Message: "its condition looks at too many jobs for one expression: gather them behind a few tasks that do nothing"}
	}
	f.noteSkip(n)
	return nil
}

// noteSkip adds a note if a job may be skipped, since the run then succeeds where Azkaban ended it as KILLED. Only the
// last jobs of a run decide its status in Azkaban, so other jobs get no note.
func (f *flowTranslator) noteSkip(n *node) {
	for at := n; at != nil; at = at.parentFlow.embeddedBy {
		if len(at.parentFlow.children[at.Name]) > 0 {
			return
		}
	}
	if n.mayBeSkipped {
		f.notef(convert.Changed, n.At, "when a condition keeps job %s from running, it is skipped and the run can succeed, "+
			"where Azkaban ended it as KILLED: add a task with `end: failed` if that is no success", n.Name)
	}
}

// translateMacro translates a macro such as one_failed to a trigger rule and to conditions that must also hold. The
// trigger rule of the same name fits only simple cases: unlike the macro, it decides before all parents have finished,
// and it counts neither a skipped task nor an allowed failure as failed.
func (n *node) translateMacro() (dag.TriggerRule, []string) {
	macro := n.Condition.Macro
	plain := !slices.ContainsFunc(n.parents, func(p *node) bool { return p.mayBeSkipped || p.task.AllowFailure && !p.succeedOnFailure })
	if macro == project.AllDone || plain && len(n.parents) == 1 {
		return dag.TriggerRule(macro), nil
	}
	var terms []string
	for _, parent := range n.parents {
		terms = append(terms, parent.endedCondition(macro == project.OneSuccess))
	}
	if macro == project.AllFailed {
		return dag.AllDone, terms
	}
	return dag.AllDone, []string{strings.Join(terms, " || ")}
}

// endedCondition returns an expression that is true if Azkaban would count the node as succeeded. If succeeded is
// false, it returns the opposite expression.
func (n *node) endedCondition(succeeded bool) string {
	switch state := stateOf(n.task); {
	case n.succeedOnFailure && succeeded:
		return state + ` in ["success", "failed"]`
	case n.succeedOnFailure:
		return state + ` not in ["success", "failed"]`
	case succeeded:
		return state + ` == "success"`
	default:
		return state + ` != "success"`
	}
}

func stateOf(task *convert.Task) string { return convert.Member("tasks", task.ID) + ".state" }

func conjoin(terms []string) string {
	for i, term := range terms {
		if len(terms) > 1 && strings.Contains(term, "||") {
			terms[i] = "(" + term + ")"
		}
	}
	return strings.Join(terms, " && ")
}
