package ops

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Refusal is the reason that a request was declined, as opposed to a failure while carrying it out.
type Refusal int

const (
	NotFound Refusal = iota + 1
	Invalid
	// Conflict means that the request does not fit the present state.
	Conflict
	// Unauthenticated means that it is not known who asks.
	Unauthenticated
	Forbidden
	TooLarge
	// TooMany means that the same request may succeed later.
	TooMany
	// Unavailable means that another system has failed.
	Unavailable
)

// Error is a refusal. Its message is meant for whoever made the request.
type Error struct {
	Refusal Refusal
	Message string
	// Field names the part of the request that is at fault, if one is.
	Field string
	// Problems are the errors in the files of an upload.
	Problems []dag.Problem
	// RetryAfter may be set with TooMany.
	RetryAfter time.Duration
	// Lock is set if the error matches ErrLocked.
	Lock *models.Lock
	// kind is the sentinel error that errors.Is finds, if any.
	kind error
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.kind }

// RefusalOf returns 0 if err is not a refusal.
func RefusalOf(err error) Refusal {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused.Refusal
	}
	return 0
}

func refuse(refusal Refusal, format string, args ...any) error {
	return &Error{Refusal: refusal, Message: fmt.Sprintf(format, args...)}
}

// invalid turns err into a refusal of one field of the request. It returns nil if err is nil.
func invalid(field string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Refusal: Invalid, Field: field, Message: err.Error()}
}

func invalidf(field, format string, args ...any) error {
	return invalid(field, fmt.Errorf(format, args...))
}

// asRefusal turns the errors with which other packages decline a request into refusals, and leaves the rest alone.
func asRefusal(err error) error {
	if wrong, ok := errors.AsType[plan.StateError](err); ok {
		return refuse(Conflict, "%s", wrong)
	}
	if lacking, ok := errors.AsType[secret.KeyError](err); ok {
		return refuse(Conflict, "%s", lacking)
	}
	if denied, ok := errors.AsType[auth.DeniedError](err); ok {
		return refuse(Unauthenticated, "%s", denied)
	}
	if down, ok := errors.AsType[auth.ProviderError](err); ok {
		return refuse(Unavailable, "%s", down)
	}
	if throttled, ok := errors.AsType[auth.ThrottledError](err); ok {
		return &Error{Refusal: TooMany, Message: throttled.Error(), RetryAfter: throttled.Wait}
	}
	if bad, ok := errors.AsType[*archive.Error](err); ok && bad.TooLarge {
		return refuse(TooLarge, "%s", bad)
	} else if ok {
		return &Error{Refusal: Invalid, Message: bad.Message, Problems: bad.Problems}
	}
	return err
}

// refuseIf returns a refusal with the given message if errors.Is(err, is). Otherwise it returns err unchanged.
func refuseIf(err, is error, refusal Refusal, format string, args ...any) error {
	if errors.Is(err, is) {
		return refuse(refusal, format, args...)
	}
	return err
}

// refuseIfDeleted turns store.ErrNotFound into a refusal. Use it for a row that the request has already found once.
func refuseIfDeleted(err error) error {
	return refuseIf(err, store.ErrNotFound, NotFound, "it has been deleted meanwhile")
}

func refuseIfLocked(err error) error {
	if locked, ok := errors.AsType[plan.LockedError](err); ok {
		return &Error{Refusal: Conflict, Message: locked.Error(), Lock: &locked.Lock, kind: ErrLocked}
	}
	return err
}

// ErrLocked is wrapped by the *Error that refuses a new run, backfill or schedule because the DAG is locked.
var ErrLocked = errors.New("the DAG is locked")

// checkRemark bounds the length of a free text, such as a reason, that is repeated in lists and messages.
func checkRemark(field, text string) error {
	const longest = 2048
	if length := utf8.RuneCountInString(text); length > longest {
		return invalidf(field, "the %s has %d characters: use at most %d", field, length, longest)
	}
	return nil
}
