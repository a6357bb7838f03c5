package azkabanapi

import (
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

// shape is one of the ways in which Azkaban tells of an error.
type shape int

const (
	// underError is {"error": text}.
	underError shape = iota
	// underStatus is {"status": "error", "message": text}.
	underStatus
	// asPage is a page with the status 500, for a parameter that is missing or malformed.
	asPage
)

// wordedError is a refusal in Azkaban's words.
type wordedError struct {
	shape shape
	text  string
}

func (e *wordedError) Error() string { return e.text }

func failf(format string, args ...any) error {
	return &wordedError{underError, fmt.Sprintf(format, args...)}
}

func malformedf(format string, args ...any) error {
	return &wordedError{asPage, fmt.Sprintf(format, args...)}
}

func notANumber(name string) error { return malformedf("Parameter '%s' is not a valid number.", name) }

func statusf(format string, args ...any) error {
	return &wordedError{underStatus, fmt.Sprintf(format, args...)}
}

// reword replaces one kind of refusal, and leaves any other error alone.
func reword(err error, refusal ops.Refusal, worded error) error {
	if ops.RefusalOf(err) == refusal {
		return worded
	}
	return err
}

// refusedWith words every refusal of package ops by a format that takes its message.
func refusedWith(err error, word func(string, ...any) error, format string, args ...any) error {
	if ops.RefusalOf(err) != 0 {
		return word(format, append(args, err)...)
	}
	return err
}
