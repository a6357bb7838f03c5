package server

import (
	"fmt"
	"net/http"
	"path"
	"sync/atomic"

	"github.com/tideway-scheduler/tideway/internal/api"
)

// StartupHandler is the handler of a process that listens before it has started, as a migration may take long. Until Open it is
// alive, and answers all else with 503.
type StartupHandler struct{ handler atomic.Pointer[http.Handler] }

// Open hands all requests on from now.
func (f *StartupHandler) Open(handler http.Handler) { f.handler.Store(&handler) }

func (f *StartupHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch handler := f.handler.Load(); {
	case handler != nil:
		(*handler).ServeHTTP(w, r)
	case path.Base(r.URL.Path) == "healthz":
		fmt.Fprintln(w, "ok")
	default:
		api.NewProblem(http.StatusServiceUnavailable, "not ready: waiting for the database").Write(w)
	}
}
