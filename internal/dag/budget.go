package dag

import (
	"errors"
	"fmt"
)

// Steps measures work, so that a limit gives the same result on every host. A step is about as much work as comparing
// two values.
type Steps int

const (
	// MaxSteps bounds the work of the expressions that share a Budget.
	MaxSteps Steps = 20_000_000
	// bytesPerStep is how much text can be copied or searched in one step.
	bytesPerStep = 16
)

// StepsFor returns the work of copying or searching a text of the given size.
func StepsFor(bytes int) Steps { return Steps(bytes / bytesPerStep) }

var errTooManySteps = Limitf("this takes more than %d million steps to work out: move the work to a task", MaxSteps/1_000_000)

// Budget counts the work of evaluating expressions. A nil Budget counts nothing.
type Budget struct{ Spent Steps }

// Spend counts work. It returns an error once more than MaxSteps have been spent, and at every call from then on.
func (b *Budget) Spend(steps Steps) error {
	if b == nil {
		return nil
	}
	if b.Spent += steps; b.Spent > MaxSteps {
		return errTooManySteps
	}
	return nil
}

// LimitError says that a DAG has asked for more work or memory than a stated limit allows.
type LimitError struct{ message string }

// Limitf returns a LimitError. Its message names the limit, and what to do instead.
func Limitf(format string, args ...any) error { return LimitError{fmt.Sprintf(format, args...)} }

func (e LimitError) Error() string { return e.message }

func IsOverLimit(err error) bool { return errors.As(err, new(LimitError)) }
