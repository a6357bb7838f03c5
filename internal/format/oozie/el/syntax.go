// Package el is Oozie's expression language: text with ${...} in it, evaluated by the rules of JSP EL.
//
// scan.go and parse.go build the tree of syntax.go, which evaluate.go, operators.go and value.go evaluate.
// basicfunctions.go and workflowfunctions.go hold the basic and wf: functions. The fs: and coord: functions are in the
// packages files and coordinator.
package el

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

// Call is a function call. Name includes the prefix, as in wf:conf.
type Call struct {
	Name string
	Args []Node
}

type Operation struct {
	Operator Operator
	Operands []Node
}

// Operator is an operator's symbol. Words are normalized to symbols, so eq is ==.
type Operator string

// The operators that are not binary infix operators.
const (
	Negate Operator = "negate"
	Not    Operator = "!"
	Empty  Operator = "empty"
	// Index is a[b], and a.b with a Literal for b.
	Index Operator = "[]"
	// Choose is a ? b : c.
	Choose Operator = "?:"
)

// Calls returns every function call in text, each before the calls in its arguments. Text that does not parse has none.
func Calls(text string) (calls []Call) {
	var visit func(nodes ...Node)
	visit = func(nodes ...Node) {
		for _, node := range nodes {
			switch node := node.(type) {
			case Call:
				calls = append(calls, node)
				visit(node.Args...)
			case Operation:
				visit(node.Operands...)
			}
		}
	}
	if template, err := Parse(text); err == nil {
		for _, part := range template.Parts {
			visit(part.Node)
		}
	}
	return calls
}
