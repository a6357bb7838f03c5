package notify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plain"
)

const (
	// deliveryHeader lets a receiver recognise a notification that it has had before.
	deliveryHeader = "Tideway-Delivery"
	// maxResponse is how many bytes of an error response are read, and shownResponse how many characters of it are
	// stored.
	maxResponse   = 4096
	shownResponse = 200
)

// errURL never quotes the URL, which may be a secret.
var errURL = refusedError{errors.New("the URL cannot be read: start it with http:// or https:// and a host, and percent-encode special characters")}

type body struct{ contentType, text string }

func jsonBody(value dag.Value) (body, error) {
	text, err := dag.EncodeValue(value)
	return body{"application/json", string(text)}, err
}

func (d *delivery) url() (*url.URL, error) {
	text, err := evaluate(d, string(d.rule.Channel), d.rule.To, dag.Languages.Text)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errURL
	}
	address.RawQuery = strings.ReplaceAll(address.RawQuery, " ", "%20")
	return address, nil
}

func (d *delivery) request(method string, address *url.URL, headers http.Header, payload body) sendFunc {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, method, address.String(), strings.NewReader(payload.text))
		if err != nil {
			return errURL
		}
		request.Header.Set("User-Agent", "tideway")
		request.Header.Set(deliveryHeader, d.content.id)
		if payload.contentType != "" {
			request.Header.Set("Content-Type", payload.contentType)
		}
		maps.Copy(request.Header, headers)
		if host := headers.Get("Host"); host != "" {
			request.Host = host
		}
		d.maskCredentials(address, headers)
		if err := d.call(request); err != nil {
			return fmt.Errorf("%s to %s: %w", method, address.Host, err)
		}
		return nil
	}
}

// maskCredentials masks the parts of a request that may hold a key, since an error response may repeat them.
func (d *delivery) maskCredentials(address *url.URL, headers http.Header) {
	password, _ := address.User.Password()
	d.masker.Add(password, address.Path, address.EscapedPath(), address.RawQuery)
	for _, values := range headers {
		for _, value := range values {
			// A server may name only the token of "Bearer TOKEN".
			d.masker.Add(value, value[strings.LastIndex(value, " ")+1:])
		}
	}
}

func (d *delivery) call(request *http.Request) error {
	// The connection is not kept after the try. RoundTrip follows no redirect, which could take the message to another
	// host.
	request.Close = true
	if user := request.URL.User; user != nil && request.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
		d.masker.Add(strings.TrimPrefix(request.Header.Get("Authorization"), "Basic "))
	}
	// With a proxy, checkDial sees only the proxy's address, so the host is checked here too.
	if err := checkHost(request.URL.Hostname()); err != nil {
		return err
	}
	response, err := transport().RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	// If reading the body fails, the status alone makes the error.
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	said := strings.Join(strings.Fields(plain.Text(d.masker.Message(string(answer)))), " ")
	if status/100 == 3 {
		said = "redirects are not followed, so give the final URL"
	}
	err = errors.New(strings.TrimSuffix(fmt.Sprintf("%d %s: %.*s", status, http.StatusText(status), shownResponse, said), ": "))
	if status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooEarly && status != http.StatusTooManyRequests {
		return refusedError{err}
	}
	if until, asked := retryAfter(response.Header.Get("Retry-After"), d.Store.Now()); asked {
		return busyError{err, until}
	}
	return err
}

// retryAfter parses a Retry-After header, which is a number of seconds or a date. The wait is at most giveUpAfter.
func retryAfter(header string, now time.Time) (until time.Time, asked bool) {
	var wait time.Duration
	if date, err := http.ParseTime(header); err == nil {
		wait = min(date.Sub(now), giveUpAfter)
	} else if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		wait = time.Duration(math.Ceil(min(seconds, giveUpAfter.Seconds()))) * time.Second
	}
	return now.Add(wait), wait > 0
}
