package notify

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// maxBody bounds the bytes of a webhook's body, which the scheduler holds for each send that is under way.
const maxBody = 4 << 20

var errBodyTooLarge = refusedError{fmt.Errorf("the body is larger than %d MiB: write the data to a file, and send its path", maxBody>>20)}

func (d *delivery) prepareWebhook(ctx context.Context) (sendFunc, error) {
	address, err := d.url()
	if err != nil {
		return nil, err
	}
	method, err := d.method()
	if err != nil {
		return nil, err
	}
	headers, err := d.headers()
	if err == nil {
		err = d.compose(ctx)
	}
	if err != nil {
		return nil, err
	}
	body, err := d.body(method)
	if len(body.text) > maxBody {
		return nil, errBodyTooLarge
	}
	return d.request(method, address, headers, body), err
}

func (d *delivery) method() (string, error) {
	method, err := evaluate(d, "method", d.rule.Request.Method, dag.Languages.Text)
	if strings.ContainsFunc(strings.TrimSpace(method), func(c rune) bool { return c > unicode.MaxASCII || !unicode.IsLetter(c) }) {
		return "", refusedError{fmt.Errorf("method is %.40q: give one such as GET or POST", method)}
	}
	return cmp.Or(strings.ToUpper(strings.TrimSpace(method)), http.MethodPost), err
}

func (d *delivery) headers() (http.Header, error) {
	value, err := evaluate(d, "headers", d.rule.Request.Headers, dag.Languages.Value)
	given, _ := value.(dag.Values)
	headers := http.Header{}
	for name := range given {
		values, err := texts(given[name])
		if err != nil {
			return nil, fmt.Errorf("the header %s: %w", name, err)
		}
		for _, value := range values {
			if strings.ContainsFunc(value, func(c rune) bool { return unicode.IsControl(c) && c != '\t' }) {
				return nil, refusedError{fmt.Errorf("the header %s holds a line break or another control character: remove it, as with trim()", name)}
			}
			headers.Add(name, value)
		}
	}
	return headers, err
}

// body returns the request's body. Secrets are not masked in a body that the author wrote, since some services take
// their key there.
func (d *delivery) body(method string) (body, error) {
	switch request := d.rule.Request; {
	case !request.JSON.IsZero():
		value, err := evaluate(d, "json", request.JSON, dag.Languages.Value)
		if err != nil {
			return body{}, err
		}
		return jsonBody(value)
	case !request.Body.IsZero():
		text, err := evaluate(d, "body", request.Body, dag.Languages.Text)
		return body{"text/plain; charset=utf-8", text}, err
	case method == http.MethodGet || method == http.MethodHead:
		return body{}, nil
	default:
		return jsonBody(d.content.values())
	}
}
