// Package web renders the pages. They read through package ops, and change things by calling the API from a script,
// so they have no rules of their own.
package web

import (
	"embed"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

//go:embed templates static
var files embed.FS

// site serves the pages.
type site struct {
	*api.API
	// oidc is nil unless users can sign in that way.
	oidc      *auth.OIDC
	templates map[string]func() *template.Template
}

// New returns the handler of all pages. The actor comes with the request's context.
func New(a *api.API, oidc *auth.OIDC) http.Handler {
	s := &site{API: a, oidc: oidc}
	s.templates = s.parseTemplates()
	mux := http.NewServeMux()
	for pattern, handler := range s.routes() {
		mux.Handle(pattern, handler)
	}
	return mux
}

// Routes returns the sorted patterns of all that New may serve.
func Routes() []string {
	return slices.Sorted(maps.Keys((&site{oidc: &auth.OIDC{}}).routes()))
}

// routes are the handlers by their patterns.
type routes map[string]http.HandlerFunc

func (s *site) routes() routes {
	const dag, run, task = "/dags/{dag}", "/dags/{dag}/runs/{run}", "/dags/{dag}/runs/{run}/tasks/{task}"
	all := s.signInRoutes()
	all["GET /static/{version}/{name}"] = serveStatic
	all["POST /forecast"] = s.page(s.forecastUpload)
	for pattern, load := range map[string]loader{
		"/{$}": s.home, "/runs": s.runs, "/runs/{key}": s.runByKey, "/forecast": s.forecast, "/assets": s.assets,
		"/workers": s.workers, "/pools": s.pools, "/vars": s.variables, "/secrets": s.secrets, "/notifications": s.notifications,
		"/projects": s.projects, "/projects/{project}": s.project, "/users": s.users, "/audit": s.audit, "/account": s.account,

		dag: s.grid, dag + "/graph": s.dagGraph, dag + "/durations": s.durations, dag + "/source": s.source,
		dag + "/trigger": s.trigger, dag + "/backfill": s.backfill, dag + "/unpause": s.unpause,
		run: s.run, run + "/cancel": s.cancel, run + "/retry": s.retry,
		task: s.task, task + "/clear": s.clear, task + "/mark": s.mark, task + "/decide": s.decide,
		"/": func(*http.Request) (*view, error) { return nil, errNoPage },
	} {
		all["GET "+pattern] = s.page(load)
	}
	return all
}

var errNoPage = &ops.Error{Refusal: ops.NotFound, Message: "there is no such page"}

// loader reads what a page shows.
type loader func(*http.Request) (*view, error)

// page serves a page to those who have signed in, and sends others to do so.
func (s *site) page(load loader) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if ops.NeedSomeone(r.Context()) != nil {
			s.redirect(w, r, signInPath+"?"+url.Values{"next": {r.URL.RequestURI()}}.Encode())
			return
		}
		var v *view
		err := checkURL(r.URL)
		if err == nil {
			v, err = load(r)
		}
		if err != nil {
			problem := s.Problem(r.Context(), err)
			s.render(w, r, problem.Status, &view{Template: "problem", Title: problem.Title, Data: problem})
			return
		}
		if v.RedirectTo != "" {
			http.Redirect(w, r, v.RedirectTo, http.StatusSeeOther)
			return
		}
		s.render(w, r, http.StatusOK, v)
	}
}

func (s *site) redirect(w http.ResponseWriter, r *http.Request, path string) {
	http.Redirect(w, r, s.Site.BasePath+path, http.StatusSeeOther)
}
