package template

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// maxNodes bounds the rewritten tree. Rewriting a ?: b copies a twice, so nested uses of ?: grow exponentially.
const maxNodes = 20_000

// rewriter copies a parsed expression, turning each name and member into a call that looks it up strictly.
// In expr-lang itself a missing key is nil.
type rewriter struct {
	source string
	uses   []use
	// locals are the names bound by the enclosing lets.
	locals []string
	// dayLocals are the locals whose value is computed from a call of Day().
	dayLocals []string
	nodes     int
	// err is the first fault.
	err *file.Error
}

func (r *rewriter) fail(at ast.Node, format string, args ...any) ast.Node {
	if r.err == nil {
		r.err = &file.Error{Location: at.Location(), Message: fmt.Sprintf(format, args...)}
	}
	return &ast.NilNode{}
}

// rewrite returns the copy of node. If optional is set, a name that does not exist gives nil and not an error.
func (r *rewriter) rewrite(node ast.Node, optional bool) ast.Node {
	if r.nodes++; r.nodes > maxNodes {
		r.fail(&ast.NilNode{}, "the expression is too complex: move the work to a task")
	}
	if node == nil || r.err != nil {
		return node
	}
	rewritten := r.copy(node, optional)
	rewritten.SetLocation(node.Location())
	return rewritten
}

func (r *rewriter) strict(node ast.Node) ast.Node { return r.rewrite(node, false) }

func (r *rewriter) each(nodes []ast.Node) []ast.Node {
	rewritten := make([]ast.Node, len(nodes))
	for i, node := range nodes {
		rewritten[i] = r.strict(node)
	}
	return rewritten
}

func (r *rewriter) copy(node ast.Node, optional bool) ast.Node {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return r.name(n, optional)
	case *ast.MemberNode:
		return r.member(n, optional)
	case *ast.CallNode:
		return r.call(n)
	case *ast.BuiltinNode:
		return r.builtin(n)
	case *ast.ChainNode:
		return &ast.ChainNode{Node: r.rewrite(n.Node, optional)}
	case *ast.BinaryNode:
		return r.binary(n, optional)
	case *ast.FloatNode:
		return r.float(n)
	case *ast.UnaryNode:
		// -x becomes -1 * x, which is computed exactly and also works for a duration.
		if _, isLiteral := n.Node.(*ast.IntegerNode); n.Operator == "-" && !isLiteral {
			return &ast.BinaryNode{Operator: "*", Left: &ast.IntegerNode{Value: -1}, Right: r.strict(n.Node)}
		}
		return &ast.UnaryNode{Operator: n.Operator, Node: r.strict(n.Node)}
	case *ast.SliceNode:
		return &ast.SliceNode{Node: r.rewrite(n.Node, n.Optional), From: r.strict(n.From), To: r.strict(n.To), Optional: n.Optional}
	case *ast.PredicateNode:
		return &ast.PredicateNode{Node: r.strict(n.Node)}
	case *ast.ConditionalNode:
		return &ast.ConditionalNode{Cond: r.strict(n.Cond), Exp1: r.rewrite(n.Exp1, optional), Exp2: r.rewrite(n.Exp2, optional)}
	case *ast.VariableDeclaratorNode:
		return r.let(n)
	case *ast.SequenceNode:
		return &ast.SequenceNode{Nodes: r.each(n.Nodes)}
	case *ast.ArrayNode:
		return &ast.ArrayNode{Nodes: r.each(n.Nodes)}
	case *ast.MapNode:
		return &ast.MapNode{Pairs: r.each(n.Pairs)}
	case *ast.PairNode:
		return &ast.PairNode{Key: r.strict(n.Key), Value: r.strict(n.Value)}
	default:
		return node
	}
}

func (r *rewriter) call(n *ast.CallNode) ast.Node {
	if method, ok := n.Callee.(*ast.MemberNode); ok {
		return r.method(n, method)
	}
	name := calledName(n)
	f, known := functions()[name]
	switch {
	case mark(name) == markRaw || mark(name) == markIdent:
		return r.fail(n, "%s() takes one value, and must stand around all of a {{ }}: write {{ %[1]s(...) }}", name)
	case !known || f.usage == "":
		return r.fail(n, "unknown function %q: %s", name, foreignWordHintOr(name, dag.Suggest(name, functionNames())))
	case len(n.Arguments) < f.least || len(n.Arguments) > f.most:
		return r.fail(n, "wrong number of arguments for %s: write %s", name, f.usage)
	case name == "file":
		r.note(useFile, name, n, false)
	}
	r.checkLiterals(name, n.Arguments)
	return callTo(name, r.each(n.Arguments)...)
}

func (r *rewriter) builtin(n *ast.BuiltinNode) ast.Node {
	if n.Name == "now" {
		return r.fail(n, "now() would differ each time the task is tried: use logical_date or data_interval_end")
	}
	if _, replaced := functions()[n.Name]; replaced {
		return r.fail(n, "write %s() without ::", n.Name)
	}
	arguments := r.each(n.Arguments)
	if n.Name == "join" && len(arguments) > 0 {
		arguments[0] = callTo("$texts", arguments[0])
	}
	return &ast.BuiltinNode{Name: n.Name, Arguments: arguments}
}

func (r *rewriter) binary(n *ast.BinaryNode, optional bool) ast.Node {
	// d.Hours() / 24 asks for days, and must not be an hour off if the clocks changed within d.
	if perDay, ok := n.Right.(*ast.IntegerNode); ok && n.Operator == "/" {
		method := map[int]string{24: "Hours", 1440: "Minutes", 86400: "Seconds"}[perDay.Value]
		if receiver, ok := methodCall(n.Left, method); ok && method != "" {
			return callTo("$ratio", r.strict(receiver), callTo("duration", &ast.StringNode{Value: "1d"}))
		}
	}
	// Division by a duration becomes a call, since expr-lang's type checker would refuse the operator.
	if n.Operator == "/" && calledName(n.Right) == "duration" {
		return callTo("$ratio", r.strict(n.Left), r.strict(n.Right))
	}
	coalesces := n.Operator == "??"
	return &ast.BinaryNode{Operator: n.Operator, Left: r.rewrite(n.Left, coalesces), Right: r.rewrite(n.Right, coalesces && optional)}
}

func (r *rewriter) let(n *ast.VariableDeclaratorNode) ast.Node {
	if strings.HasPrefix(n.Name, "$") {
		return r.fail(n, "the name %s begins with $: leave that out", n.Name)
	}
	value, locals, dayLocals := r.strict(n.Value), r.locals, r.dayLocals
	r.locals = append(r.locals, n.Name)
	if r.err == nil && r.readsDay(n.Value) {
		r.dayLocals = append(r.dayLocals, n.Name)
	}
	body := r.strict(n.Expr)
	r.locals, r.dayLocals = locals, dayLocals
	return &ast.VariableDeclaratorNode{Name: n.Name, Value: value, Expr: body}
}

func (r *rewriter) member(n *ast.MemberNode, optional bool) ast.Node {
	optional = optional || isOptionalChain(n)
	if inner, ok := n.Node.(*ast.MemberNode); ok && r.rootName(inner) == "tasks" {
		return r.taskField(inner, n, optional)
	}
	key, isLiteral := literalText(n.Property)
	switch root := r.rootName(n); root {
	case "tasks":
		return r.task(n, useTaskOutputs, optional)
	case "params":
		if isLiteral {
			r.note(useParam, key, n, optional)
		}
	case "secrets":
		r.note(useSecret, key, n.Node, optional)
		return callTo("$secret", r.strict(n.Property), flag(optional))
	case "vars":
		r.note(useVariable, key, n.Node, optional)
		return callTo("$var", r.strict(n.Property), flag(optional))
	case notificationName:
		if known := dag.NotificationKeys(); isLiteral && !slices.Contains(known, key) {
			return r.fail(n, "a notification has no %q: %s", key, dag.Suggest(key, known))
		}
	default:
		if _, isScalar := runNames()[root]; isScalar && isLiteral {
			return r.fail(n, `%s has no field %q: for part of a date, write strftime(logical_date, "%%Y")`, root, key)
		}
	}
	return callTo("$member", r.rewrite(n.Node, optional), r.strict(n.Property), flag(optional))
}

// taskField rewrites tasks.ID.FIELD.
func (r *rewriter) taskField(task, field *ast.MemberNode, optional bool) ast.Node {
	kind := useTaskOutputs
	switch name, isLiteral := literalText(field.Property); {
	case name == "state":
		kind = useTaskState
	case isLiteral && name != "outputs":
		r.fail(field, "a task has no %q: %s", name, dag.Suggest(name, []string{"outputs", "state"}))
	}
	return callTo("$member", r.task(task, kind, optional), r.strict(field.Property), flag(optional))
}

func (r *rewriter) task(n *ast.MemberNode, kind useKind, optional bool) ast.Node {
	if id, ok := literalText(n.Property); ok {
		r.note(kind, id, n, optional)
	}
	return callTo("$task", r.strict(n.Property), flag(kind == useTaskState), flag(optional))
}

// rootName returns x for the member access x.y. It returns "" if x is not a plain name, or is bound by a let.
func (r *rewriter) rootName(n *ast.MemberNode) string {
	if root, ok := n.Node.(*ast.IdentifierNode); ok && !slices.Contains(r.locals, root.Value) {
		return root.Value
	}
	return ""
}

// isOptionalChain reports whether n, or a member that leads to it, is written with ?. before it.
func isOptionalChain(n *ast.MemberNode) bool {
	for ok := true; ok; n, ok = n.Node.(*ast.MemberNode) {
		if _, isChain := n.Node.(*ast.ChainNode); n.Optional || isChain {
			return true
		}
	}
	return false
}

// callTo builds a call of a function in the functions table, and passes the evaluation as its first argument.
func callTo(name string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{
		Callee:    &ast.IdentifierNode{Value: name},
		Arguments: append([]ast.Node{&ast.IdentifierNode{Value: "$env"}}, arguments...),
	}
}

func flag(value bool) ast.Node { return &ast.BoolNode{Value: value} }

func literalText(node ast.Node) (string, bool) {
	if text, ok := node.(*ast.StringNode); ok {
		return text.Value, true
	}
	return "", false
}

// calledName returns the function that node calls, or "".
func calledName(node ast.Node) string {
	switch n := node.(type) {
	case *ast.BuiltinNode:
		return n.Name
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			return callee.Value
		}
	}
	return ""
}
