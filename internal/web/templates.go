package web

import (
	"html/template"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// parseTemplates returns a template set for each page, since every page defines "main". A set includes the shared
// templates, and is parsed on first use.
func (s *site) parseTemplates() map[string]func() *template.Template {
	names, _ := fs.Glob(files, "templates/*.html") // The pattern is valid.
	pages := make(map[string]func() *template.Template, len(names))
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = sync.OnceValue(func() *template.Template {
			return template.Must(template.New("").Funcs(s.functions()).ParseFS(files, "templates/shared/*.html", name))
		})
	}
	return pages
}

func (s *site) functions() template.FuncMap {
	return template.FuncMap{
		"base": func() string { return s.Site.BasePath }, "static": s.staticURL, "route": s.route,
		"dagURL": s.dagURL, "runURL": s.runURL, "taskURL": s.taskURL, "projectURL": s.projectURL,
		"glyph": glyph, "when": when, "day": day, "displayState": displayState, "until": until, "took": took, "duration": duration, "prose": prose, "plural": plural,
		"size": func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }, "pretty": pretty,
		"roles": models.Roles, "runStates": models.RunStates, "taskStates": models.TaskStates, "list": func(texts ...string) []string { return texts },
		"last": func(runs []ops.Run) ops.Run { return runs[len(runs)-1] },
	}
}
