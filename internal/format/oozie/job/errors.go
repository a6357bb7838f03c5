package job

import (
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// ErrorCode is one of Oozie's error codes, such as E0701 or JA018.
type ErrorCode string

// Error is a run-time failure with its Oozie error code.
type Error struct {
	Code ErrorCode
	Err  error
}

func Errorf(code ErrorCode, format string, args ...any) error {
	return &Error{Code: code, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return fmt.Sprintf("%v (%s)", e.Err, e.Code) }

func (e *Error) Unwrap() error { return e.Err }

// maxProblems bounds each list of a Report.
const maxProblems = 100

// Report collects the problems found in definitions. Each message gives the cause and then the fix.
type Report struct{ Errors, Warnings []dag.Problem }

// Errorf adds an error. code is "" if Oozie has no code for it.
func (r *Report) Errorf(at dag.Position, code ErrorCode, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if code != "" {
		message += " (" + string(code) + ")"
	}
	r.Errors = addProblems(r.Errors, dag.Problem{Position: at, Message: message})
}

func (r *Report) Warnf(at dag.Position, format string, args ...any) {
	r.Warnings = addProblems(r.Warnings, dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)})
}

func (r *Report) Add(other *Report) {
	r.Errors, r.Warnings = addProblems(r.Errors, other.Errors...), addProblems(r.Warnings, other.Warnings...)
}

func (r *Report) Failed() bool { return len(r.Errors) > 0 }

func addProblems(list []dag.Problem, problems ...dag.Problem) []dag.Problem {
	for _, problem := range problems {
		if len(list) < maxProblems && !slices.Contains(list, problem) {
			list = append(list, problem)
		}
	}
	return list
}
