package yaml

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// branch is a case of a switch.
type branch struct {
	condition dag.Expr
	then      []placed[models.TaskID]
}

var (
	followed = listOf("a task id, or a list of them", withPlace(knownTask))
	caseKeys = newTable("a case", nil,
		define("if", "The condition of the case.", condition,
			func(b *branch, v dag.Expr) { b.condition = v }).calledElsewhere("when", "case", "elif"),
		define("then", "The tasks to follow when the condition is true.", followed,
			func(b *branch, v []placed[models.TaskID]) { b.then = v }).calledElsewhere("to"),
		define("else", "The tasks to follow when no condition is true.", followed,
			func(b *branch, v []placed[models.TaskID]) { b.then = v }).calledElsewhere("default", "otherwise"),
	)
	switchForm = refine(nonEmpty(listOf("a list of cases, each with if and then",
		withPlace(refine(object("a mapping with if and then, or with else", caseKeys), checkCase)))), checkCaseOrder)
)

func checkCase(r *reader, f field, b branch) branch {
	hasIf, hasThen := f.given("if") != nil, f.given("then") != nil
	switch {
	case f.given("else") != nil && (hasIf || hasThen):
		r.errorf(f.key("else"), `else is a case of its own: begin its line with "- "`)
	case hasIf && !hasThen:
		r.errorf(f.node, `this case has no "then": name the tasks to follow, or write [] for none`)
	case !hasIf && (hasThen || f.get("else") == nil):
		r.errorf(f.node, `this case has no "if": add the condition, or write "else" with the tasks to follow`)
	}
	return b
}

func checkCaseOrder(r *reader, _ field, cases []placed[branch]) []placed[branch] {
	for _, c := range cases[:len(cases)-1] {
		if c.node.given("if") == nil {
			r.errorf(c.node, "the cases after an else can never be chosen: move it to the end")
		}
	}
	return cases
}

func (t *taskDraft) setSwitch(cases []placed[branch]) {
	for _, c := range cases {
		compiled := dag.Case{If: c.value.condition}
		for _, next := range c.value.then {
			compiled.Then = append(compiled.Then, next.value)
		}
		compiled.Then = distinct(compiled.Then)
		t.Switch, t.switchTargets = append(t.Switch, compiled), append(t.switchTargets, c.value.then...)
	}
}
