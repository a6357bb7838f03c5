package azkabanapi

import (
	"context"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// maxForm limits the parameters in a body, which have to be read before the sender is authenticated.
	maxForm = 1 << 20
	// uploadTimeout is how long an authenticated user's archive may take to arrive.
	uploadTimeout = 10 * time.Minute
)

// call holds one request and the response that is being built for it.
type call struct {
	*service
	// ctx carries the actor, once the request is authenticated.
	ctx  context.Context
	w    http.ResponseWriter
	r    *http.Request
	path string
	// form holds the parameters of the query string, followed by the parameters of the body.
	form      url.Values
	multipart bool
	file      *uploadedFile
	// byCookie is set if only the session cookie authenticates the request, which another site could then have forged.
	byCookie bool
	// project is set by findProject.
	project models.ProjectName

	// reply is sent as JSON when the call ends, unless sent says that another response has been written.
	reply object
	sent  bool
	// cleanups run in reverse order after the response has been written.
	cleanups []func()
}

// uploadedFile is the part of an upload that holds the archive.
type uploadedFile struct {
	name, mediaType string
	content         *os.File
}

func (c *call) cleanUp() {
	for _, cleanup := range slices.Backward(c.cleanups) {
		cleanup()
	}
}

func (c *call) isPost() bool            { return c.r.Method == http.MethodPost }
func (c *call) has(name string) bool    { return c.form.Has(name) }
func (c *call) text(name string) string { return c.form.Get(name) }
func (c *call) isTrue(name string) bool { return strings.EqualFold(c.text(name), "true") }

// number returns an integer parameter, or 0 if it is invalid. route.check has validated a route's required numbers.
func (c *call) number(name string) int64 {
	number, _ := strconv.ParseInt(c.text(name), 10, 64)
	return number
}

// count parses an optional parameter as a number of 0 or more. It returns absent if the parameter is missing.
func (c *call) count(name string, absent int) (int, error) {
	if !c.has(name) {
		return absent, nil
	}
	count, err := strconv.ParseUint(c.text(name), 10, 30)
	if err != nil {
		return 0, notANumber(name)
	}
	return int(count), nil
}

// indexed returns the parameters that are written as name[key], by their keys.
func (c *call) indexed(name string) map[string]string {
	values := map[string]string{}
	for parameter := range c.form {
		if rest, ok := strings.CutPrefix(parameter, name+"["); ok && strings.HasSuffix(rest, "]") {
			values[strings.TrimSuffix(rest, "]")] = c.text(parameter)
		}
	}
	return values
}

func (c *call) readParameters() error {
	c.form = url.Values{}
	err := c.addEncoded(c.r.URL.RawQuery)
	if err != nil || !c.isPost() {
		return err
	}
	switch mediaType, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")); mediaType {
	case "application/x-www-form-urlencoded":
		var body []byte
		if body, err = io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxForm)); err != nil {
			return unreadable(err)
		}
		return c.addEncoded(string(body))
	case "multipart/form-data":
		c.multipart = true
		return c.readParts()
	default:
		return nil
	}
}

// parseEncoded treats a semicolon as text, because scripts do not escape the semicolons between mail addresses.
func parseEncoded(encoded string) (url.Values, error) {
	return url.ParseQuery(strings.ReplaceAll(encoded, ";", "%3B"))
}

func (c *call) addEncoded(encoded string) error {
	values, err := parseEncoded(encoded)
	if err != nil {
		// Do not pass the error on: it could quote a password.
		return malformedf("The parameters are not URL-encoded.")
	}
	for name := range values {
		if err := c.add(name, values.Get(name)); err != nil {
			return err
		}
	}
	return nil
}

// add stores a parameter, but refuses text that the database cannot store.
func (c *call) add(name, value string) error {
	if !api.Storable(name) || !api.Storable(value) {
		return malformedf("Parameter %.100q holds a NUL byte, or is not UTF-8 text.", name)
	}
	c.form.Add(name, value)
	return nil
}

func (c *call) readParts() error {
	c.r.Body = http.MaxBytesReader(c.w, c.r.Body, archive.MaxSize+maxForm)
	parts, err := c.r.MultipartReader()
	// Each part counts as at least this many bytes towards maxForm, so that a body cannot hold endless empty parts.
	const partOverhead = 50
	for room := int64(maxForm); err == nil; {
		var part *multipart.Part
		if part, err = parts.NextPart(); err != nil {
			break
		}
		if part.FormName() == "file" && c.file == nil {
			err = c.receive(part)
			continue
		}
		var value []byte
		if value, err = io.ReadAll(io.LimitReader(part, room)); err != nil {
			break
		}
		room -= int64(len(value) + len(part.FormName()) + partOverhead)
		if room < 0 {
			return unreadable(&http.MaxBytesError{Limit: maxForm})
		}
		if err := c.add(part.FormName(), string(value)); err != nil {
			return err
		}
	}
	// Only a bare io.EOF is the proper end. A truncated body gives an error that wraps io.EOF.
	if err == io.EOF { //nolint:errorlint // See above.
		return nil
	}
	return unreadable(err)
}

// receive buffers the archive on disk even for an anonymous sender, because the session's id may follow in a later
// part.
func (c *call) receive(part *multipart.Part) error {
	if known, _ := c.useSession(); known { // identify tries again later, and reports any error.
		// This fails only if there is no connection to time out.
		_ = http.NewResponseController(c.w).SetReadDeadline(time.Now().Add(uploadTimeout))
	} else {
		if err := c.anonymousUploads.Acquire(c.ctx, 1); err != nil {
			return err
		}
		c.cleanups = append(c.cleanups, func() { c.anonymousUploads.Release(1) })
	}
	content, err := archive.Receive(part)
	if err != nil {
		return err
	}
	c.cleanups = append(c.cleanups, func() { content.Close() })
	mediaType, _, _ := mime.ParseMediaType(part.Header.Get("Content-Type"))
	c.file = &uploadedFile{name: part.FileName(), mediaType: mediaType, content: content}
	return nil
}

// unreadable turns an error from reading the body into a client error, unless the server's own disk has failed.
func unreadable(err error) error {
	if _, ours := errors.AsType[*os.PathError](err); ours {
		return err
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return failWith(http.StatusRequestEntityTooLarge, "The request is larger than %s.", humanize.IBytes(uint64(tooLarge.Limit)))
	}
	return failWith(http.StatusBadRequest, "The request did not arrive whole: %v", err)
}
