package yaml

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
)

// input defines a key of a built-in step. The key's value becomes the step's input of the same name.
func input(name, doc string, value form[dag.Expr]) key[dag.Step] {
	return define(name, doc, value, func(s *dag.Step, v dag.Expr) { setInput(s, name, v) })
}

func setInput(s *dag.Step, name string, value dag.Expr) {
	if s.Input == nil {
		s.Input = map[string]dag.Expr{}
	}
	s.Input[name] = value
}

// step returns the form of a built-in step. If all its keys are valid, check is called to check their combination.
func step(name dag.StepName, expected string, keys *table[dag.Step], check func(r *reader, f field, s dag.Step)) form[dag.Command] {
	return refine(object(expected, keys), func(r *reader, f field, s dag.Step) dag.Command {
		check(r, f, s)
		s.Name = name
		return dag.Command{Step: &s}
	})
}

// simpleStep reads a step with one input.
func simpleStep(name dag.StepName, input string, value form[dag.Expr]) form[dag.Command] {
	return refine(value, func(_ *reader, _ field, v dag.Expr) dag.Command {
		return dag.Command{Step: &dag.Step{Name: name, Input: map[string]dag.Expr{input: v}}}
	})
}
