package jobplan

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// CallbackTimeout is how long Azkaban waits for a callback.
const CallbackTimeout = 3 * time.Second

// MaxCallbacks is the number of callbacks that a job may have for each event.
const MaxCallbacks = 3

// An Event is what triggers a callback: the S in job.notification.S.N.url.
type Event string

const (
	OnStarted   Event = "started"
	OnSuccess   Event = "success"
	OnFailure   Event = "failure"
	OnCompleted Event = "completed"
)

var Events = []Event{OnStarted, OnSuccess, OnFailure, OnCompleted}

// A Status is the state of an attempt, as ?{status} spells it.
type Status string

// The statuses that fire callbacks.
const (
	Running         Status = "running"
	Succeeded       Status = "succeeded"
	FailedSucceeded Status = "failed_succeeded"
	Failed          Status = "failed"
	Killed          Status = "killed"
)

// A Callback is an HTTP request that a job's properties ask for. A callback never fails its job, so an invalid callback
// gives an error from Request and not from Prepare.
type Callback struct {
	Event Event

	key                        string // such as job.notification.started.1
	url, method, body, headers string
	brokenHeader               bool // a variable put a line break into a header
	info                       RunInfo
}

func callbacks(written, props Properties, info RunInfo) []Callback {
	var all []Callback
	for _, event := range Events {
		for n := 1; n <= MaxCallbacks; n++ {
			key := fmt.Sprintf("job.notification.%s.%d", event, n)
			address := strings.TrimSpace(props[key+".url"])
			if address == "" {
				break
			}
			// A variable may supply all the headers, but may not add lines to headers that are written out.
			before, headers := written[key+".headers"], props[key+".headers"]
			all = append(all, Callback{
				Event:        event,
				key:          key,
				url:          address,
				method:       strings.ToUpper(cmp.Or(strings.TrimSpace(props[key+".method"]), http.MethodGet)),
				body:         props[key+".body"],
				headers:      headers,
				brokenHeader: strings.Contains(before, ":") && strings.Count(headers, "\n") > strings.Count(before, "\n"),
				info:         info,
			})
		}
	}
	return all
}

// Key returns the property that holds the callback's address.
func (c Callback) Key() string { return c.key + ".url" }

// Rewrite returns a copy of the callback with rewrite applied to its address, body and headers.
func (c Callback) Rewrite(rewrite func(text string) string) Callback {
	c.url, c.body, c.headers = rewrite(c.url), rewrite(c.body), rewrite(c.headers)
	return c
}

// Fires reports whether the callback is due when an attempt reaches status.
func (c Callback) Fires(status Status) bool {
	switch c.Event {
	case OnStarted:
		return status == Running
	case OnSuccess:
		return status == Succeeded
	case OnFailure:
		return status == Failed || status == Killed
	default:
		return status != Running
	}
}

// A Request is a callback with its ?{} tokens filled in. It is plain data, which travels to the job's step as JSON.
type Request struct {
	Method string      `json:"method,omitempty"`
	URL    string      `json:"url,omitempty"`
	Host   string      `json:"host,omitempty"`
	Header http.Header `json:"headers,omitempty"`
	Body   string      `json:"body,omitempty"`
}

// Request builds the request for status. The address comes from the project's author, and the caller decides whether
// it may be called.
func (c Callback) Request(status Status) (Request, error) {
	switch {
	case c.method != http.MethodGet && c.method != http.MethodPost:
		return Request{}, errorf(c.key+".method", "this method is not supported; use GET or POST")
	case c.method == http.MethodPost && c.body == "":
		return Request{}, errorf(c.key+".body", "a POST needs a body; set one, or use GET")
	}
	// Write a space as %20, because a token may stand in the URL's path, where + does not mean a space.
	escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
	address, err := url.Parse(c.tokens(status, escape).Replace(c.url))
	if err == nil {
		address.Host, address.RawQuery = strings.TrimSuffix(address.Host, ":"), escapeQuery(address.RawQuery)
	}
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		// err would quote the URL, which often carries a token.
		return Request{}, errorf(c.key+".url", "it is not an HTTP address; write it as https://host/path")
	}
	request := Request{Method: c.method, URL: address.String(), Host: address.Host, Header: http.Header{}}
	tokens := c.tokens(status, func(s string) string { return s })
	if c.method == http.MethodPost {
		request.Body = tokens.Replace(c.body)
	}
	if err := c.addHeaders(&request, tokens); err != nil {
		return Request{}, err
	}
	return request, nil
}

// escapeQuery escapes the spaces and non-ASCII text that net/http would send unescaped.
func escapeQuery(query string) string {
	var out []byte
	for _, c := range []byte(query) {
		if c == ' ' || c >= utf8.RuneSelf {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

func (c Callback) addHeaders(request *Request, tokens *strings.Replacer) error {
	if c.brokenHeader {
		return errorf(c.key+".headers", "a variable puts a line break into a header; keep its value on one line")
	}
	for line := range strings.Lines(c.headers) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, text, ok := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); !ok || !isHeaderName(name) {
			return errorf(c.key+".headers", `a line is not a header; write Name:value, with \r\n between headers`)
		}
		// Tokens are filled in after the lines are split, so that a token's value cannot add a header.
		text = strings.Join(strings.FieldsFunc(tokens.Replace(strings.TrimSpace(text)), unicode.IsControl), " ")
		if strings.EqualFold(name, "Host") {
			request.Host = text
		} else {
			request.Header.Add(name, text)
		}
	}
	return nil
}

func isHeaderName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

func (c Callback) tokens(status Status, escape func(string) string) *strings.Replacer {
	return strings.NewReplacer(
		"?{server}", escape(c.info.server().Host),
		"?{project}", escape(c.info.Project),
		"?{flow}", escape(c.info.Flow),
		"?{executionId}", strconv.FormatInt(c.info.ExecutionID, 10),
		"?{job}", escape(c.info.JobID),
		"?{status}", escape(string(status)),
	)
}
