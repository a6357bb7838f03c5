package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/outage"
)

// Problem is the body of every error response, in the form of RFC 9457.
type Problem struct { //nolint:errname // The RFC's name.
	Status int     `json:"status"`
	Title  string  `json:"title"`
	Detail string  `json:"detail" doc:"The cause, and the fix"`
	Errors []Fault `json:"errors,omitempty"`

	retryAfter time.Duration
}

// Fault is one error within a Problem. It points to a field of the request or to a position in an uploaded file.
type Fault struct {
	Message string `json:"message"`
	Field   string `json:"field,omitempty"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
}

const problemType = "application/problem+json"

func NewProblem(status int, format string, args ...any) *Problem {
	return &Problem{Status: status, Title: http.StatusText(status), Detail: fmt.Sprintf(format, args...)}
}

func fieldProblem(field, message string) *Problem {
	problem := NewProblem(http.StatusUnprocessableEntity, "%s", message)
	problem.Errors = []Fault{{Field: field, Message: message}}
	return problem
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter.
func (*Problem) ContentType(string) string { return problemType }

// GetHeaders implements huma.HeadersError.
func (p *Problem) GetHeaders() http.Header {
	switch {
	case p.Status == http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case p.retryAfter > 0:
		return http.Header{"Retry-After": {strconv.Itoa(int(p.retryAfter.Seconds()) + 1)}}
	default:
		return nil
	}
}

func (p *Problem) Write(w http.ResponseWriter) {
	maps.Copy(w.Header(), p.GetHeaders())
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // This fails only if the client has gone.
}

// init replaces huma's error type, which can only be done through this global. The default type echoes invalid values
// back to the client, and an invalid value may be a password.
func init() { huma.NewError = validationProblem }

func validationProblem(status int, message string, errs ...error) huma.StatusError {
	const maxFaults = 20
	problem := NewProblem(status, "%s", message)
	var parts []string
	for _, err := range errs[:min(len(errs), maxFaults)] {
		if own, ok := errors.AsType[*Problem](err); ok {
			return own
		}
		if err == nil {
			continue
		}
		fault := Fault{Field: "body", Message: err.Error()}
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			fault.Field, fault.Message = fmt.Sprintf("%.100s", detail.Location[strings.IndexByte(detail.Location, '.')+1:]), detail.Message
		}
		problem.Errors, parts = append(problem.Errors, fault), append(parts, fault.Field+": "+fault.Message)
	}
	if len(parts) > 0 {
		problem.Detail = strings.Join(parts, "; ")
	}
	return problem
}

var statuses = map[ops.Refusal]int{
	ops.NotFound: http.StatusNotFound, ops.Invalid: http.StatusUnprocessableEntity, ops.Conflict: http.StatusConflict,
	ops.Unauthenticated: http.StatusUnauthorized, ops.Forbidden: http.StatusForbidden,
	ops.TooLarge: http.StatusRequestEntityTooLarge, ops.TooMany: http.StatusTooManyRequests, ops.Unavailable: http.StatusBadGateway,
}

// Problem turns an error of package ops into a response. An internal error is logged and hidden from the client.
func (a *API) Problem(ctx context.Context, err error) *Problem {
	refused, ok := errors.AsType[*ops.Error](err)
	switch {
	case !ok && a.Log == nil:
		return NewProblem(http.StatusInternalServerError, "%v", err)
	case !ok && ctx.Err() != nil:
		return NewProblem(http.StatusRequestTimeout, "the request was cut off")
	case !ok:
		a.Log.Error("cannot answer a request", zap.Error(err))
		if errors.Is(err, ops.ErrOutcomeUnknown) {
			return NewProblem(http.StatusInternalServerError, "%s", ops.ErrOutcomeUnknown)
		}
		if down, is := errors.AsType[*outage.Error](a.Ops.Cluster.Ready(ctx)); is {
			return NewProblem(http.StatusServiceUnavailable, "the server cannot use its database: try again; %s", down.Cause)
		}
		return NewProblem(http.StatusInternalServerError, "the server has failed: its log says why")
	case refused.Refusal == ops.Unavailable && a.Log != nil:
		a.Log.Warn("cannot answer a request", zap.Error(err))
	case refused.Field != "":
		return fieldProblem(refused.Field, refused.Message)
	}
	problem := NewProblem(statuses[refused.Refusal], "%s", refused.Message)
	problem.retryAfter = refused.RetryAfter
	for _, p := range refused.Problems {
		problem.Errors = append(problem.Errors, Fault{Message: p.Message, File: p.File, Line: p.Line, Column: p.Column})
	}
	return problem
}
