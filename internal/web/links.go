package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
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

// jsonBody returns a request for a form to send.
func jsonBody(request any) string {
	body, _ := json.Marshal(request) // The requests of the API are plain data.
	return string(body)
}
