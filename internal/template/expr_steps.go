package template

import (
	"encoding/json"
	"math/bits"
	"reflect"

	"github.com/expr-lang/expr/ast"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// The work of an expression is counted in steps. Every call costs steps, and so does every value that is made, compared
// or read through. The numbers here keep a step near the same time whatever it is spent on, which BenchmarkSteps shows.

const (
	stepsPerCall    = 4
	stepsToMakeList = 12
	// stepsToParse is the work of reading a number or a date from text, or of encoding a short value.
	stepsToParse = 30
	// stepsToCompute is the work of one operation of exact arithmetic, apart from the size of its result.
	stepsToCompute = 120
	// A weight says how many times slower than copying a function goes through text.
	copyWeight, decodeWeight = 1, 16
)

// stepsOfCall returns what a call of the named function costs, apart from the work that the function counts itself.
func stepsOfCall(name string) func(arguments []any) dag.Steps {
	steps, weight := dag.Steps(stepsPerCall), copyWeight
	switch name {
	case "$charge", "$read", "$equal", "$in", "$matches", "$name", "type":
		weight = 0
	case "fromJSON":
		steps, weight = stepsToParse, decodeWeight
	case "ds_add", "strftime", "start_of", "date", "duration", "timezone", "$method":
		steps, weight = 2*stepsToParse, decodeWeight
	}
	return func(arguments []any) dag.Steps {
		total := steps
		for _, argument := range arguments {
			total += stepsToRead(argument, weight)
		}
		return total
	}
}

func stepsToRead(value any, weight int) dag.Steps {
	text, _ := value.(string)
	return dag.StepsFor(len(text) * weight)
}

func stepsToEncode(json string) dag.Steps {
	return stepsToParse + dag.StepsFor(len(json)*decodeWeight/2)
}

// stepsToSort returns the work of sorting: three steps for each comparison that it takes.
func stepsToSort(length int) dag.Steps { return 3 * dag.Steps(length*bits.Len(uint(length))) }

// stepsToCompare returns the work of comparing two values, without the values within them.
func stepsToCompare(left, right any) dag.Steps {
	if reflect.TypeOf(left) != reflect.TypeOf(right) {
		return stepsToParse + stepsToRead(left, copyWeight) + stepsToRead(right, copyWeight)
	}
	switch l := left.(type) {
	case string:
		return 1 + dag.StepsFor(min(len(l), len(right.(string)))/4)
	case dag.Values:
		return 2*stepsPerCall + stepsToSort(min(len(l), len(right.(dag.Values))))
	case json.Number, fraction:
		return stepsToParse
	default:
		return 1
	}
}

// stepsVisitor charges for the text that is given to the operators and built-in functions of expr-lang, whose own work
// cannot be counted.
type stepsVisitor struct{}

func (stepsVisitor) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.BuiltinNode:
		weight := copyWeight
		if n.Name == "split" || n.Name == "splitAfter" || n.Name == "replace" {
			weight = decodeWeight / 2
		}
		for i := range n.Arguments {
			chargeForReading(&n.Arguments[i], weight)
		}
	case *ast.BinaryNode:
		switch n.Operator {
		case "contains":
			chargeForReading(&n.Left, copyWeight)
		case "startsWith", "endsWith":
			chargeForReading(&n.Right, copyWeight)
		}
	}
}

func chargeForReading(node *ast.Node, weight int) {
	switch (*node).(type) {
	case *ast.PredicateNode, *ast.IntegerNode, *ast.StringNode:
	default:
		replace(node, callTo("$read", *node, &ast.IntegerNode{Value: weight}))
	}
}

// chargeText implements $read. Its arguments are a value, which it returns, and the weight of reading it.
func (e *evaluation) chargeText(arguments []any) (any, error) {
	return arguments[0], e.budget.Spend(stepsToRead(arguments[0], arguments[1].(int)))
}
