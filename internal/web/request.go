package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func dagOf(r *http.Request) models.DagID { return models.DagID(r.PathValue("dag")) }

func runOf(r *http.Request) ops.RunRef {
	return ops.RunRef{DagID: dagOf(r), RunID: models.RunID(r.PathValue("run"))}
}

// queryNumber returns a query parameter if it is a number from least to most, and otherwise fallback.
func queryNumber(r *http.Request, name string, fallback, least, most int) int {
	if number, err := strconv.Atoi(r.URL.Query().Get(name)); err == nil && least <= number && number <= most {
		return number
	}
	return fallback
}

// pinnedRef returns the run that the request names, with "latest" or a date resolved to the run's id, and the task if
// the path has one.
func (s *site) pinnedRef(r *http.Request) (ref ops.TaskRef, err error) {
	ref.TaskID = models.TaskID(r.PathValue("task"))
	if index := r.URL.Query().Get("index"); index != "" && ref.TaskID != "" {
		if err := ref.Index.UnmarshalText([]byte(index)); err != nil {
			return ref, &ops.Error{Refusal: ops.Invalid, Message: err.Error()}
		}
	}
	ref.RunRef, err = s.Ops.Runs.Pin(r.Context(), runOf(r))
	return ref, err
}

func pagingOf(r *http.Request, size int) ops.Paging {
	return ops.Paging{Limit: size, Cursor: r.URL.Query().Get("cursor")}
}

// checkURL refuses a path or a query that holds text which the database cannot store.
func checkURL(address *url.URL) error {
	texts := slices.Concat(slices.Collect(maps.Values(address.Query()))...)
	if !api.Storable(strings.Join(append(texts, address.Path), " ")) {
		return &ops.Error{Refusal: ops.Invalid, Message: "the address holds a NUL byte, or is not UTF-8 text"}
	}
	return nil
}
