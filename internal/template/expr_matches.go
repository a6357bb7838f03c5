package template

import (
	"regexp"
	"regexp/syntax"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// stepsToCompile is the work of compiling one byte of a pattern, or one instruction of its program.
	stepsToCompile = 40
	// usualRepeats is how many instructions a counted repeat, such as {64}, may add to a pattern before matching is
	// charged at a higher weight. It suffices for [0-9a-f]{64}.
	usualRepeats = 64
)

// pattern is a compiled regular expression, with the weight of matching a text against it.
type pattern struct {
	*regexp.Regexp
	weight int
}

// matches implements the operator of that name. The one in expr-lang compiles a computed pattern at every use, and
// does not reveal how large its program is.
func (e *evaluation) matches(arguments []any) (any, error) {
	if arguments[0] == nil || arguments[1] == nil {
		return false, nil
	}
	text, isText := arguments[0].(string)
	source, isPattern := arguments[1].(string)
	if !isText || !isPattern {
		return nil, models.Quotef("matches needs text on both sides, not %s and %s: convert with string()", dag.Describe(arguments[0]), dag.Describe(arguments[1]))
	}
	p, err := e.patternOf(source)
	if err == nil {
		err = e.budget.Spend(stepsToRead(source, copyWeight) + stepsToRead(text, p.weight))
	}
	return err == nil && p.MatchString(text), err
}

func (e *evaluation) patternOf(source string) (pattern, error) {
	if p, known := e.patterns[source]; known {
		return p, nil
	}
	if err := e.budget.Spend(stepsToCompile * dag.Steps(1+len(source))); err != nil {
		return pattern{}, err
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return pattern{}, err
	}
	size := programSize(tree)
	if err := e.budget.Spend(stepsToCompile * dag.Steps(size)); err != nil {
		return pattern{}, err
	}
	// A match follows few instructions at each byte of a text, but may follow all the copies of a repeated part.
	p := pattern{weight: decodeWeight + size + decodeWeight*max(0, size-len(source)-usualRepeats)}
	if p.Regexp, err = regexp.Compile(source); err != nil {
		return pattern{}, err
	}
	if e.patterns == nil {
		e.patterns = map[string]pattern{}
	}
	e.patterns[source] = p
	return p, nil
}

// programSize estimates the number of instructions that a pattern compiles to.
func programSize(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, part := range tree.Sub {
		size += programSize(part) * max(1, tree.Min, tree.Max)
	}
	return size
}
