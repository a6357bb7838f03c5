package api

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

// operation describes a route to huma.
func (a *API) operation(id, method, path, summary string) huma.Operation {
	noun, _, _ := strings.Cut(strings.TrimPrefix(path, Prefix+"/"), "/")
	operation := huma.Operation{
		OperationID: id, Method: method, Path: path, Summary: summary, Tags: []string{noun},
		// Reject unknown parameters, since ignoring a misspelt filter or dry_run would do more than the caller meant.
		RejectUnknownQueryParameters: true,
		// huma's limits on the body are off, because readJSON and openArchive apply their own.
		MaxBodyBytes: -1, BodyReadTimeout: -1,
	}
	limit := int64(maxPublicBody)
	if !slices.Contains(publicRoutes, id) {
		limit, operation.Security = maxBody, []map[string][]string{{"token": {}}, {"session": {}}}
		operation.Middlewares = append(operation.Middlewares, a.requireSignIn)
	}
	if id == Deploy.ID || id == ForecastUpload.ID {
		operation.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{zipType: {}}}
	} else {
		operation.Middlewares = append(operation.Middlewares, readJSON(limit))
	}
	return operation
}

// requireSignIn refuses an anonymous request before its body is read. Package ops would refuse it too, but later.
func (a *API) requireSignIn(ctx huma.Context, next func(huma.Context)) {
	if err := ops.NeedSomeone(ctx.Context()); err != nil {
		_, w := humago.Unwrap(ctx)
		a.Problem(ctx.Context(), err).Write(w)
		return
	}
	next(ctx)
}

type response[Body any] struct {
	Body Body
}

// register adds a route whose handler builds the whole response, for instance to set a header. contentType is the media
// type of a streamed response, or "" for JSON.
func register[In, Out, Output any](a *API, route Route[In, Out], contentType string, handle handler[In, *Output]) {
	a.mount(route.ID, route.Method, route.Path, func(api huma.API) {
		operation := a.operation(route.ID, route.Method, route.Path, route.Summary)
		if contentType != "" {
			operation.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{contentType: {}}}}
		}
		huma.Register(api, operation, func(ctx context.Context, in *In) (*Output, error) {
			if field := unstorableField(reflect.ValueOf(in), ""); field != "" {
				return nil, fieldProblem(field, field+" holds a NUL byte, or is not UTF-8 text: encode binary values, as with base64")
			}
			output, err := handle(ctx, *in)
			if err != nil {
				return nil, a.Problem(ctx, err)
			}
			return output, nil
		})
	})
}

// serve serves a route that answers with JSON.
func serve[In, Out any](a *API, route Route[In, Out], handle handler[In, Out]) {
	register(a, route, "", func(ctx context.Context, in In) (*response[Out], error) {
		out, err := handle(ctx, in)
		return &response[Out]{Body: out}, err
	})
}

// serveStream serves a route whose response is whatever the handler writes, flushed after each write.
func serveStream[In any](a *API, route Route[In, Stream], contentType string, handle func(context.Context, In, io.Writer) error) {
	register(a, route, contentType, func(ctx context.Context, in In) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(exchange huma.Context) {
			_, w := humago.Unwrap(exchange)
			w.Header().Set("Content-Type", contentType)
			// Without this header nginx buffers the response.
			w.Header().Set("X-Accel-Buffering", "no")
			out := &flushWriter{to: w}
			if err := handle(ctx, in, out); err != nil && !out.started {
				a.Problem(ctx, err).Write(w)
			} else if err != nil {
				// The status is already sent, so only a broken connection tells the client that the body is cut off.
				panic(http.ErrAbortHandler)
			}
		}}, nil
	})
}

type flushWriter struct {
	to      http.ResponseWriter
	started bool
}

func (f *flushWriter) Write(p []byte) (int, error) {
	f.started = true
	n, err := f.to.Write(p)
	return n, cmp.Or(err, http.NewResponseController(f.to).Flush())
}
