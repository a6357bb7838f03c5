package dag

import (
	"errors"
	"fmt"

	"github.com/tideway-scheduler/tideway/models"
)

// Language names the syntax of an expression, and so selects its Evaluator. Each file format defines its own.
type Language string

// Expr is a value that is computed during a run. Without a Language, the value is the text of Source.
type Expr struct {
	Language Language `json:"language,omitempty"`
	Source   string   `json:"source"`
}

// Literal returns an expression that gives text as it is.
func Literal(text string) Expr { return Expr{Source: text} }

func (e Expr) IsZero() bool { return e == Expr{} }

// Evaluator implements a Language. It is safe for concurrent use, and reads nothing but the scope.
type Evaluator interface {
	// Evaluate returns the value of source. An error quotes the failing expression and gives the cause.
	Evaluate(source string, scope *Scope) (Value, error)
}

// FatalError fails the run at once. The task is not retried, and no other task can handle the failure.
type FatalError struct{ Err error }

func (e FatalError) Error() string { return e.Err.Error() }

func (e FatalError) Unwrap() error { return e.Err }

func IsFatal(err error) bool { return errors.As(err, new(FatalError)) }

// Languages holds the evaluators that a process knows.
type Languages map[Language]Evaluator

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
