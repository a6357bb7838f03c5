package step

import (
	"fmt"
	"net/http"
	"net/url"
	"path"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

const maxRedirects = 10

func (j *job) redirectPolicy(expected statusCodes) func(next *http.Request, earlier []*http.Request) error {
	return func(next *http.Request, earlier []*http.Request) error {
		if expected.allow(next.Response.StatusCode) || losesRequest(next.Response) {
			return http.ErrUseLastResponse
		}
		if len(earlier) > maxRedirects {
			return fmt.Errorf("there were more than %d redirects", maxRedirects)
		}
		next.Header.Del("Referer")
		// On the way to another host, Go's client drops only the well-known headers with credentials.
		if first := earlier[0].URL; next.URL.Host != first.Host || first.Scheme == "https" && next.URL.Scheme != "https" {
			for name := range next.Header {
				if mayHoldCredential(name) {
					next.Header.Del(name)
				}
			}
		}
		j.logf("redirected to %s", shownCall(next))
		return nil
	}
}

// losesRequest reports whether following a redirect would turn a request that writes or has a body into a plain GET,
// with no sign that the server carried it out. That happens with 301 and 302. A 303 confirms the request, and a 307 or
// 308 makes the client repeat it unchanged.
func losesRequest(redirect *http.Response) bool {
	request := redirect.Request
	onlyReads := (request.Method == http.MethodGet || request.Method == http.MethodHead) && request.ContentLength == 0
	return !onlyReads && (redirect.StatusCode == http.StatusMovedPermanently || redirect.StatusCode == http.StatusFound)
}

// checkRedirects fails if a response may not be the answer to the request. The error's text continues a message such as
// "GET URL gave 200 OK".
func checkRedirects(request *http.Request, response *http.Response, expected statusCodes) error {
	if to, err := response.Location(); err == nil && losesRequest(response) && !expected.allow(response.StatusCode) {
		if isSignIn(to) && !isSignIn(request.URL) {
			return fmt.Errorf(" to the sign-in page %s: check the request's credentials", shownURL(to))
		}
		return fmt.Errorf(" to %s, which does not say that the request was carried out: correct url, or list %d under expect if that is how this server confirms it",
			shownURL(to), response.StatusCode)
	}
	if last := response.Request.URL; isSignIn(last) && !isSignIn(request.URL) {
		return fmt.Errorf(" from the sign-in page %s, to which it was redirected: check the request's credentials", shownURL(last))
	}
	return nil
}

var signInName = lazy.Regexp(`(?i)^(\w+[-_]|service)?((log|sign)[-_]?(in|on)|sso|auth|authorize|authenticate)(\.(html?|php|aspx|jsp|do|action))?$`)

// isSignIn recognizes sign-in pages by their usual names, and by the requests of OAuth and SAML. A sign-in page answers
// 200, so a request that ends there would look successful.
func isSignIn(u *url.URL) bool {
	query := u.Query()
	return signInName().MatchString(path.Base(u.Path)) || query.Has("SAMLRequest") || query.Has("client_id") && query.Has("response_type")
}
