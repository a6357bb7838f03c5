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
	// Template names a file of the templates folder.
	Template string
	Title    string
	// Live has the page keep itself up to date.
	Live bool
	Data any
	// RedirectTo is where to send the viewer instead.
	RedirectTo string

	// render fills in the rest.
	Actor auth.Actor
	Query url.Values
	// Path has the base path before it.
	Path string
}

// May reports whether the viewer has a role on a project, so that they are offered only what would work.
func (v *view) May(role models.Role, project models.ProjectName) bool {
	return v.Actor.Can(role, project)
}

// MayAnywhere reports whether the viewer has a role on any project.
func (v *view) MayAnywhere(role models.Role) bool {
	projects := v.Actor.Projects(role)
	return projects == nil || len(projects) > 0
}

// For returns the view with other data, for a part that needs to know the viewer too.
func (v *view) For(data any) *view { return &view{Actor: v.Actor, Data: data} }

// With returns the page's address with names and values in turn set, or removed if empty. It leads to the first page.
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

// pager leads to the other pages of a list.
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
	// A page that polls is spared the answer while nothing changes.
	header.Set("ETag", fmt.Sprintf(`W/"%.20s"`, models.HashOf(page.Bytes())))
	if status == http.StatusOK && r.Header.Get("If-None-Match") == header.Get("ETag") {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	// A write fails only when the client has gone.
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
