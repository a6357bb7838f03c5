// Package api offers the operations of package ops over HTTP. It has no rules of its own.
package api

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

// Config holds what the API works with.
type Config struct {
	Ops     *ops.Ops
	Version string
	Site    Site
	// DagSchema returns the JSON Schema of DAG files.
	DagSchema func() any
	// Log is told of failures, whose cause is then kept from the client. Without it the client is told.
	Log *zap.Logger
}

// API answers every request below Prefix. It signs nobody in: the actor comes with the request's context.
type API struct {
	Config
	mux           *http.ServeMux
	registrations []func(huma.API)
	// patterns holds the method and the path of each route, by its id.
	patterns map[string]string
}

// New returns the API.
func New(config Config) *API {
	a := &API{Config: config, mux: http.NewServeMux(), patterns: map[string]string{}}
	for _, serveSome := range []func(*API, *ops.Ops){
		serveDags, serveSchedules, serveRuns, serveTasks, serveBackfills, serveCluster, serveProjects, serveSecrets, serveSessions, serveUsers, serveExplanations,
	} {
		serveSome(a, config.Ops)
	}
	document := sync.OnceValue(func() http.Handler { return a.build(a.registrations...) })
	for _, extension := range []string{".json", ".yaml", "-3.0.json", "-3.0.yaml"} {
		a.mux.HandleFunc("GET "+openAPIPath+extension, func(w http.ResponseWriter, r *http.Request) { document().ServeHTTP(w, r) })
	}
	return a
}

// mount puts off describing a route to huma until it is used, which spares a command the cost of all the others.
func (a *API) mount(id, method, path string, register func(huma.API)) {
	a.registrations, a.patterns[id] = append(a.registrations, register), method+" "+path
	handler := sync.OnceValue(func() http.Handler { return a.build(register) })
	a.mux.HandleFunc(a.patterns[id], func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}

// Pattern returns the method and the path of the route with an id, or "".
func (a *API) Pattern(id string) string { return a.patterns[id] }

func (a *API) build(registers ...func(huma.API)) http.Handler {
	config := huma.DefaultConfig("Tideway", a.Version)
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = openAPIPath, "", "", nil
	config.Servers = []*huma.Server{{URL: cmp.Or(a.Site.BasePath, "/")}}
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", func(t reflect.Type, hint string) string {
		// The problems of files have its name.
		if t == reflect.TypeFor[Problem]() || t == reflect.TypeFor[*Problem]() {
			return "Error"
		}
		return huma.DefaultSchemaNamer(t, hint)
	})
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"token":   {Type: "http", Scheme: "bearer"},
		"session": {Type: "apiKey", In: "cookie", Name: SessionCookie},
	}
	mux := http.NewServeMux()
	api := humago.New(mux, config)
	for _, register := range registers {
		register(api)
	}
	return mux
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	fallback, pattern := a.mux.Handler(r)
	if pattern != "" {
		a.mux.ServeHTTP(w, r)
		return
	}
	// Only the mux knows whether another method would do.
	refusal := httptest.NewRecorder()
	fallback.ServeHTTP(refusal, r)
	if allowed := refusal.Header().Get("Allow"); allowed != "" {
		w.Header().Set("Allow", allowed)
		NewProblem(http.StatusMethodNotAllowed, "this route takes only %s", allowed).Write(w)
		return
	}
	NewProblem(http.StatusNotFound, "there is no such route: see %s%s.json", a.Site.BasePath, openAPIPath).Write(w)
}
