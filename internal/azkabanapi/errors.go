package azkabanapi

import (
	"fmt"
	"net/http"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

// errorFormat is one of the three ways in which Azkaban reports an error.
type errorFormat int

const (
	// errorKey is {"error": text}.
	errorKey errorFormat = iota
	// statusKey is {"status": "error", "message": text}.
	statusKey
	// errorPage is an HTML page with status 500, which Azkaban sends for a missing or malformed parameter.
	errorPage
)

// ajaxError is an error with Azkaban's text and format.
type ajaxError struct {
	format errorFormat
	// status is the HTTP status, which Azkaban leaves at 200 for most errors.
	status int
	text   string
}

func (e *ajaxError) Error() string { return e.text }

func failf(format string, args ...any) error {
	return failWith(http.StatusOK, format, args...)
}

func failWith(status int, format string, args ...any) error {
	return &ajaxError{errorKey, status, fmt.Sprintf(format, args...)}
}

func malformedf(format string, args ...any) error {
	return &ajaxError{errorPage, http.StatusInternalServerError, fmt.Sprintf(format, args...)}
}

func notANumber(name string) error { return malformedf("Parameter '%s' is not a valid number.", name) }

func statusf(format string, args ...any) error {
	return &ajaxError{statusKey, http.StatusOK, fmt.Sprintf(format, args...)}
}

// replaceRefusal returns replacement if package ops refused with the given kind of refusal. Otherwise it returns err.
func replaceRefusal(err error, refusal ops.Refusal, replacement error) error {
	if ops.RefusalOf(err) == refusal {
		return replacement
	}
	return err
}

// wrapRefusal turns any refusal of package ops into an ajaxError made by errorf. The format's last verb gets err.
func wrapRefusal(err error, errorf func(string, ...any) error, format string, args ...any) error {
	if ops.RefusalOf(err) != 0 {
		return errorf(format, append(args, err)...)
	}
	return err
}
