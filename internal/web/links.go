package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func (s *site) dagURL(id models.DagID) string {
	return s.Site.BasePath + "/dags/" + url.PathEscape(string(id))
}

func (s *site) runURL(id models.DagID, run models.RunID) string {
	return s.dagURL(id) + "/runs/" + url.PathEscape(string(run))
}

// taskURL returns that of a task's page, or of the page of an action on it.
func (s *site) taskURL(ref ops.TaskRef, action ...string) string {
	return s.runURL(ref.DagID, ref.RunID) + path.Join("/tasks", url.PathEscape(string(ref.TaskID)), path.Join(action...)) + indexQuery(ref)
}

func indexQuery(ref ops.TaskRef) string {
	if !ref.Index.Given() {
		return ""
	}
	return "?index=" + ref.Index.String()
}

func (s *site) projectURL(name models.ProjectName) string {
	return s.Site.BasePath + "/projects/" + url.PathEscape(string(name))
}

// route returns the method and the URL of an API route, with its first parameters filled in. A TaskRef fills all that
// name a task. The script takes any that are left from a form's fields.
func (s *site) route(id string, values ...any) (string, error) {
	method, address, found := strings.Cut(s.Pattern(id), " ")
	if !found {
		return "", fmt.Errorf("there is no route %s", id)
	}
	var query string
	if len(values) == 1 {
		if ref, isTask := values[0].(ops.TaskRef); isTask {
			values, query = []any{ref.DagID, ref.RunID, ref.TaskID}, indexQuery(ref)
		}
	}
	for _, value := range values {
		before, rest, _ := strings.Cut(address, "{")
		_, after, _ := strings.Cut(rest, "}")
		address = before + url.PathEscape(fmt.Sprint(value)) + after
	}
	return method + " " + s.Site.BasePath + address + query, nil
}

// routeURL is route for a link.
func (s *site) routeURL(id string, values ...any) (string, error) {
	line, err := s.route(id, values...)
	return strings.TrimPrefix(line, http.MethodGet+" "), err
}

func dagOf(r *http.Request) models.DagID { return models.DagID(r.PathValue("dag")) }

func runOf(r *http.Request) ops.RunRef {
	return ops.RunRef{DagID: dagOf(r), RunID: models.RunID(r.PathValue("run"))}
}

func taskOf(r *http.Request) (ops.TaskRef, error) {
	ref := ops.TaskRef{RunRef: runOf(r), TaskID: models.TaskID(r.PathValue("task"))}
	if index := r.URL.Query().Get("index"); index != "" {
		if err := ref.Index.UnmarshalText([]byte(index)); err != nil {
			return ref, &ops.Error{Refusal: ops.Invalid, Message: err.Error()}
		}
	}
	return ref, nil
}

// numberOf returns a query's number within bounds, or the default for anything else.
func numberOf(r *http.Request, name string, fallback, least, most int) int {
	if number, err := strconv.Atoi(r.URL.Query().Get(name)); err == nil && least <= number && number <= most {
		return number
	}
	return fallback
}

// shown returns what a refusal says, for a page that goes on without what was refused.
func shown(err error) (string, error) {
	if refusal, ok := errors.AsType[*ops.Error](err); ok {
		return refusal.Message, nil
	}
	return "", err
}
