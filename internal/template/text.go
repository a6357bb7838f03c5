package template

import (
	"errors"
	"html"
	"net/url"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

func parseText(source string, language dag.Language) *program {
	holes, faults := findHoles(source)
	return &program{holes: holes, faults: append(faults, misplacedIdents(holes)...), run: func(e *evaluation) (dag.Value, error) {
		var text strings.Builder
		done := 0
		for _, h := range holes {
			value, err := h.text(e)
			if err != nil {
				return nil, err
			}
			text.WriteString(source[done:h.start])
			switch {
			case h.mark == markRaw:
			case language == HTML:
				value = html.EscapeString(value)
			case language == format1URL && strings.Contains(TypedText(source[:h.start]), "?"):
				value = escapeQuery(value)
			case language == URL:
				if value, err = escapeInURL(text.String(), value, source[h.end:]); err != nil {
					return nil, h.failure(err)
				}
			}
			text.WriteString(value)
			done = h.end
		}
		text.WriteString(source[done:])
		return text.String(), nil
	}}
}

// escapeInURL escapes a value for the part of the URL in which it stands. before is the URL so far, and after is the
// rest of the source.
func escapeInURL(before, value, after string) (string, error) {
	_, rest, begun := strings.Cut(before, "://")
	switch {
	case !begun:
		// A value at the start is a URL, or the beginning of one.
		return value, nil
	case strings.ContainsAny(rest, "?#"):
		return escapeQuery(value), nil
	case strings.Contains(rest, "/"):
		return escapePath(before, value, after)
	case endsUser(after):
		// The value may hold both the user and the password, so its colon is kept.
		return strings.ReplaceAll(escapeQuery(value), "%3A", ":"), nil
	case rest != "" && strings.HasPrefix(value, "/") && (after == "" || after[0] == '?'):
		// The value is the whole path, as in {{ base }}{{ path }}, and cannot change the host.
		return value, nil
	case strings.ContainsAny(value, `/?#@\`):
		return "", errors.New("it stands in the URL's host, but holds one of / ? # @ \\: write raw() around it if it is more of the URL")
	default:
		return value, nil
	}
}

// endsUser reports whether the rest of a URL's source has an @ before any /, ? or #, as it does after user:password.
func endsUser(source string) bool {
	typed := TypedText(source)
	at := strings.IndexAny(typed, "@/?#")
	return at >= 0 && typed[at] == '@'
}

// escapeQuery does not write a space as +, which not every server reads.
func escapeQuery(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }

// escapePath percent-encodes a value in a URL's path. It refuses a segment that is empty, "." or "..", since that would
// address another resource, as DELETE /users/{{ id }} would with an empty id.
func escapePath(before, value, after string) (string, error) {
	name := before[strings.LastIndexByte(before, '/')+1:] + value
	if endsName := after == "" || strings.ContainsAny(after[:1], "/?#"); endsName && (name == "" || name == "." || name == "..") {
		return "", errors.New("it is empty, . or .., so the URL would lead to another path: give it a name, or write raw() around it if that is meant")
	}
	return url.PathEscape(value), nil
}
