package api

import (
	"context"

	"github.com/tideway-scheduler/tideway/models"
)

// Route declares one operation of the API, for both the server and the client. In is the request and Out the response.
// The fields of In are tagged path, query or header, and a field named Body is sent as JSON.
//
// By convention an input type named OfX only identifies an X, and a type named ForX also has a body.
type Route[In, Out any] struct {
	ID, Method, Path, Summary string
}

// Stream is the response type of a route that sends raw bytes, such as a log or a zip file, and not JSON.
type Stream struct{}

const Prefix = "/api/v1"

const openAPIPath = Prefix + "/openapi"

// publicRoutes lists the IDs of the routes that need no sign-in.
var publicRoutes = []string{SignIn.ID, SignOut.ID, Callback.ID, CallbackByGet.ID}

// These inputs are shared by the routes of several nouns.
type (
	// None is the input of a route without parameters.
	None struct{}
	// With is a request that has only a body.
	With[Body any] struct {
		Body Body
	}
	// Named identifies a pool, a variable, a worker or a user.
	Named struct {
		Name string `path:"name"`
	}
	// ForNamed is a request that has a name in its path, and a body.
	ForNamed[Body any] struct {
		Name string `path:"name"`
		Body Body
	}
)

// handler does the work of a route. The with* functions below adapt an ops method to a handler, by unpacking the
// route's input into the method's arguments.
type handler[In, Out any] = func(context.Context, In) (Out, error)

func withBody[Body, Out any](operation handler[Body, Out]) handler[With[Body], Out] {
	return func(ctx context.Context, in With[Body]) (Out, error) { return operation(ctx, in.Body) }
}

func withName[Name ~string, Out any](operation handler[Name, Out]) handler[Named, Out] {
	return func(ctx context.Context, in Named) (Out, error) { return operation(ctx, Name(in.Name)) }
}

func withNameAndBody[Name ~string, Body, Out any](operation func(context.Context, Name, Body) (Out, error)) handler[ForNamed[Body], Out] {
	return func(ctx context.Context, in ForNamed[Body]) (Out, error) {
		return operation(ctx, Name(in.Name), in.Body)
	}
}

func withDag[Out any](operation handler[models.DagID, Out]) handler[OfDag, Out] {
	return func(ctx context.Context, in OfDag) (Out, error) { return operation(ctx, in.DagID) }
}

func withDagAndBody[Body, Out any](operation func(context.Context, models.DagID, Body) (Out, error)) handler[ForDag[Body], Out] {
	return func(ctx context.Context, in ForDag[Body]) (Out, error) { return operation(ctx, in.DagID, in.Body) }
}
