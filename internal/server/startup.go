package server

import (
	"fmt"
	"net/http"
	"path"
	"sync/atomic"

	"github.com/tideway-scheduler/tideway/internal/api"
)

// StartupHandler lets a process listen before it is ready, since a migration may take long. Until Open is called,
// /healthz succeeds and every other request gets 503.
type StartupHandler struct{ handler atomic.Pointer[http.Handler] }

// Open passes all further requests to handler.
func (s *StartupHandler) Open(handler http.Handler) { s.handler.Store(&handler) }

func (s *StartupHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch handler := s.handler.Load(); {
	case handler != nil:
		(*handler).ServeHTTP(w, r)
	case path.Base(r.URL.Path) == "healthz":
		fmt.Fprintln(w, "ok")
	default:
		api.NewProblem(http.StatusServiceUnavailable, "not ready: waiting for the database").Write(w)
	}
}
