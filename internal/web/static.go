package web

import (
	"io/fs"
	"net/http"
	"sync"

	"github.com/tideway-scheduler/tideway/models"
)

// staticVersion is a hash of the static files. It is part of their URLs, so that browsers can cache them for ever.
var staticVersion = sync.OnceValue(func() string {
	var all []byte
	names, _ := fs.Glob(files, "static/*") // The pattern is valid, and the files are in the binary.
	for _, name := range names {
		content, _ := files.ReadFile(name)
		all = append(all, content...)
	}
	return string(models.HashOf(all)[:12])
})

func (s *site) staticURL(name string) string {
	return s.Site.BasePath + "/static/" + staticVersion() + "/" + name
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	// During an upgrade the URL may name another server's version. Serve this server's file then, but uncached.
	if r.PathValue("version") == staticVersion() {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "static/"+r.PathValue("name"))
}
