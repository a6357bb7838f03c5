// Package client calls the routes of package api.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tideway-scheduler/tideway/internal/api"
)

// Client sends requests to one API.
type Client struct {
	base      string
	transport http.RoundTripper
}

// InProcess returns a client that calls a handler directly, with the caller's context.
func InProcess(handler http.Handler) *Client {
	return &Client{base: "http://tideway", transport: handlerTransport{handler}}
}

type handlerTransport struct{ http.Handler }

func (t handlerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	t.ServeHTTP(recorder, request)
	return recorder.Result(), request.Context().Err()
}

// Error is an answer other than success.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Call makes one request.
func Call[In, Out any](ctx context.Context, c *Client, route api.Route[In, Out], in In) (out Out, err error) {
	path, body, err := encode(route.Path, reflect.ValueOf(in))
	if err != nil {
		return out, err
	}
	request, err := http.NewRequestWithContext(ctx, route.Method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return out, decodeError(response)
	}
	decoder := json.NewDecoder(response.Body)
	decoder.UseNumber()
	err = decoder.Decode(&out)
	return out, err
}

// encode puts each field of a route's input where its tag says.
func encode(path string, in reflect.Value) (pathAndQuery string, body []byte, err error) {
	query := url.Values{}
	for _, field := range reflect.VisibleFields(in.Type()) {
		value := in.FieldByIndex(field.Index)
		inPath, inQuery := field.Tag.Get("path"), field.Tag.Get("query")
		switch {
		case inPath != "":
			text := fmt.Sprint(value)
			// These would lead to another route.
			if strings.Trim(text, "./") == "" {
				return "", nil, fmt.Errorf("%q is not a valid %s", text, strings.ReplaceAll(inPath, "_", " "))
			}
			path = strings.Replace(path, "{"+inPath+"}", url.PathEscape(text), 1)
		case inQuery != "" && !value.IsZero():
			query.Set(inQuery, fmt.Sprint(value))
		case field.Name == "Body":
			body, err = json.Marshal(value.Interface())
		}
	}
	return path + "?" + query.Encode(), body, err
}

func decodeError(response *http.Response) error {
	content, _ := io.ReadAll(response.Body)
	var problem huma.ErrorModel
	if json.Unmarshal(content, &problem) != nil || problem.Detail == "" {
		return &Error{Status: response.StatusCode, Message: response.Status}
	}
	if len(problem.Errors) == 0 {
		return &Error{Status: response.StatusCode, Message: problem.Detail}
	}
	faults := make([]string, len(problem.Errors))
	for i, fault := range problem.Errors {
		faults[i] = fault.Location[strings.IndexByte(fault.Location, '.')+1:] + ": " + fault.Message
	}
	return &Error{Status: response.StatusCode, Message: strings.Join(faults, "; ")}
}
