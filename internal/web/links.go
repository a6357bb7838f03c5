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

// taskURL returns the URL of a task's page or, with an action such as "clear", of that action's page.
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

// route returns "METHOD URL" for the API route id, for use in a form's data-api attribute. values fill the path's
// parameters in order, and a single TaskRef fills the DAG, the run and the task. static/forms.js fills any remaining
// parameters from the form's fields.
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

// routeURL returns the URL of the API's GET route id, with values filling the parameters of its path.
func (s *site) routeURL(id string, values ...any) (string, error) {
	line, err := s.route(id, values...)
	return strings.TrimPrefix(line, http.MethodGet+" "), err
}

// jsonBody encodes an API request for a form's data-body.
func jsonBody(request any) string {
	body, _ := json.Marshal(request) // The requests of the API are plain data.
	return string(body)
}
