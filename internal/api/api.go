// Package api serves the operations of package ops as a REST API. Permissions and all other rules live in ops.
//
// Each routes_*.go file declares the Routes of one noun and binds them to operations. The OpenAPI document and package
// client are derived from those declarations. The other files hold shared code: registering with the huma framework
// (serve.go), reading bodies (input.go), errors (problem.go), and the base URL and cookies (site.go).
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

type Config struct {
	Ops     *ops.Ops
	Version string
	Site    Site
	// DagSchema returns the JSON Schema of DAG files.
	DagSchema func() any
	// Log receives internal errors, which are then hidden from the client. If Log is nil, as in the command line's
	// in-process API, the client gets the error itself.
	Log *zap.Logger
}

// API handles every request below Prefix. It does not authenticate: the caller puts the actor in the request's context.
type API struct {
	Config
	mux           *http.ServeMux
	registrations []func(huma.API)
	// patterns maps each route's ID to "METHOD /path".
	patterns map[string]string
}

func New(config Config) *API {
	a := &API{Config: config, mux: http.NewServeMux(), patterns: map[string]string{}}
	o := config.Ops
	serveDags(a, o.Dags)
	serveSchedules(a, o.Schedules)
	serveRuns(a, o.Runs, o.Forecasts)
	serveTasks(a, o.Tasks, o.Logs)
	serveBackfills(a, o.Backfills)
	serveCluster(a, o)
	serveProjects(a, o.Projects)
	serveSecrets(a, o.Secrets)
	serveSessions(a, o.Sessions, o.Tokens)
	serveUsers(a, o.Users, o.Groups, o.Grants)
	serveExplanations(a, o.Explanations, o.Forecasts)

	document := sync.OnceValue(func() http.Handler { return a.build(a.registrations...) })
	for _, extension := range []string{".json", ".yaml", "-3.0.json", "-3.0.yaml"} {
		a.mux.HandleFunc("GET "+openAPIPath+extension, func(w http.ResponseWriter, r *http.Request) { document().ServeHTTP(w, r) })
	}
	return a
}

// mount adds a route, but registers it with huma only on its first request. Registering is slow, and a command that
// calls one route in-process should not pay for all the others.
func (a *API) mount(id, method, path string, register func(huma.API)) {
	a.registrations, a.patterns[id] = append(a.registrations, register), method+" "+path
	handler := sync.OnceValue(func() http.Handler { return a.build(register) })
	a.mux.HandleFunc(a.patterns[id], func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}

// Pattern returns "METHOD /path" for a route's ID, or "" if there is no such route.
func (a *API) Pattern(id string) string { return a.patterns[id] }

func (a *API) build(registers ...func(huma.API)) http.Handler {
	config := huma.DefaultConfig("Tideway", a.Version)
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = openAPIPath, "", "", nil
	config.Servers = []*huma.Server{{URL: cmp.Or(a.Site.BasePath, "/")}}
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", func(t reflect.Type, hint string) string {
		// dag.Problem already takes the schema name "Problem".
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
	// Only the mux can tell a wrong method from an unknown path, so record its response and turn it into a Problem.
	refusal := httptest.NewRecorder()
	fallback.ServeHTTP(refusal, r)
	if allowed := refusal.Header().Get("Allow"); allowed != "" {
		w.Header().Set("Allow", allowed)
		NewProblem(http.StatusMethodNotAllowed, "this route takes only %s", allowed).Write(w)
		return
	}
	NewProblem(http.StatusNotFound, "there is no such route: see %s%s.json", a.Site.BasePath, openAPIPath).Write(w)
}
