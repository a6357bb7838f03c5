// Package web renders the web pages. A page reads through package ops, and changes things by calling the REST API from
// a script, so it has no rules of its own.
//
// Each page_*.go file loads the data of a page into a view, which names a file in templates. site.routes lists the
// pages. The part_*.go files build what several pages show, such as graphs and charts. The scripts in static are plain
// ES modules, with no build step.
package web

import (
	"embed"
	"errors"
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

type site struct {
	*api.API
	// oidc is nil unless users can sign in through OpenID Connect.
	oidc      *auth.OIDC
	templates map[string]func() *template.Template
}

// New returns the handler of all pages. The caller puts the actor in the request's context.
func New(a *api.API, oidc *auth.OIDC) http.Handler {
	s := &site{API: a, oidc: oidc}
	s.templates = s.parseTemplates()
	mux := http.NewServeMux()
	for pattern, handler := range s.routes() {
		mux.Handle(pattern, handler)
	}
	return mux
}

// Routes returns the sorted patterns of all pages, including those for OpenID Connect.
func Routes() []string {
	return slices.Sorted(maps.Keys((&site{API: &api.API{Config: api.Config{Ops: &ops.Ops{}}}, oidc: &auth.OIDC{}}).routes()))
}

// routes maps http.ServeMux patterns to their handlers.
type routes map[string]http.HandlerFunc

func (s *site) routes() routes {
	const dag, run, task = "/dags/{dag}", "/dags/{dag}/runs/{run}", "/dags/{dag}/runs/{run}/tasks/{task}"
	all, o := s.signInRoutes(), s.Ops
	all["GET /static/{version}/{name}"] = serveStatic
	all["POST /forecast"] = s.page(s.forecastUpload)
	for pattern, load := range map[string]loader{
		"/{$}": s.home, "/runs": s.runs, "/runs/{key}": s.runByKey, "/forecast": s.forecast, "/assets": s.assets,
		"/workers": listPage("workers", "Workers", o.Workers.List), "/pools": listPage("pools", "Pools", o.Pools.List),
		"/vars": listPage("variables", "Variables", o.Variables.List), "/projects": listPage("projects", "Projects", o.Projects.List),
		"/secrets": s.secrets, "/notifications": s.notifications,
		"/projects/{project}": s.project, "/users": s.users, "/audit": s.audit, "/account": s.account,

		dag: s.grid, dag + "/graph": s.dagGraph, dag + "/durations": s.durations, dag + "/source": s.source,
		dag + "/trigger": s.trigger, dag + "/backfill": s.backfill, dag + "/unpause": s.unpause,
		run: s.run, run + "/cancel": s.confirm("cancel", s.cancel), run + "/retry": s.confirm("retry", s.retry),
		task: s.task, task + "/clear": s.confirm("clear", s.clear), task + "/mark": s.confirm("mark", s.mark),
		task + "/decide": s.confirm("decide", s.decide),
		"/":              func(*http.Request) (*view, error) { return nil, errNoPage },
	} {
		all["GET "+pattern] = s.page(load)
	}
	return all
}

var errNoPage = &ops.Error{Refusal: ops.NotFound, Message: "there is no such page"}

type loader func(*http.Request) (*view, error)

// page turns a loader into a handler. It sends an anonymous user to sign in, and shows an error as a page.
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

// refusalMessage separates a refusal, which a page shows in place of one of its parts, from any other error.
func refusalMessage(err error) (string, error) {
	if refusal, ok := errors.AsType[*ops.Error](err); ok {
		return refusal.Message, nil
	}
	return "", err
}

func unlessNotFound(err error) error {
	if ops.RefusalOf(err) == ops.NotFound {
		return nil
	}
	return err
}
