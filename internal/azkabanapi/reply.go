package azkabanapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

// object is one of JSON. Which keys an answer has depends on how far the call has come.
type object map[string]any

// shape is one of the ways in which Azkaban tells of an error.
type shape int

const (
	// underError is {"error": text}.
	underError shape = iota
	// underStatus is {"status": "error", "message": text}.
	underStatus
	// asPage is a page with the status 500, for a parameter that is missing or malformed.
	asPage
)

// wordedError is a refusal in Azkaban's words.
type wordedError struct {
	shape shape
	text  string
}

func (e *wordedError) Error() string { return e.text }

func failf(format string, args ...any) error {
	return &wordedError{underError, fmt.Sprintf(format, args...)}
}

func malformedf(format string, args ...any) error {
	return &wordedError{asPage, fmt.Sprintf(format, args...)}
}

func notANumber(name string) error { return malformedf("Parameter '%s' is not a valid number.", name) }

func statusf(format string, args ...any) error {
	return &wordedError{underStatus, fmt.Sprintf(format, args...)}
}

// reword replaces one kind of refusal, and leaves any other error alone.
func reword(err error, refusal ops.Refusal, worded error) error {
	if ops.RefusalOf(err) == refusal {
		return worded
	}
	return err
}

// refusedWith words every refusal of package ops by a format that takes its message.
func refusedWith(err error, word func(string, ...any) error, format string, args ...any) error {
	if ops.RefusalOf(err) != 0 {
		return word(format, append(args, err)...)
	}
	return err
}

// finish answers a call that has not done so itself.
func (c *call) finish(err error) {
	worded, isWorded := errors.AsType[*wordedError](refusedWith(err, failf, "%v"))
	switch {
	case c.sent:
		return
	case err == nil:
	case !isWorded:
		problem := c.Problem(c.ctx, err)
		c.status, c.reply = problem.Status, object{"error": problem.Detail}
	case worded.shape == asPage:
		c.send(http.StatusInternalServerError, htmlType, "<!DOCTYPE html>\n<title>Error 500</title>\n<p>"+escapeHTML(worded.text)+"</p>\n")
		return
	case worded.shape == underStatus:
		c.reply["status"], c.reply["message"] = "error", worded.text
	default:
		c.reply["error"] = worded.text
	}
	c.send(c.status, "application/json", pretty(c.reply))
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

// pretty lays JSON out as Jackson does, since scripts pick it apart with grep: a line for each key, a space before
// the colon, and lists within the line.
func pretty(value object) string {
	var compact bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It holds only text, numbers, lists and objects.

	var out strings.Builder
	var open []byte
	depth, inString, text := 0, false, bytes.TrimSpace(compact.Bytes())
	newLine := func() { out.WriteString("\n" + strings.Repeat("  ", depth)) }
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case inString && char == '\\':
			out.Write(text[i : i+2])
			i++
		case inString || char == '"':
			out.WriteByte(char)
			inString = inString != (char == '"')
		case bytes.HasPrefix(text[i:], []byte("{}")), bytes.HasPrefix(text[i:], []byte("[]")):
			out.Write([]byte{char, ' ', text[i+1]})
			i++
		case char == '{':
			open, depth = append(open, char), depth+1
			out.WriteByte(char)
			newLine()
		case char == '}':
			open, depth = open[:len(open)-1], depth-1
			newLine()
			out.WriteByte(char)
		case char == '[':
			open = append(open, char)
			out.WriteString("[ ")
		case char == ']':
			open = open[:len(open)-1]
			out.WriteString(" ]")
		case char == ',' && open[len(open)-1] == '{':
			out.WriteByte(char)
			newLine()
		case char == ',':
			out.WriteString(", ")
		case char == ':':
			out.WriteString(" : ")
		default:
			out.WriteByte(char)
		}
	}
	return out.String()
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
