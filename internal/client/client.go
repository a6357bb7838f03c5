// Package client calls the routes that package api declares, over the network or within the process.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

type Client struct {
	base  string
	token models.Token
	send  func(*http.Request) (*http.Response, error)
	// silence is how long the server may be silent. It is 0 within the process, where there is no server to wait for.
	silence time.Duration
}

// InProcess returns a client that calls handler directly. The handler gets the caller's context, which holds the actor.
func InProcess(handler http.Handler) *Client {
	return &Client{base: "http://tideway", send: func(request *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, request)
		return recorder.Result(), request.Context().Err()
	}}
}

// Remote returns a client for the server at the URL base. It keeps cookies, so that without a token it can sign in with
// a password. If roots is nil, the system's certificate authorities are used.
func Remote(base string, token models.Token, roots *x509.CertPool) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	jar, _ := cookiejar.New(nil) // New never returns an error.
	// Do not follow redirects, which would turn a POST into a GET that seems to succeed.
	sender := &http.Client{Transport: transport, Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &Client{base: base, token: token, silence: usualSilence, send: func(request *http.Request) (*http.Response, error) {
		response, err := sender.Do(request)
		if failed, ok := errors.AsType[*url.Error](err); ok && request.Context().Err() == nil {
			fix := "check --server (TIDEWAY_SERVER)"
			if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
				fix += ", or name its certificate's authority with --tls-ca"
			}
			err = api.NewProblem(http.StatusBadGateway, "cannot reach the server at %s: %v; %s", base, failed.Err, fix)
		}
		return response, err
	}}
}

// Call makes one request and decodes the reply. An error response is returned as an *api.Problem.
func Call[In, Out any](ctx context.Context, c *Client, route api.Route[In, Out], in In) (out Out, err error) {
	body, err := c.do(ctx, c.silenceLimitFor(route.ID), route.Method, route.Path, in)
	if err != nil {
		return out, err
	}
	defer body.Close()
	decoder := json.NewDecoder(body)
	decoder.UseNumber()
	if err := decoder.Decode(&out); err != nil {
		if silent, ok := errors.AsType[*api.Problem](err); ok {
			return out, silent
		}
		return out, api.NewProblem(http.StatusBadGateway, "the answer of %s cannot be read (%v): check --server (TIDEWAY_SERVER)", c.base, err)
	}
	return out, nil
}

// Copy makes one request and streams the response to a writer.
func Copy[In any](ctx context.Context, c *Client, route api.Route[In, api.Stream], in In, to io.Writer) error {
	p := c.silenceLimitFor(route.ID)
	if log, ok := any(in).(ops.LogStream); ok {
		p.following = log.Follow
	}
	body, err := c.do(ctx, p, route.Method, route.Path, in)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(to, body)
	return err
}

// Paged is a pointer to a query that embeds ops.Paging.
type Paged[In any] interface {
	*In
	Paged() *ops.Paging
}

// List fetches page after page of a list. The query's Limit caps the total number of items, and 0 means all.
func List[In, Item any, P Paged[In]](ctx context.Context, c *Client, route api.Route[In, ops.Page[Item]], in In) ([]Item, error) {
	paging, items := P(&in).Paged(), []Item{}
	for wanted := cmp.Or(paging.Limit, math.MaxInt); ; {
		paging.Limit = min(wanted-len(items), ops.MaxPageSize)
		page, err := Call(ctx, c, route, in)
		items, paging.Cursor = append(items, page.Items...), page.Next
		if err != nil || page.Next == "" || len(items) >= wanted {
			return items, err
		}
	}
}

func (c *Client) do(ctx context.Context, p silenceLimit, method, path string, in any) (io.ReadCloser, error) {
	request, err := newRequest(ctx, method, c.base, path, reflect.ValueOf(in))
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+string(c.token))
	}
	response, err := c.sendWithin(p, request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var problem api.Problem
	if json.NewDecoder(response.Body).Decode(&problem) != nil || problem.Detail == "" {
		// The response is not a Problem, so it comes from a proxy or from some other program.
		return nil, api.NewProblem(response.StatusCode, "%s answered %s: check --server (TIDEWAY_SERVER)", c.base, response.Status)
	}
	problem.Status = response.StatusCode
	return nil, &problem
}

// newRequest puts each field of a route's input into the path, query, header or body, as its tag or name says.
func newRequest(ctx context.Context, method, base, path string, in reflect.Value) (*http.Request, error) {
	query, header := url.Values{}, http.Header{}
	var body io.Reader = http.NoBody
	for _, field := range reflect.VisibleFields(in.Type()) {
		value := in.FieldByIndex(field.Index)
		inPath, inQuery, inHeader := field.Tag.Get("path"), field.Tag.Get("query"), field.Tag.Get("header")
		switch {
		case inPath != "":
			text := fmt.Sprint(value)
			// An empty value, "." or ".." would make the path match another route.
			if strings.Trim(text, "./") == "" {
				return nil, fmt.Errorf("%q is not a valid %s", text, strings.ReplaceAll(inPath, "_", " "))
			}
			path = strings.Replace(path, "{"+inPath+"}", url.PathEscape(text), 1)
		case inQuery != "" && !value.IsZero():
			query.Set(inQuery, fmt.Sprint(value))
		case inHeader != "" && !value.IsZero():
			header.Set(inHeader, fmt.Sprint(value))
		case field.Name == "Body":
			content, err := json.Marshal(value.Interface())
			if err != nil {
				return nil, err
			}
			body, header["Content-Type"] = bytes.NewReader(content), []string{"application/json"}
		case field.Name == "Archive":
			// The Expect header lets the server refuse the upload before the archive is sent.
			body, header["Content-Type"], header["Expect"] = value.Interface().(io.Reader), []string{"application/zip"}, []string{"100-continue"}
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path+"?"+query.Encode(), body)
	if err == nil {
		request.Header = header
	}
	return request, err
}
