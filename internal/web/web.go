// Package web renders the pages. They read through package ops, and change things by calling the API from a script,
// so they have no rules of their own.
package web

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"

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
	mux       *http.ServeMux
	templates func() map[string]*template.Template
}

// New returns the handler of all pages. The actor comes with the request's context.
func New(a *api.API, oidc *auth.OIDC) http.Handler {
	s := &site{API: a, oidc: oidc, mux: http.NewServeMux()}
	s.templates = sync.OnceValue(s.parseTemplates)
	s.serveStatic()
	s.serveSignIn()
	s.page("/{$}", s.account)
	s.page("/account", s.account)
	s.page("/", func(*http.Request) (*view, error) {
		return nil, &ops.Error{Refusal: ops.NotFound, Message: "there is no such page"}
	})
	return s.mux
}

// view is a page to render.
type view struct {
	// Template names a file of the templates folder.
	Template string
	Title    string
	Data     any
	// Actor is filled in.
	Actor auth.Actor
}

// page serves a page to those who have signed in, and sends others to do so.
func (s *site) page(pattern string, load func(*http.Request) (*view, error)) {
	s.mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
		if ops.NeedSomeone(r.Context()) != nil {
			s.redirect(w, r, signInPath+"?"+url.Values{"next": {r.URL.RequestURI()}}.Encode())
			return
		}
		v, err := load(r)
		if err != nil {
			s.fail(w, r, err)
			return
		}
		s.render(w, r, http.StatusOK, v)
	})
}

func (s *site) redirect(w http.ResponseWriter, r *http.Request, path string) {
	http.Redirect(w, r, s.Site.BasePath+path, http.StatusSeeOther)
}

func (s *site) fail(w http.ResponseWriter, r *http.Request, err error) {
	problem := s.Problem(r.Context(), err)
	s.render(w, r, problem.Status, &view{Template: "problem", Title: problem.Title, Data: problem})
}

func (s *site) render(w http.ResponseWriter, r *http.Request, status int, v *view) {
	v.Actor = ops.ActorOf(r.Context())
	var page bytes.Buffer
	if err := s.templates()[v.Template].ExecuteTemplate(&page, "layout", v); err != nil {
		s.Problem(r.Context(), err).Write(w)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // The client has gone.
}

// parseTemplates gives each page a set of its own, with the layout and the parts that pages share.
func (s *site) parseTemplates() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(s.functions()).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // The pattern is valid.
	pages := make(map[string]*template.Template, len(names))
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
}

func (s *site) functions() template.FuncMap {
	return template.FuncMap{
		"base":   func() string { return s.Site.BasePath },
		"static": s.staticURL,
	}
}
