package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

func newHTTPRequest(ctx context.Context, in stepio.Input) (*http.Request, error) {
	address, err := requestURL(in)
	if err != nil {
		return nil, err
	}
	method, body := http.MethodGet, ""
	headers := http.Header{"User-Agent": {"tideway"}, "Accept-Encoding": {"gzip"}}
	switch {
	case in.Has("json"):
		text, _ := dag.EncodeValue(in["json"]) // A value decoded from JSON always encodes.
		method, body = http.MethodPost, string(text)
		headers.Set("Content-Type", "application/json")
	case in.Has("body"):
		method, body = http.MethodPost, in.Text("body")
		headers.Set("Content-Type", "text/plain; charset=utf-8")
	}
	if in.Has("method") {
		method = strings.ToUpper(strings.TrimSpace(in.Text("method")))
	}
	if method == "" || strings.ContainsFunc(method, func(c rune) bool { return c < 'A' || c > 'Z' }) {
		return nil, fmt.Errorf("method is %.40q: give one such as GET or POST", method)
	}
	if err := setHeaders(headers, in); err != nil {
		return nil, err
	}
	if body, err = encodeText(body, headers.Get("Content-Type")); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), strings.NewReader(body))
	if err != nil {
		return nil, errHTTPURL
	}
	request.Header, request.Host = headers, cmp.Or(headers.Get("Host"), request.Host)
	return request, nil
}

// errHTTPURL does not quote the URL, since any part of a malformed URL may be a password.
var errHTTPURL = errors.New("url cannot be read: start it with http:// or https:// and a host, and percent-encode special characters")

func requestURL(in stepio.Input) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(in.Text("url")))
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errHTTPURL
	}
	keepEscapes(address)
	query, err := in.Object("query")
	if err != nil {
		return nil, err
	}
	added := url.Values{}
	for name := range query {
		added[name] = query.Texts(name)
	}
	// The query that is written in the URL keeps its order, since it may be signed.
	parts := []string{strings.ReplaceAll(address.RawQuery, " ", "%20"), added.Encode()}
	address.RawQuery = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "&")
	return address, nil
}

// keepEscapes encodes the spaces and the like that were typed into a path. Otherwise net/url would encode all of the
// path anew, and turn the %2F of a value back into a slash.
func keepEscapes(address *url.URL) {
	if address.RawPath == "" || address.RawPath == address.EscapedPath() {
		return
	}
	names := strings.Split(address.RawPath, "/")
	for i, name := range names {
		plain, _ := url.PathUnescape(name) // url.Parse has already checked the escapes.
		names[i] = url.PathEscape(plain)
	}
	address.RawPath = strings.Join(names, "/")
}

func setHeaders(headers http.Header, in stepio.Input) error {
	given, err := in.Object("headers")
	for name := range given {
		headers.Del(name)
		for _, value := range given.Texts(name) {
			if strings.ContainsFunc(value, func(c rune) bool { return unicode.IsControl(c) && c != '\t' }) {
				return fmt.Errorf("the header %s holds a line break or another control character: remove it, as with trim()", name)
			}
			headers.Add(name, value)
		}
	}
	// A request for a range must not ask for compression, since a part of a compressed body cannot be decompressed.
	if headers.Get("Range") != "" {
		headers.Del("Accept-Encoding")
	}
	return err
}

// statusCodes are the statuses that count as success. An empty list means any 2xx.
type statusCodes []int

func expectedStatuses(in stepio.Input) (codes statusCodes, err error) {
	for _, text := range in.Texts("expect") {
		code, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || code < 100 || code > 599 {
			return nil, fmt.Errorf("expect holds %.40q: give status codes, such as 200", text)
		}
		codes = append(codes, code)
	}
	return codes, nil
}

func (c statusCodes) allow(status int) bool {
	return slices.Contains(c, status) || len(c) == 0 && status/100 == 2
}

func (c statusCodes) String() string {
	if len(c) == 0 {
		return "2xx"
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(c)), "[]"), " ", " or ")
}
