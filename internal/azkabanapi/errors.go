package azkabanapi

import (
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

// errorFormat is one of the ways in which Azkaban tells of an error.
type errorFormat int

const (
	// errorKey is {"error": text}.
	errorKey errorFormat = iota
	// statusKey is {"status": "error", "message": text}.
	statusKey
	// errorPage is a page with the status 500, for a parameter that is missing or malformed.
	errorPage
)

// ajaxError is a refusal in Azkaban's words.
type ajaxError struct {
	format errorFormat
	text   string
}

func (e *ajaxError) Error() string { return e.text }

func failf(format string, args ...any) error {
	return &ajaxError{errorKey, fmt.Sprintf(format, args...)}
}

func malformedf(format string, args ...any) error {
	return &ajaxError{errorPage, fmt.Sprintf(format, args...)}
}

func notANumber(name string) error { return malformedf("Parameter '%s' is not a valid number.", name) }

func statusf(format string, args ...any) error {
	return &ajaxError{statusKey, fmt.Sprintf(format, args...)}
}

// replaceRefusal replaces one kind of refusal, and leaves any other error alone.
func replaceRefusal(err error, refusal ops.Refusal, worded error) error {
	if ops.RefusalOf(err) == refusal {
		return worded
	}
	return err
}

// wrapRefusal words every refusal of package ops by a format that takes its message.
func wrapRefusal(err error, word func(string, ...any) error, format string, args ...any) error {
	if ops.RefusalOf(err) != 0 {
		return word(format, append(args, err)...)
	}
	return err
}
