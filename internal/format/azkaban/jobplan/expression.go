package jobplan

import (
	"errors"
	"fmt"
	"strings"
)

const (
	maxExpressionSize  = 4096      // bytes in one expression, and in each string it makes
	maxExpressionDepth = 64        // parentheses, calls and signs inside one another
	maxExpressionTotal = 512 << 10 // bytes of expressions evaluated for one job
)

const jexlHelp = `$(...) is a JEXL expression, not a shell command: for a command's output use backquotes inside bash -c "...", ` +
	`or a script. Supported are numbers, strings, + - * / %, parentheses, the string methods length, substring, replace, trim, ` +
	`toUpperCase and toLowerCase, and new("org.joda.time.DateTime") with its plus, minus, with and get methods and toString("yyyy-MM-dd")`

// A tokenError is about one token of an expression. The token is kept out of the message because it may have come from
// another property, which may be secret.
type tokenError struct{ problem, token string }

func (e *tokenError) Error() string { return e.problem }

// evaluateAll replaces each $(...) in text, rightmost first so that they nest.
// written is the value before its variables were replaced.
func (r *resolver) evaluateAll(key, written, text string) (string, error) {
	for end := len(text); ; {
		start := strings.LastIndex(text[:end], "$(")
		if start < 0 {
			return text, nil
		}
		expression, closed := leadingExpression(text[start:])
		if !closed {
			return "", expressionError(key, written, expression, errors.New("its parentheses are not balanced"))
		}
		if r.evaluated += len(expression); r.evaluated > maxExpressionTotal {
			return "", errorf(key, "the job has more than %d KiB of $(...) expressions; move the work into a script", maxExpressionTotal>>10)
		}
		result, err := r.evaluate(expression[2 : len(expression)-1])
		if err != nil {
			return "", expressionError(key, written, expression, err)
		}
		if result == nil {
			// A null result leaves the text alone, which is how $(pwd) reaches a shell. Azkaban stops here too.
			return text, nil
		}
		text = text[:start] + toString(result) + text[start+len(expression):]
		if err := r.countBytes(key, 0, len(text)); err != nil {
			return "", err
		}
		end = min(start+len("$("), len(text))
	}
}

func (r *resolver) evaluate(source string) (value, error) {
	if r.placeholders != nil {
		if placeholder, ok := r.placeholders.Expression(source); ok {
			return placeholder, nil
		}
	}
	return evaluate(source, r.now)
}

// leadingExpression returns the $(...) that text starts with, or all of text if that is not closed. Like Azkaban, it
// also counts the parentheses inside strings.
func leadingExpression(text string) (expression string, closed bool) {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return text[:i+1], true
			}
		}
	}
	return text, false
}

// expressionError describes a failed expression. It quotes only text that is written in the property itself, never an
// expanded value.
func expressionError(key, written, expression string, cause error) error {
	if IsSecret(key) {
		written = ""
	}
	if !strings.Contains(written, expression) {
		expression = "a $(...) in its value"
		if start := strings.Index(written, "$("); start >= 0 {
			expression = written[start:]
			if strings.Count(written, "$(") == 1 {
				expression, _ = leadingExpression(expression)
			}
		}
	}
	problem := cause.Error()
	if e, ok := errors.AsType[*tokenError](cause); ok && strings.Contains(written, e.token) {
		problem += fmt.Sprintf(" (%.60q)", e.token)
	}
	return errorf(key, "cannot evaluate %.300s: %s. %s", expression, problem, jexlHelp)
}
