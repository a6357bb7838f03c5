package template

import (
	"reflect"

	"github.com/expr-lang/expr/ast"
)

// operatorVisitor replaces the operators and methods of a checked expression with calls of this package's functions.
// The operators of expr-lang overflow, round numbers, order "9" after "10", and take every day to be 24 hours long.
type operatorVisitor struct{}

func (operatorVisitor) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.BinaryNode:
		replaceOperator(node, n)
	case *ast.CallNode:
		if method, ok := n.Callee.(*ast.MemberNode); ok {
			// The result of another method is nil only if a ?. has ended the chain, so the rest of the chain gives nil
			// too.
			optional := method.Optional || calledName(method.Node) == "$method"
			replace(node, callTo("$method", append([]ast.Node{method.Node, method.Property, flag(optional)}, n.Arguments...)...))
		}
	case *ast.BuiltinNode:
		replaceLoop(node, n)
	}
}

func replaceOperator(node *ast.Node, n *ast.BinaryNode) {
	// asText tells the function that the author means text as text, even if it holds a number.
	call := func(name string, asText bool) {
		replace(node, callTo(name, n.Left, n.Right, &ast.StringNode{Value: n.Operator}, flag(asText)))
	}
	switch hasText := isText(n.Left) || isText(n.Right); n.Operator {
	case "+":
		call("$add", hasText)
		if hasText {
			(*node).SetType(reflect.TypeFor[string]())
		}
	case "-", "*", "/", "%", "**", "^":
		call("$compute", false)
	case "==", "!=":
		call("$equal", hasText)
	case "<", "<=", ">", ">=":
		call("$order", calledName(n.Left) == "string" || calledName(n.Right) == "string")
	case "in":
		call("$in", false)
	case "matches":
		call("$matches", false)
	}
}

// isText reports whether the author clearly means node's value as text and not as a number. That holds for literals and
// for string parameters, which are typed. It does not for outputs and variables, which are strings either way.
func isText(node ast.Node) bool {
	if call, ok := node.(*ast.CallNode); ok && calledName(call) == "$member" && calledName(call.Arguments[1]) == "$name" {
		name, _ := literalText(call.Arguments[1].(*ast.CallNode).Arguments[1])
		return name == "params"
	}
	return node.Type().Kind() == reflect.String
}

// replaceLoop turns sum and sortBy, which take a predicate, into a map and a call.
func replaceLoop(node *ast.Node, n *ast.BuiltinNode) {
	mapped := func(list, predicate ast.Node) ast.Node {
		return &ast.BuiltinNode{Name: "map", Arguments: []ast.Node{list, predicate}}
	}
	switch {
	case n.Name == "sum" && len(n.Arguments) == 1:
		replace(node, callTo("$sum", n.Arguments[0]))
	case n.Name == "sum":
		replace(node, callTo("$sum", mapped(n.Arguments[0], n.Arguments[1])))
	case n.Name == "sortBy":
		asText := calledName(n.Arguments[1].(*ast.PredicateNode).Node) == "string"
		// The list is bound to a variable, so that it is evaluated once although it is used twice.
		list := &ast.IdentifierNode{Value: "$list"}
		arguments := []ast.Node{list, mapped(list, n.Arguments[1]), flag(asText)}
		sorted := callTo("$sortBy", append(arguments, n.Arguments[2:]...)...)
		replace(node, &ast.VariableDeclaratorNode{Name: list.Value, Value: n.Arguments[0], Expr: sorted})
	}
}

func replace(node *ast.Node, with ast.Node) {
	with.SetNature(*(*node).Nature())
	ast.Patch(node, with)
}
