package el

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// maxTokens bounds the length of one expression, and so the depth of its tree.
const maxTokens = 2000

// binaryLevels lists the binary operators, from the loosest binding to the tightest.
var binaryLevels = [][]string{{"||"}, {"&&"}, {"==", "!="}, {"<", ">", "<=", ">="}, {"+="}, {"+", "-"}, {"*", "/", "%"}}

var unaryOperators = map[string]Operator{"-": Negate, "!": Not, "empty": Empty}

// Parse reads text. An error quotes the expression, and gives the cause and the fix.
func Parse(text string) (*Template, error) {
	t := &Template{}
	for text != "" {
		plain, rest, found := strings.Cut(text, "${")
		before, escaped := strings.CutSuffix(plain, `\`)
		if found && escaped {
			plain = before + "${"
		}
		if plain != "" {
			t.Parts = append(t.Parts, Part{Source: plain})
		}
		if text = rest; !found || escaped {
			continue
		}
		p := &parser{rest: rest}
		p.advance()
		node := p.expression()
		if p.err == nil && p.next.symbol != "}" {
			p.unexpected("}")
		}
		if p.err != nil {
			shown, _, _ := strings.Cut(rest, "}")
			return nil, fmt.Errorf("%s: %w", brief("${"+shown+"}"), p.err)
		}
		t.Parts, text = append(t.Parts, Part{Source: "${" + rest[:len(rest)-len(p.rest)], Node: node}), p.rest
	}
	return t, nil
}

// brief shortens an expression to one line, for an error message.
func brief(source string) string {
	return fmt.Sprintf("%.120s", strings.Join(strings.Fields(source), " "))
}

// parser parses one ${...}. After the first error it acts as if the text had ended, so its methods check no errors.
type parser struct {
	next token
	// rest is the text after the token next.
	rest   string
	tokens int
	err    error
}

func (p *parser) fail(err error) {
	if p.next, p.rest = (token{}), ""; p.err == nil {
		p.err = err
	}
}

func (p *parser) advance() {
	p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
	next, err := scan(p.rest)
	if p.tokens++; p.tokens > maxTokens {
		err = fmt.Errorf("it has more than %d parts: split it over several properties", maxTokens)
	}
	if p.next, p.rest = next, p.rest[len(next.source):]; err != nil {
		p.fail(err)
	}
}

func (p *parser) accept(symbol string) bool {
	found := p.next.symbol == symbol
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.unexpected(symbol)
	}
}

func (p *parser) unexpected(wanted string) {
	if p.next.source == "" {
		p.fail(fmt.Errorf("it ends too soon: add %s", wanted))
	} else {
		p.fail(fmt.Errorf(`%.40s stands where %s should: correct it, or write \${ for plain text`, p.next.source, wanted))
	}
}

func (p *parser) expression() Node {
	condition := p.binary(0)
	if !p.accept("?") {
		return condition
	}
	chosen := p.expression()
	p.expect(":")
	return Operation{Choose, []Node{condition, chosen, p.expression()}}
}

func (p *parser) binary(level int) Node {
	if level == len(binaryLevels) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for symbol := p.next.symbol; slices.Contains(binaryLevels[level], symbol); symbol = p.next.symbol {
		p.advance()
		left = Operation{Operator(symbol), []Node{left, p.binary(level + 1)}}
	}
	return left
}

func (p *parser) unary() Node {
	if operator, found := unaryOperators[p.next.symbol]; found {
		p.advance()
		return Operation{operator, []Node{p.unary()}}
	}
	for node := p.primary(); ; {
		switch {
		case p.accept("["):
			node = Operation{Index, []Node{node, p.expression()}}
			p.expect("]")
		case p.accept("."):
			node = Operation{Index, []Node{node, p.member()}}
		default:
			return node
		}
	}
}

func (p *parser) member() Node {
	name := p.next.name
	if name == "" {
		p.unexpected("a name")
	}
	if p.advance(); p.next.symbol == "(" {
		p.fail(errors.New("Java methods cannot be called: use a function such as trim, concat or replaceAll")) //nolint:staticcheck // Java is a name.
	}
	return Literal{name}
}

func (p *parser) primary() Node {
	first := p.next
	switch {
	case first.literal != nil:
		p.advance()
		return *first.literal
	case p.accept("("):
		defer p.expect(")")
		return p.expression()
	case first.name == "":
		p.unexpected("a value")
		return Literal{}
	}
	if p.advance(); !p.accept("(") {
		return Variable{first.name}
	}
	call := Call{Name: first.name}
	for more := p.next.symbol != ")"; more; more = p.accept(",") {
		call.Args = append(call.Args, p.expression())
	}
	p.expect(")")
	return call
}
