package api

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

const (
	// maxBody is large because a run's parameter may be a long list. Routes without sign-in get maxPublicBody.
	maxBody       = 16 << 20
	maxPublicBody = 64 << 10
	// uploadTimeout is how long an archive may take to arrive.
	uploadTimeout = 10 * time.Minute
)

// readJSON is middleware that reads the body before huma does, because huma answers a truncated body with 500. The body
// is taken as JSON whatever its Content-Type, and an empty body as an empty object.
func readJSON(limit int64) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		body, err := io.ReadAll(http.MaxBytesReader(w, cmp.Or(r.Body, io.ReadCloser(http.NoBody)), limit))
		switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
		case tooLarge:
			NewProblem(http.StatusRequestEntityTooLarge, "the body is larger than %s", humanize.IBytes(uint64(limit))).Write(w)
		case errors.Is(err, os.ErrDeadlineExceeded):
			NewProblem(http.StatusRequestTimeout, "the body did not arrive in time").Write(w)
		case err != nil:
			NewProblem(http.StatusBadRequest, "the body did not arrive whole: %v", err).Write(w)
		case !utf8.Valid(body):
			NewProblem(http.StatusBadRequest, "the body is not UTF-8 text").Write(w)
		default:
			if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))); len(body) == 0 {
				body = []byte("{}")
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			r.Header.Set("Content-Type", "application/json")
			next(ctx)
		}
	}
}

// Upload is the input of Deploy, whose body is a zip archive.
type Upload struct{ ops.Upload }

// Resolve implements huma.Resolver, so that the archive is streamed and not read into memory.
func (u *Upload) Resolve(ctx huma.Context) []error { return openArchive(ctx, &u.Archive) }

func openArchive(ctx huma.Context, body *io.Reader) []error {
	*body = ctx.BodyReader()
	r, w := humago.Unwrap(ctx)
	if r.ContentLength > archive.MaxSize {
		return []error{NewProblem(http.StatusRequestEntityTooLarge, "the archive is more than %s", humanize.IBytes(archive.MaxSize))}
	}
	// Setting the deadline fails only for an in-process request, which has no connection to time out.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout))
	return nil
}

// Storable reports whether both Postgres and SQLite can store text: it must be UTF-8 without NUL bytes.
func Storable(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

// unstorableField returns the name of the first field of an input whose text is not Storable, or "".
func unstorableField(value reflect.Value, name string) (field string) {
	switch value.Kind() {
	case reflect.String:
		if !Storable(value.String()) {
			return name
		}
	case reflect.Pointer:
		return unstorableField(value.Elem(), name)
	case reflect.Slice:
		for i := 0; field == "" && i < value.Len(); i++ {
			field = unstorableField(value.Index(i), name)
		}
	case reflect.Struct:
		for i := 0; field == "" && i < value.NumField(); i++ {
			tag := value.Type().Field(i).Tag
			inJSON, _, _ := strings.Cut(tag.Get("json"), ",")
			field = unstorableField(value.Field(i), cmp.Or(tag.Get("path"), tag.Get("query"), inJSON, name))
		}
	default:
	}
	return field
}
