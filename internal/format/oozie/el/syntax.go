// Package el is Oozie's expression language: text with ${...} in it, by the rules of JSP's.
package el

import (
	"iter"
	"slices"
)

// Template is parsed text. It is safe for concurrent use.
type Template struct{ Parts []Part }

// Part is a stretch of plain text, or one ${...}.
type Part struct {
	// Source is the text, or the expression with its ${ and }.
	Source string
	// Node is nil for plain text.
	Node Node
}

// Node is a Literal, a Variable, a Call or an Operation.
type Node interface {
	evaluate(env *Env) (Value, error)
}

// Literal is a number, a string, true, false or null.
type Literal struct{ Value Value }

// Variable is a name that stands alone.
type Variable struct{ Name string }

// Call has a name with its prefix, such as wf:conf.
type Call struct {
	Name string
	Args []Node
}

// Operation applies an operator.
type Operation struct {
	Operator Operator
	Operands []Node
}

// Operator is written as its symbol, also where the text has a word.
type Operator string

// The operators that are not written between their two operands.
const (
	Negate Operator = "negate"
	Not    Operator = "!"
	Empty  Operator = "empty"
	// Index is a[b], and a.b with a Literal for b.
	Index Operator = "[]"
	// Choose is a ? b : c.
	Choose Operator = "?:"
)

// Nodes yields every node of every expression.
func (t *Template) Nodes() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for _, part := range t.Parts {
			if part.Node != nil && !walk(part.Node, yield) {
				return
			}
		}
	}
}

func walk(node Node, yield func(Node) bool) bool {
	var below []Node
	switch node := node.(type) {
	case Call:
		below = node.Args
	case Operation:
		below = node.Operands
	}
	return yield(node) && !slices.ContainsFunc(below, func(next Node) bool { return !walk(next, yield) })
}

// Calls yields every call of a function.
func (t *Template) Calls() iter.Seq[Call] {
	return func(yield func(Call) bool) {
		for node := range t.Nodes() {
			if call, ok := node.(Call); ok && !yield(call) {
				return
			}
		}
	}
}
