package jobplan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A value is nil, an int64, a float64, a string, a time.Time or a dateProperty.
type value any

// jexlParser evaluates this subset of JEXL while it parses. It needs no syntax tree, as no operator skips an operand:
//
//	sum     = product { ("+" | "-") product }
//	product = unary { ("*" | "/" | "%") unary }
//	unary   = "-" unary | primary { "." name [ "(" arguments ")" ] }
//	primary = number | string | name | "new" "(" arguments ")" | "(" sum ")"
type jexlParser struct {
	rest  string
	depth int
	now   time.Time
}

func evaluate(source string, now time.Time) (value, error) {
	if len(source) > maxExpressionSize {
		return nil, fmt.Errorf("it is longer than %d bytes", maxExpressionSize)
	}
	p := &jexlParser{rest: source, now: now.Truncate(time.Millisecond)}
	result, err := p.sum()
	if err != nil {
		return nil, err
	}
	if p.skipBlanks(); p.rest != "" {
		return nil, p.unexpected()
	}
	if _, ok := result.(dateProperty); ok {
		return nil, errors.New("a date's field needs withMaximumValue() or withMinimumValue() after it")
	}
	return result, nil
}

func (p *jexlParser) sum() (value, error)     { return p.chain("+-", p.product) }
func (p *jexlParser) product() (value, error) { return p.chain("*/%", p.unary) }

func (p *jexlParser) chain(operators string, operand func() (value, error)) (value, error) {
	left, err := operand()
	for err == nil {
		operator := p.accept(operators)
		if operator == 0 {
			break
		}
		var right value
		if right, err = operand(); err == nil {
			left, err = arithmetic(operator, left, right)
		}
	}
	return left, err
}

// unary counts the nesting depth, because every recursion of the parser passes through it.
func (p *jexlParser) unary() (value, error) {
	if p.depth++; p.depth > maxExpressionDepth {
		return nil, fmt.Errorf("it nests more than %d deep", maxExpressionDepth)
	}
	defer func() { p.depth-- }()
	if p.accept("-") != 0 {
		operand, err := p.unary()
		if err != nil {
			return nil, err
		}
		return negate(operand)
	}
	result, err := p.primary()
	for err == nil && p.accept(".") != 0 {
		result, err = p.member(result)
	}
	return result, err
}

func (p *jexlParser) primary() (value, error) {
	if quote := p.accept(`"'`); quote != 0 {
		return p.quoted(quote)
	}
	if p.accept("(") != 0 {
		inner, err := p.sum()
		if err == nil && p.accept(")") == 0 {
			err = p.unexpected()
		}
		return inner, err
	}
	if p.rest != "" && isDigit(p.rest[0]) {
		return p.number()
	}
	switch name := p.name(); name {
	case "":
		return nil, p.unexpected()
	case "true", "false":
		return name, nil
	case "new":
		if p.accept("(") == 0 {
			return nil, p.unexpected()
		}
		args, err := p.arguments()
		if err != nil {
			return nil, err
		}
		return newDate(args, p.now)
	default:
		// Azkaban evaluates with no variables, so every name is null.
		return nil, nil
	}
}

func (p *jexlParser) member(receiver value) (value, error) {
	name := p.name()
	if name == "" {
		return nil, p.unexpected()
	}
	if p.accept("(") != 0 {
		args, err := p.arguments()
		if err != nil {
			return nil, err
		}
		return callMethod(receiver, name, args)
	}
	if receiver == nil {
		return nil, nil
	}
	// JEXL reads date.millis as date.getMillis().
	return callMethod(receiver, "get"+strings.ToUpper(name[:1])+name[1:], nil)
}

// arguments reads an argument list after its opening parenthesis.
func (p *jexlParser) arguments() ([]value, error) {
	var args []value
	for p.accept(")") == 0 {
		if len(args) > 0 && p.accept(",") == 0 {
			return nil, p.unexpected()
		}
		arg, err := p.sum()
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
	}
	return args, nil
}

// number reads a decimal number even after a leading zero, so that a padded month such as 08 works.
func (p *jexlParser) number() (value, error) {
	text := p.take(isDigit)
	if len(p.rest) > 1 && p.rest[0] == '.' && isDigit(p.rest[1]) {
		p.rest = p.rest[1:]
		text += "." + p.take(isDigit)
	} else if p.rest != "" && (p.rest[0] == 'L' || p.rest[0] == 'l') {
		p.rest = p.rest[1:]
	}
	if n, ok := toNumber(text); ok {
		return n, nil
	}
	return nil, errTooLarge
}

// quoted reads a string after its opening quote. A backslash escapes that quote,
// itself and \uXXXX; JEXL keeps it before anything else.
func (p *jexlParser) quoted(quote byte) (value, error) {
	var text []byte
	for i := 0; i < len(p.rest); i++ {
		c, after := p.rest[i], p.rest[i+1:]
		switch {
		case c == quote:
			p.rest = after
			return string(text), nil
		case c == '\\' && after != "" && slices.Contains([]byte{quote, '\\'}, after[0]):
			text = append(text, after[0])
			i++
		case c == '\\' && strings.HasPrefix(after, "u"):
			r, _, _, err := strconv.UnquoteChar(p.rest[i:], quote)
			if err != nil {
				return nil, errors.New(`a \u escape is malformed or half of a pair; write the character itself`)
			}
			text = utf8.AppendRune(text, r)
			i += len("uXXXX")
		default:
			text = append(text, c)
		}
	}
	return nil, errors.New("a string is not closed")
}

func (p *jexlParser) name() string {
	return p.take(func(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' || c == '$' })
}

func (p *jexlParser) take(wanted func(byte) bool) string {
	n := 0
	for n < len(p.rest) && wanted(p.rest[n]) {
		n++
	}
	taken := p.rest[:n]
	p.rest = p.rest[n:]
	return taken
}

// accept reads the next character if it is one of chars, and otherwise returns 0.
func (p *jexlParser) accept(chars string) byte {
	if p.skipBlanks(); p.rest == "" || strings.IndexByte(chars, p.rest[0]) < 0 {
		return 0
	}
	c := p.rest[0]
	p.rest = p.rest[1:]
	return c
}

func (p *jexlParser) skipBlanks() { p.rest = strings.TrimLeft(p.rest, " \t\r\n\f") }

func (p *jexlParser) unexpected() error {
	if p.rest == "" {
		return errors.New("it ends too early")
	}
	return &tokenError{"it has text that is malformed or not supported", p.rest}
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
