package api

import (
	"fmt"
	"net/http"

	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// Public returns the handler of what needs no sign-in: the callbacks of external jobs, and /healthz.
func Public(o *ops.Ops, log *zap.Logger) http.Handler {
	callback := func(w http.ResponseWriter, r *http.Request) {
		switch err := o.Callback(r.Context(), models.Token(r.PathValue("token"))); {
		case err == nil:
			fmt.Fprintln(w, "the job will be polled now")
		case statusOf(err) == http.StatusInternalServerError:
			log.Warn("cannot take a callback", zap.Error(err))
			http.Error(w, "the database is not available: try again", http.StatusServiceUnavailable)
		default:
			http.Error(w, err.Error(), statusOf(err))
		}
	}
	mux := http.NewServeMux()
	// Some systems can only notify by GET.
	mux.HandleFunc("GET "+CallbackPath+"{token}", callback)
	mux.HandleFunc("POST "+CallbackPath+"{token}", callback)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	return mux
}
