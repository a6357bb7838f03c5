package project

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/java"
)

// ParseCondition reads the condition of a node. Its error gives the cause and then the fix.
func ParseCondition(text string) (*Condition, error) {
	source := strings.TrimSpace(text)
	if len(source) > MaxConditionLength {
		return nil, fmt.Errorf("the condition is longer than %d bytes: let a job decide, and read its output", MaxConditionLength)
	}
	p := conditionParser{rest: source}
	root, err := p.binary(0)
	switch {
	case err != nil:
		return nil, err
	case p.take(")"):
		return nil, errors.New("the condition has a ) without a (: remove it")
	case p.rest != "":
		return nil, p.noOperator()
	}
	slices.Sort(p.jobs)
	return &Condition{Source: source, Macro: cmp.Or(p.macro, AllSuccess), Jobs: slices.Compact(p.jobs), Root: root}, nil
}

type conditionParser struct {
	// rest is the text still to be read. It never starts with a blank.
	rest  string
	macro Macro
	jobs  []string
}

// operatorLevels lists the binary operators from the lowest precedence to the highest. Within a level, <= comes before
// < so that it matches first.
var operatorLevels = [][]string{{"||"}, {"&&"}, {"==", "!="}, {"<=", ">=", "<", ">"}}

var (
	outputToken = regexp.MustCompile(`^\$\{([^:{}]+):([^:{}]+)\}`)
	numberToken = regexp.MustCompile(`^-?` + decimalSyntax)
	textToken   = regexp.MustCompile(`(?s)^(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`)
	wordToken   = regexp.MustCompile(`^[\pL_][\pL\d_]*`)
	quotedRead  = regexp.MustCompile(outputToken.String()[1:])
)

func (p *conditionParser) take(token string) bool {
	rest, ok := strings.CutPrefix(p.rest, token)
	p.rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
	return ok
}

// match consumes a token and returns its submatches, or returns nil.
func (p *conditionParser) match(token *regexp.Regexp) []string {
	groups := token.FindStringSubmatch(p.rest)
	if groups != nil {
		p.take(groups[0])
	}
	return groups
}

func (p *conditionParser) noOperator() error {
	return fmt.Errorf("the condition has no operator before %.30q: use one of == != < <= > >= && ||", p.rest)
}

func (p *conditionParser) binary(level int) (*Term, error) {
	if level == len(operatorLevels) {
		return p.unary()
	}
	left, err := p.binary(level + 1)
	for err == nil {
		i := slices.IndexFunc(operatorLevels[level], p.take)
		if i < 0 {
			break
		}
		var right *Term
		right, err = p.binary(level + 1)
		left = &Term{Operator: operatorLevels[level][i], Left: left, Right: right}
	}
	return left, err
}

func (p *conditionParser) unary() (*Term, error) {
	switch {
	case p.take("!"):
		operand, err := p.unary()
		return &Term{Operator: "!", Left: operand}, err
	case p.take("("):
		inner, err := p.binary(0)
		switch {
		case err != nil || p.take(")"):
			return inner, err
		case p.rest == "":
			return nil, errors.New("the condition has a ( that is never closed: add a )")
		default:
			return nil, p.noOperator()
		}
	}
	if groups := p.match(outputToken); groups != nil {
		p.jobs = append(p.jobs, groups[1])
		return &Term{Job: groups[1], Key: groups[2]}, nil
	}
	constant, err := p.constant()
	return &Term{Constant: constant}, err
}

func (p *conditionParser) constant() (any, error) {
	const operands = "write ${job:key}, a number, a text in quotes, or a macro such as all_done"
	if groups := p.match(numberToken); groups != nil {
		// JavaScript reads a whole number with a leading zero as octal, if its digits allow.
		if octal, err := strconv.ParseInt(groups[0], 8, 64); err == nil && strings.HasPrefix(strings.TrimPrefix(groups[0], "-"), "0") {
			return float64(octal), nil
		}
		return parseNumber(groups[0]), nil
	}
	if groups := p.match(textToken); groups != nil {
		return quoted(groups[0])
	}
	if groups := p.match(wordToken); groups != nil {
		return p.word(groups[0])
	}
	switch {
	case p.rest == "":
		return nil, errors.New("the condition ends where a value should be: " + operands)
	case p.rest[0] == '\'' || p.rest[0] == '"':
		return nil, errors.New("the condition has a quote that is never closed: add the closing quote")
	default:
		return nil, fmt.Errorf("the condition has no value at %.30q: %s", p.rest, operands)
	}
}

func quoted(token string) (any, error) {
	if read := quotedRead.FindString(token); read != "" {
		return nil, fmt.Errorf("the condition has %.60s inside quotes, where it is not read: remove the quotes", read)
	}
	unescaped, ok := java.Unescape(token[1 : len(token)-1])
	if !ok {
		return nil, errors.New(`the condition has a \u without four hexadecimal digits: write \\ for a backslash`)
	}
	return unescaped, nil
}

func (p *conditionParser) word(word string) (any, error) {
	macro := Macro(strings.ToLower(word))
	switch {
	case word == "true" || word == "false":
		return word == "true", nil
	case !slices.Contains(macros, macro):
		return nil, fmt.Errorf("the condition has the unknown word %.60q: put it in quotes if it is a text; as a macro, %s", word, dag.Suggest(macro, macros))
	case p.macro != "":
		return nil, fmt.Errorf("the condition has both %s and %s: keep one macro", p.macro, macro)
	}
	p.macro = macro
	return true, nil
}
