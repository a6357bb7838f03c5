package fromazkaban

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
)

var errUntyped = errors.New("its condition relies on JavaScript's conversions between truth, text and numbers: " +
	"compare each output with a text or a number, or write the task's if yourself")

// translateCondition returns the if expression for the node's condition, apart from its macro.
func (n *node) translateCondition() (string, error) {
	if len(n.Condition.Jobs) == 0 {
		return strconv.FormatBool(n.Condition.Evaluate(nil)), nil
	}
	_, ancestors := convert.Reachable(n.parents, func(at *node) []*node { return at.parents })
	for _, name := range n.Condition.Jobs {
		if asked := n.parentFlow.nodes[name]; asked != nil && !ancestors[asked] {
			return "", fmt.Errorf("its condition reads the outputs of %s, which need not have run by then: make it depend on %[1]s", name)
		}
	}
	return n.booleanTerm(n.Condition.Root)
}

// booleanTerm translates a term that gives true or false.
func (n *node) booleanTerm(t *project.Term) (string, error) {
	switch t.Operator {
	case "":
		if constant, ok := t.Constant.(bool); ok {
			return strconv.FormatBool(constant), nil
		}
		return "", errUntyped
	case "!":
		if t.Left.Job != "" {
			return n.output(t.Left, false) + ` == ""`, nil
		}
		operand, err := n.booleanTerm(t.Left)
		return "!(" + operand + ")", err
	case "&&", "||":
		left, leftErr := n.booleanTerm(t.Left)
		right, rightErr := n.booleanTerm(t.Right)
		return combine(t.Operator, left, right), cmp.Or(leftErr, rightErr)
	default:
		numeric := !isText(t.Left) || !isText(t.Right)
		left, leftErr := n.operand(t.Left, numeric)
		right, rightErr := n.operand(t.Right, numeric)
		return left + " " + t.Operator + " " + right, cmp.Or(leftErr, rightErr)
	}
}

// combine joins two terms with && or ||. It simplifies away a term "true", which is what a macro is translated to.
func combine(operator, left, right string) string {
	switch {
	case operator == "||" && (left == "true" || right == "true"):
		return "true"
	case operator == "||":
		return left + " || " + right
	case left == "true":
		return right
	case right == "true":
		return left
	default:
		return conjoin([]string{left, right})
	}
}

func isText(t *project.Term) bool {
	_, quoted := t.Constant.(string)
	return quoted || t.Job != ""
}

// operand translates one side of a comparison. Two strings are compared as strings, and anything else as numbers.
func (n *node) operand(t *project.Term, numeric bool) (string, error) {
	if t.Job != "" {
		return n.output(t, numeric), nil
	}
	if number, ok := t.Constant.(float64); ok {
		return strconv.FormatFloat(number, 'g', -1, 64), nil
	}
	if text, ok := t.Constant.(string); ok && !numeric {
		return strconv.Quote(text), nil
	}
	return "", errUntyped
}

// output returns the expression that reads a job's output. As in Azkaban, a missing output is the string "null", or NaN
// as a number.
func (n *node) output(t *project.Term, numeric bool) string {
	var jobs []*node
	if asked := n.parentFlow.nodes[t.Job]; asked != nil {
		jobs = jobsOf(asked)
	}
	if numeric {
		return "float(" + firstOutput(jobs, t.Key, `"NaN"`) + ")"
	}
	return "string(" + firstOutput(jobs, t.Key, `"null"`) + ")"
}

// firstOutput returns an expression that reads the output key from the first of jobs that has that output. If no job
// has it, the expression falls back to the expression otherwise, which may be "" for no fallback.
func firstOutput(jobs []*node, key, otherwise string) string {
	for _, n := range slices.Backward(jobs) {
		output := convert.Member(convert.Member("tasks", n.task.ID)+".outputs", key)
		if otherwise != "" {
			output += " ?? " + otherwise
		}
		otherwise = output
	}
	return otherwise
}
