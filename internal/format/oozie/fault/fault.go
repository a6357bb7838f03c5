// Package fault words what goes wrong in an Oozie application, with the code that Oozie has for it.
package fault

import (
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// Code is one of Oozie's, such as E0701 or JA018.
type Code string

// Error is a failure at run time that has a code.
type Error struct {
	Code Code
	Err  error
}

// New returns an Error.
func New(code Code, format string, args ...any) error {
	return &Error{Code: code, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return fmt.Sprintf("%v (%s)", e.Err, e.Code) }

func (e *Error) Unwrap() error { return e.Err }

// maxProblems bounds each list of a Report.
const maxProblems = 100

// Report collects the problems of definitions. A message gives the cause, and then the fix.
type Report struct{ Errors, Warnings []dag.Problem }

// Errorf adds an error. Its code is "" if Oozie has none for it.
func (r *Report) Errorf(at dag.Position, code Code, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if code != "" {
		message += " (" + string(code) + ")"
	}
	r.Errors = add(r.Errors, dag.Problem{Position: at, Message: message})
}

// Warnf adds a warning.
func (r *Report) Warnf(at dag.Position, format string, args ...any) {
	r.Warnings = add(r.Warnings, dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)})
}

// Add takes over the problems of another report.
func (r *Report) Add(other *Report) {
	r.Errors, r.Warnings = add(r.Errors, other.Errors...), add(r.Warnings, other.Warnings...)
}

// Failed reports whether there is an error.
func (r *Report) Failed() bool { return len(r.Errors) > 0 }

func add(list []dag.Problem, problems ...dag.Problem) []dag.Problem {
	for _, problem := range problems {
		if len(list) < maxProblems && !slices.Contains(list, problem) {
			list = append(list, problem)
		}
	}
	return list
}
