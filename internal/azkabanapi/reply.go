package azkabanapi

import (
	"errors"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// object is a JSON object. Replies are maps and not structs, because their keys depend on how far a call got.
type object map[string]any

// finish sends the reply or the error, unless the call has already written a response.
func (c *call) finish(err error) {
	ajax, isAjax := errors.AsType[*ajaxError](wrapRefusal(err, failf, "%v"))
	status := http.StatusOK
	switch {
	case c.sent:
		return
	case err == nil:
	case !isAjax:
		problem := c.Problem(c.ctx, err)
		status, c.reply = problem.Status, object{"error": problem.Detail}
	case ajax.format == errorPage:
		c.send(ajax.status, htmlType, "<!DOCTYPE html>\n<title>Error 500</title>\n<p>"+escapeHTML(ajax.text)+"</p>\n")
		return
	case ajax.format == statusKey:
		c.reply["status"], c.reply["message"] = "error", ajax.text
	default:
		status, c.reply["error"] = ajax.status, ajax.text
	}
	c.send(status, "application/json", prettyJSON(c.reply))
}

const (
	htmlType = "text/html; charset=utf-8"
	textType = "text/plain; charset=utf-8"
)

func (c *call) send(status int, contentType, body string) {
	c.sent = true
	c.w.Header().Set("Content-Type", contentType)
	c.w.WriteHeader(status)
	_, _ = io.WriteString(c.w, body) // This fails only if the client has gone.
}

func (c *call) sendText(text string) error {
	c.send(http.StatusOK, textType, text)
	return nil
}

func (c *call) redirect(address string) error {
	c.sent = true
	http.Redirect(c.w, c.r, address, http.StatusFound)
	return nil
}

// escapeHTML escapes text as Azkaban does: characters beyond ASCII become entities, and apostrophes are left alone,
// because clients match messages that contain apostrophes.
func escapeHTML(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '"':
			out.WriteString("&quot;")
		case r == '<' || r == '>' || r == '&':
			out.WriteString(html.EscapeString(string(r)))
		case r > '\x7f':
			fmt.Fprintf(&out, "&#%d;", r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// millis returns Unix milliseconds, or Azkaban's -1 for a time that is not set.
func millis(t *time.Time) int64 {
	if t == nil {
		return -1
	}
	return t.UnixMilli()
}

// prettyJSON formats JSON as Azkaban's library, Jackson, does, because scripts parse it with grep. Each key has its own
// line and a space before its colon, and lists stay on one line.
func prettyJSON(reply object) string {
	var plain any
	_ = dag.Recode(reply, &plain) // It holds only text, numbers, lists and objects.
	return layOutJSON(plain, "")
}

// layOutJSON formats a decoded JSON value that begins on a line with the given indent.
func layOutJSON(value any, indent string) string {
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		if len(value) == 0 {
			return "{ }"
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, indent+"  "+layOutJSON(key, "")+" : "+layOutJSON(value[key], indent+"  "))
		}
		return "{\n" + strings.Join(parts, ",\n") + "\n" + indent + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, " "+layOutJSON(item, indent))
		}
		return "[" + strings.Join(parts, ",") + " ]"
	default:
		text, _ := dag.EncodeValue(value) // It was decoded from JSON.
		return string(text)
	}
}
