package dag

import (
	"errors"
	"fmt"

	"github.com/tideway-scheduler/tideway/models"
)

// Language names the way in which an expression is evaluated. Each file format brings its own.
type Language string

// Expr is a value that is worked out during a run. Without a language it is the text of its source.
type Expr struct {
	Language Language `json:"language,omitempty"`
	Source   string   `json:"source"`
}

// Literal returns an expression that gives text as it is.
func Literal(text string) Expr { return Expr{Source: text} }

// IsZero reports whether the expression is absent.
func (e Expr) IsZero() bool { return e == Expr{} }

// Evaluator implements a Language. It is safe for concurrent use, and reads nothing but the scope.
type Evaluator interface {
	// Evaluate returns the value of source. An error quotes the failing expression and gives the cause.
	Evaluate(source string, scope *Scope) (Value, error)
}

// FatalError fails the run at once: its task is not retried, and no other handles the failure.
type FatalError struct{ Err error }

func (e FatalError) Error() string { return e.Err.Error() }

func (e FatalError) Unwrap() error { return e.Err }

// IsFatal reports whether err is or wraps a FatalError.
func IsFatal(err error) bool { return errors.As(err, new(FatalError)) }

// Languages are the evaluators that a process knows.
type Languages map[Language]Evaluator

// Value evaluates e.
func (l Languages) Value(e Expr, scope *Scope) (Value, error) {
	if e.Language == "" {
		return e.Source, nil
	}
	evaluator, ok := l[e.Language]
	if !ok {
		return nil, fmt.Errorf("this binary cannot evaluate %q expressions: upgrade tideway", e.Language)
	}
	return evaluator.Evaluate(e.Source, scope)
}

// Text evaluates e and returns its value as text.
func (l Languages) Text(e Expr, scope *Scope) (string, error) {
	value, err := l.Value(e, scope)
	if err != nil {
		return "", err
	}
	return FormatValue(value)
}

// Bool evaluates a condition.
func (l Languages) Bool(e Expr, scope *Scope) (bool, error) {
	value, err := l.Value(e, scope)
	if err != nil {
		return false, err
	}
	result, ok := value.(bool)
	if !ok {
		return false, models.Quotef("%s gives %s, not true or false: compare it with something", e.Source, Describe(value))
	}
	return result, nil
}
