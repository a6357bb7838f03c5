package azkabanapi

import (
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"strings"
	"time"
)

// object is one of JSON. Which keys an answer has depends on how far the call has come.
type object map[string]any

// finish answers a call that has not done so itself.
func (c *call) finish(err error) {
	worded, isWorded := errors.AsType[*ajaxError](wrapRefusal(err, failf, "%v"))
	switch {
	case c.sent:
		return
	case err == nil:
	case !isWorded:
		problem := c.Problem(c.ctx, err)
		c.status, c.reply = problem.Status, object{"error": problem.Detail}
	case worded.format == errorPage:
		c.send(http.StatusInternalServerError, htmlType, "<!DOCTYPE html>\n<title>Error 500</title>\n<p>"+escapeHTML(worded.text)+"</p>\n")
		return
	case worded.format == statusKey:
		c.reply["status"], c.reply["message"] = "error", worded.text
	default:
		c.reply["error"] = worded.text
	}
	c.send(c.status, "application/json", prettyJSON(c.reply))
}

const (
	htmlType = "text/html; charset=utf-8"
	textType = "text/plain; charset=utf-8"
)

func (c *call) send(status int, contentType, body string) {
	c.sent = true
	c.w.Header().Set("Content-Type", contentType)
	c.w.WriteHeader(status)
	_, _ = io.WriteString(c.w, body) // The client has gone.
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

// escapeHTML leaves apostrophes, which are in texts that clients match, and writes all but ASCII as entities.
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

// millis gives -1 for a time that is not set.
func millis(t *time.Time) int64 {
	if t == nil {
		return -1
	}
	return t.UnixMilli()
}
