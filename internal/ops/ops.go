// Package ops holds what people can ask of Tideway. The command line and the API both go through it, and its
// types are their JSON.
package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
)

// Ops carries out requests against one database. It is safe for concurrent use.
type Ops struct {
	store     *store.Store
	languages dag.Languages
}

// New returns the operations on a store.
func New(s *store.Store, languages dag.Languages) *Ops { return &Ops{store: s, languages: languages} }

// Refusal is why a request was not carried out, as opposed to a failure in doing so.
type Refusal int

// The kinds of refusal.
const (
	NotFound Refusal = iota + 1
	Invalid
	// Conflict means that the request does not fit the present state.
	Conflict
	Forbidden
)

// Error is a refusal, worded for whoever made the request.
type Error struct {
	Refusal Refusal
	Message string
}

func (e *Error) Error() string { return e.Message }

func refuse(refusal Refusal, format string, args ...any) error {
	return &Error{Refusal: refusal, Message: fmt.Sprintf(format, args...)}
}

// asConflict turns the planner's refusals into ours.
func asConflict(err error) error {
	if wrong, ok := errors.AsType[plan.StateError](err); ok {
		return refuse(Conflict, "%s", wrong)
	}
	return err
}

// Actor is who makes a request.
type Actor struct {
	Name string
	// Admin may do anything. Whoever has the database itself is one.
	Admin bool
}

type actorKey struct{}

// WithActor returns a context whose requests are made by actor.
func WithActor(ctx context.Context, actor Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

func actorOf(ctx context.Context) Actor {
	if actor, ok := ctx.Value(actorKey{}).(Actor); ok {
		return actor
	}
	return Actor{Name: "unknown"}
}

// views maps rows to their views. The result is never nil, so that it is a list in JSON.
func views[Row, View any](rows []Row, view func(*Row) View) []View {
	list := make([]View, len(rows))
	for i := range rows {
		list[i] = view(&rows[i])
	}
	return list
}
