package el

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// token is a symbol, a name or a literal. The zero token is the end of the text.
type token struct {
	symbol, name string
	literal      *Literal
	source       string
}

var (
	// A prefix such as wf: counts as part of a name only before a parenthesis, so that a?b:c has three names.
	functionPattern = regexp.MustCompile(`^([\pL_$][\pL\pN_$]*:[\pL_$][\pL\pN_$]*)\s*\(`)
	namePattern     = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*`)
	numberPattern   = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)
	symbolPattern   = regexp.MustCompile(`^(<=|>=|==|!=|&&|\|\||\+=|[-+*/%<>!?:.,()\[\]}])`)

	wordSymbols = map[string]string{
		"div": "/", "mod": "%", "lt": "<", "gt": ">", "le": "<=", "ge": ">=", "eq": "==", "ne": "!=",
		"and": "&&", "or": "||", "not": "!", "empty": "empty",
	}
	wordLiterals = map[string]*Literal{"true": {true}, "false": {false}, "null": {nil}}
)

// scan returns the token that text begins with.
func scan(text string) (token, error) {
	if text == "" {
		return token{}, nil
	}
	if text[0] == '\'' || text[0] == '"' {
		return scanString(text)
	}
	if number := numberPattern.FindString(text); number != "" {
		value, err := parseNumber(number)
		return token{literal: &Literal{value}, source: number}, err
	}
	if match := functionPattern.FindStringSubmatch(text); match != nil {
		return token{name: match[1], source: match[1]}, nil
	}
	if word := namePattern.FindString(text); wordSymbols[word] != "" || wordLiterals[word] != nil {
		return token{symbol: wordSymbols[word], literal: wordLiterals[word], source: word}, nil
	} else if word != "" {
		return token{name: word, source: word}, nil
	}
	if symbol := symbolPattern.FindString(text); symbol != "" {
		return token{symbol: symbol, source: symbol}, nil
	}
	switch first, _ := utf8.DecodeRuneInString(text); first {
	case '=':
		return token{}, errors.New("= compares nothing: write eq or ==")
	case '{':
		return token{}, errors.New("${ cannot stand inside another: write the name alone")
	case '‘', '’', '“', '”':
		return token{}, fmt.Errorf("%c is a typographic quote: write a plain one", first)
	default:
		return token{}, fmt.Errorf(`%s means nothing in an expression: remove it, or write \${ for plain text`, strconv.QuoteRune(first))
	}
}

func scanString(text string) (token, error) {
	var value strings.Builder
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case text[0]:
			return token{literal: &Literal{value.String()}, source: text[:i+1]}, nil
		case '\\':
			if i++; i < len(text) && strings.IndexByte(`\'"`, text[i]) < 0 {
				return token{}, errors.New(`in a string only \, ' and " may follow a backslash: write \\ for one`)
			}
		}
		value.WriteString(text[min(i, len(text)):min(i+1, len(text))])
	}
	return token{}, fmt.Errorf("a string has no end: add a %c", text[0])
}
