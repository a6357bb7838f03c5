package step

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

func newHTTPRequest(ctx context.Context, in input) (*http.Request, error) {
	address, err := requestURL(in)
	if err != nil {
		return nil, err
	}
	method, contentType, body := http.MethodGet, "", io.Reader(nil)
	switch {
	case in.has("json"):
		text, _ := dag.EncodeValue(in["json"]) // What was decoded from JSON encodes.
		method, contentType, body = http.MethodPost, "application/json", strings.NewReader(string(text))
	case in.has("body"):
		method, contentType, body = http.MethodPost, "text/plain; charset=utf-8", strings.NewReader(in.text("body"))
	}
	if in.has("method") {
		method = strings.ToUpper(strings.TrimSpace(in.text("method")))
	}
	if method == "" || strings.ContainsFunc(method, func(c rune) bool { return c < 'A' || c > 'Z' }) {
		return nil, fmt.Errorf("method is %.40q: give one such as GET or POST", method)
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), body)
	if err != nil {
		return nil, errHTTPURL
	}
	request.Header.Set("User-Agent", "tideway")
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	return request, setHeaders(request, in)
}

// errHTTPURL never quotes the URL, in which a password may be anywhere once it is malformed.
var errHTTPURL = errors.New("url cannot be read: start it with http:// or https:// and a host, and percent-encode special characters")

func requestURL(in input) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(in.text("url")))
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errHTTPURL
	}
	query, err := in.object("query")
	if err != nil {
		return nil, err
	}
	added := url.Values{}
	for name := range query {
		added[name] = query.texts(name)
	}
	// What is written stays in its order, since it may be signed.
	parts := []string{strings.ReplaceAll(address.RawQuery, " ", "%20"), added.Encode()}
	address.RawQuery = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "&")
	return address, nil
}

func setHeaders(request *http.Request, in input) error {
	headers, err := in.object("headers")
	for name := range headers {
		request.Header.Del(name)
		for _, value := range headers.texts(name) {
			if strings.ContainsFunc(value, func(c rune) bool { return unicode.IsControl(c) && c != '\t' }) {
				return fmt.Errorf("the header %s holds a line break or another control character: remove it, as with trim()", name)
			}
			request.Header.Add(name, value)
		}
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	return err
}

// statusCodes are the statuses that count as success. None means any 2xx.
type statusCodes []int

func expectedStatuses(in input) (codes statusCodes, err error) {
	for _, text := range in.texts("expect") {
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

// shownURL leaves out the places where credentials go.
func shownURL(u *url.URL) string {
	if u.Port() != "" && strings.Contains(u.Path, "@") {
		// This is how "user:12/34@host" is read.
		return u.Scheme + "://" + u.Hostname() + "..."
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}

// mayHoldCredential takes a header's canonical name. Any but the most ordinary may be a key.
func mayHoldCredential(header string) bool {
	return header != "Accept" && header != "Content-Type" && header != "User-Agent"
}

// hideCredentials masks what a server may have repeated of the request's password and headers.
func hideCredentials(text string, request *http.Request) string {
	var secrets []string
	if password, _ := request.URL.User.Password(); password != "" {
		secrets = append(secrets, password, base64.StdEncoding.EncodeToString([]byte(request.URL.User.Username()+":"+password)))
	}
	// Hiding a header such as "Version: 2" would only garble the text.
	const shortestSecret = 4
	for name, values := range request.Header {
		if !mayHoldCredential(name) {
			continue
		}
		for _, value := range values {
			// A server may name only the token of "Bearer TOKEN".
			for _, secret := range []string{value, value[strings.LastIndexAny(value, " =")+1:], value[strings.LastIndex(value, " ")+1:]} {
				if len(secret) >= shortestSecret {
					secrets = append(secrets, secret)
				}
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}
