package web

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// view is a page to render.
type view struct {
	// Template is the name of a file in templates, without .html.
	Template string
	Title    string
	// Live makes the page refresh itself; see static/live.js.
	Live bool
	Data any
	// RedirectTo, if set, is a URL to redirect to in place of rendering.
	RedirectTo string

	// render fills in the fields below.
	Actor auth.Actor
	Query url.Values
	// Path includes the base path.
	Path string
}

// May reports whether the viewer has a role on a project. Templates use it to hide buttons that would be refused.
func (v *view) May(role models.Role, project models.ProjectName) bool {
	return v.Actor.Can(role, project)
}

// MayAnywhere reports whether the viewer has a role on any project.
func (v *view) MayAnywhere(role models.Role) bool {
	projects := v.Actor.Projects(role)
	return projects == nil || len(projects) > 0
}

// For wraps data in a view with the same Actor, so that a shared template can check the viewer's roles.
func (v *view) For(data any) *view { return &view{Actor: v.Actor, Data: data} }

// With returns the page's URL with some query parameters changed, given as name, value, name, value. An empty value
// removes the parameter. The cursor is dropped, so the URL leads to a list's first page.
func (v *view) With(pairs ...any) string {
	query := maps.Clone(v.Query)
	query.Del("cursor")
	for pair := range slices.Chunk(pairs, 2) {
		if name, value := fmt.Sprint(pair[0]), fmt.Sprint(pair[1]); value == "" {
			query.Del(name)
		} else {
			query.Set(name, value)
		}
	}
	return withQuery(v.Path, query)
}

func withQuery(path string, query url.Values) string {
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// pager holds the URLs of a list's first and next page. Either may be "".
type pager struct{ First, Next string }

// Pager returns the links of a list, given the cursor of its next page.
func (v *view) Pager(next string) (p pager) {
	if v.Query.Has("cursor") {
		p.First = v.With()
	}
	if next != "" {
		p.Next = v.With("cursor", next)
	}
	return p
}

func (s *site) render(w http.ResponseWriter, r *http.Request, status int, v *view) {
	v.Actor, v.Query, v.Path = ops.ActorOf(r.Context()), r.URL.Query(), s.Site.BasePath+r.URL.EscapedPath()
	var page bytes.Buffer
	if err := s.templates[v.Template]().ExecuteTemplate(&page, "layout", v); err != nil {
		s.Problem(r.Context(), err).Write(w)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	// A live page polls with its ETag, and gets no body while nothing has changed.
	header.Set("ETag", fmt.Sprintf(`W/"%.20s"`, models.HashOf(page.Bytes())))
	if status == http.StatusOK && r.Header.Get("If-None-Match") == header.Get("ETag") {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	// The errors of the writes below are ignored: they occur only when the client has gone.
	const worthCompressing = 64 << 10
	if page.Len() < worthCompressing || !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.WriteHeader(status)
		_, _ = page.WriteTo(w)
		return
	}
	header.Set("Content-Encoding", "gzip")
	w.WriteHeader(status)
	compressor, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	_, _ = page.WriteTo(compressor)
	_ = compressor.Close()
}
