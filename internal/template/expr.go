package template

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// maxExpression is the greatest length of an expression's source, in bytes.
const maxExpression = 8 << 10

// mark is raw() or ident() around a whole expression. It says how the value is to be placed.
type mark string

const (
	markRaw   mark = "raw"
	markIdent mark = "ident"
)

// expression is one compiled expr-lang expression.
type expression struct {
	source string
	// fault is set if the source does not compile, and bytecode if it does.
	fault    *Fault
	bytecode *vm.Program
	// uses are the names that can be checked only against the DAG, such as parameters and tasks.
	uses []use
	mark mark
	// constant is set for a string literal, which is the author's own text.
	constant bool
	// inert is set if the value can only be a constant, a number or a date, which cannot inject code.
	inert     bool
	mayBeBool bool
}

func parseExpression(source string) *expression {
	x := &expression{source: source}
	if err := x.compile(); err != nil {
		fault := Fault{Message: oneLine(err.Error())}
		if located, ok := errors.AsType[*file.Error](err); ok {
			fault = Fault{Offset: byteOffset(source, located.From), Message: oneLine(located.Message)}
		}
		x.fault = &fault
	}
	return x
}

func (x *expression) compile() error {
	if err := x.checkText(); err != nil {
		return err
	}
	config := conf.CreateNew()
	config.Functions = functionTable()
	tree, err := parser.ParseWithConfig(hideLongIntegers(x.source), config)
	if err != nil {
		return x.explain(err, "cannot read", syntaxHint(x.source))
	}
	root := x.unmark(tree.Node)
	_, x.constant = root.(*ast.StringNode)
	x.inert = isInert(root)

	r := rewriter{source: x.source}
	tree.Node = r.rewrite(root, false)
	x.uses = r.uses
	if r.err != nil {
		return r.err
	}
	result, err := checker.Check(tree, config)
	if err != nil {
		return x.explain(err, "cannot evaluate", "check the types of its values; int(), float() and string() convert them")
	}
	x.mayBeBool = result != nil && (result.Kind() == reflect.Bool || result.Kind() == reflect.Interface)
	ast.Walk(&tree.Node, operatorVisitor{})
	ast.Walk(&tree.Node, budgetVisitor{})
	ast.Walk(&tree.Node, stepsVisitor{})
	x.bytecode, err = compiler.Compile(tree, config)
	return err
}

func (x *expression) checkText() error {
	switch {
	case strings.TrimSpace(x.source) == "":
		return errors.New("the expression is empty: write one, such as ds; " + literalBracesHint)
	case len(x.source) > maxExpression:
		return fmt.Errorf("the expression is longer than %d KiB: move the work to a task", maxExpression>>10)
	case strings.Contains(withoutStrings(x.source), "//"):
		// expr-lang would drop the rest of the line as a comment, and give a wrong number.
		return fmt.Errorf("%s holds //, which does not divide: write floor(a / b), or put text in quotes", x.quote())
	default:
		return nil
	}
}

func (x *expression) explain(err error, verb, fix string) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		located.Message = fmt.Sprintf("%s %s: %s: %s", verb, x.quote(), located.Message, fix)
	}
	return err
}

// unmark takes raw() or ident() off the expression.
func (x *expression) unmark(root ast.Node) ast.Node {
	if name := mark(calledName(root)); name == markRaw || name == markIdent {
		if call, ok := root.(*ast.CallNode); ok && len(call.Arguments) == 1 {
			x.mark = name
			return call.Arguments[0]
		}
	}
	return root
}

func isInert(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return true
	case *ast.IdentifierNode:
		return n.Value == "index" || runNames()[n.Value].inert
	case *ast.BinaryNode:
		return isInert(n.Left) && isInert(n.Right)
	case *ast.ConditionalNode:
		return isInert(n.Exp1) && isInert(n.Exp2)
	}
	switch calledName(node) {
	case "int", "float", "len", "ds_add":
		return true
	case "strftime":
		call, ok := node.(*ast.CallNode)
		return ok && len(call.Arguments) > 1 && isInert(call.Arguments[1])
	default:
		return false
	}
}

// value evaluates the expression to a plain dag.Value, with times as text.
func (x *expression) value(e *evaluation) (dag.Value, error) {
	if x.fault != nil {
		return nil, errors.New(x.fault.Message)
	}
	machine := vm.VM{MemoryBudget: maxMemory / valueSize}
	result, err := machine.Run(x.bytecode, e)
	if err == nil {
		result, err = e.plain(result)
	}
	if err != nil {
		return nil, x.failure(runHint(err))
	}
	return result, nil
}

func (x *expression) text(e *evaluation) (string, error) {
	value, err := x.value(e)
	if err != nil {
		return "", err
	}
	return dag.FormatValue(value)
}

func (x *expression) failure(cause error) error { return fmt.Errorf("%s: %w", x.quote(), cause) }

// quote gives the expression for a message: on one line, and shortened.
func (x *expression) quote() string { return "{{ " + dag.Shorten(oneLine(x.source), 120) + " }}" }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// byteOffset converts a position in characters, as expr-lang reports it, to an offset in bytes.
func byteOffset(text string, characters int) int {
	for offset := range text {
		if characters <= 0 {
			return offset
		}
		characters--
	}
	return len(text)
}

func withoutStrings(source string) string {
	var code strings.Builder
	for i := 0; i < len(source); i++ {
		code.WriteByte(source[i])
		if strings.IndexByte("\"'`", source[i]) >= 0 {
			i = stringEnd(source, i)
		}
	}
	return code.String()
}
