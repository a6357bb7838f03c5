package step

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

const masked = "***"

func shownCall(request *http.Request) string { return request.Method + " " + shownURL(request.URL) }

// shownURL returns a URL for the log, without the user, the query, and the parts of the path that may be a token.
// Webhooks and signed links have their credentials in the path.
func shownURL(u *url.URL) string {
	if u.Port() != "" && strings.Contains(u.Path, "@") {
		// A password with a slash, as in "user:12/34@host", is parsed as a port and a path.
		return u.Scheme + "://" + u.Hostname() + "..."
	}
	names := strings.Split(u.EscapedPath(), "/")
	for i, name := range names {
		if mayBeToken(name) {
			names[i] = masked
		}
	}
	return u.Scheme + "://" + u.Host + strings.Join(names, "/")
}

// plainWord matches what people write: a word, perhaps capitalized or with a version, a short number, or a date.
var plainWord = lazy.Regexp(`^([A-Z]?[a-z]{0,15}\d?|[A-Z]{2,7}|\d{1,6}|(19|20)\d{6})$`)

// mayBeToken treats all text but a few plain words as a possible credential, since masking too much does little harm.
func mayBeToken(text string) bool {
	const longest = 32
	words := strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune("-_.", c) })
	return len(text) > longest || slices.ContainsFunc(words, func(word string) bool { return !plainWord().MatchString(word) })
}

// mayHoldCredential is true for all but the most ordinary headers. The name must be in canonical form.
func mayHoldCredential(header string) bool {
	return !slices.Contains([]string{"Accept", "Accept-Encoding", "Content-Type", "User-Agent"}, header)
}

// hideCredentials masks credentials from the requests' URLs and headers in text, since a server may echo them.
func hideCredentials(text string, requests ...*http.Request) string {
	var secrets []string
	for _, request := range requests {
		secrets = slices.Concat(secrets, credentialsInURL(request.URL), credentialsInHeaders(request.Header))
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		// Short values, such as the 2 of "Version: 2", are not masked, since that would only garble the text.
		const shortestSecret = 4
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, masked)
		}
	}
	return text
}

func credentialsInURL(u *url.URL) []string {
	// The user name is a candidate too, since some services take an API key there.
	candidates := slices.Concat(strings.Split(u.Path, "/"), strings.Split(u.EscapedPath(), "/"), []string{u.User.Username()})
	secrets := slices.DeleteFunc(candidates, func(text string) bool { return !mayBeToken(text) })
	for _, values := range u.Query() {
		for _, value := range values {
			secrets = append(secrets, value, url.QueryEscape(value))
		}
	}
	if u.User != nil {
		password, _ := u.User.Password()
		secrets = append(secrets, password, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	return append(secrets, u.RawQuery)
}

func credentialsInHeaders(headers http.Header) (secrets []string) {
	for name, values := range headers {
		if !mayHoldCredential(name) {
			continue
		}
		for _, value := range values {
			// A server may echo only the last word of a value such as "Bearer TOKEN", so that word is masked too.
			secrets = append(secrets, value, value[strings.LastIndexAny(value, " =")+1:], value[strings.LastIndex(value, " ")+1:])
		}
	}
	return secrets
}
