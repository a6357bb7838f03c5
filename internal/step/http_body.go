package step

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

const (
	maxBodyText = stepio.Mebibyte
	maxBodyJSON = 8 * stepio.Mebibyte
)

// decompressed undoes a response's Content-Encoding, unless save_to has the extension of that format, such as .gz.
func decompressed(response *http.Response, saveTo string) (io.ReadCloser, error) {
	const lookAhead = 4096
	body := bufio.NewReaderSize(response.Body, lookAhead)
	encoding, extension := strings.ToLower(response.Header.Get("Content-Encoding")), strings.ToLower(filepath.Ext(saveTo))
	if encoding == "" {
		return io.NopCloser(body), nil
	}
	start, err := body.Peek(lookAhead)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("the response broke off: %w", err)
	case len(start) == 0:
		return io.NopCloser(body), nil
	}
	var content io.ReadCloser
	switch encoding {
	case "gzip", "x-gzip":
		if (extension == ".gz" || extension == ".tgz" || extension == ".gzip") && !holdsGzip(start) {
			return verifiedGzip(body), nil
		}
		content, err = gzip.NewReader(body)
	case "deflate":
		content, err = zlib.NewReader(body)
	case "br", "zstd":
		if extension != map[string]string{"br": ".br", "zstd": ".zst"}[encoding] {
			return nil, fmt.Errorf("its Content-Encoding %s cannot be undone: take it out of Accept-Encoding", encoding)
		}
		fallthrough
	default:
		// Object stores repeat whatever an uploader has put in this header, such as UTF-8, so unknown values are
		// ignored.
		return io.NopCloser(body), nil
	}
	if err != nil {
		return nil, fmt.Errorf("its body is not %s, as Content-Encoding says: %w", encoding, err)
	}
	return content, nil
}

// holdsGzip reports whether gzip data is a .gz file that the server has compressed once more.
func holdsGzip(start []byte) bool {
	outer, err := gzip.NewReader(bytes.NewReader(start))
	if err == nil {
		_, err = gzip.NewReader(outer)
	}
	return err == nil
}

// verifiedGzip passes on gzip data as it is, and fails at the end unless it was whole.
func verifiedGzip(data io.Reader) io.ReadCloser {
	passed, pass := io.Pipe()
	go func() {
		content, err := gzip.NewReader(io.TeeReader(data, pass))
		if err == nil {
			_, err = io.Copy(io.Discard, content)
		}
		pass.CloseWithError(err)
	}()
	return passed
}

// setBody makes the outputs body and json from the first bytes of a response, and returns the text. An output is whole
// or absent, so that a template cannot mistake a part for all of it.
func (j *job) setBody(head []byte, contentType string) string {
	if len(head) > maxBodyJSON {
		j.logf(`there are no outputs "body" and "json" for a response of over %d MiB: use save_to`, maxBodyJSON/stepio.Mebibyte)
		return ""
	}
	text, err := decodeText(head, contentType)
	if err != nil {
		j.logf(`the output "body" is left out: %v`, err)
		return ""
	}
	if value, ok := stepio.ParseJSON(text); ok {
		j.outputs["json"] = value
	}
	if len(text) > maxBodyText {
		j.logf(`the output "body" is left out: it holds at most %d MiB; use save_to`, maxBodyText/stepio.Mebibyte)
	} else {
		j.outputs["body"] = text
	}
	return text
}

// declaredCharset finds the charset that an XML or HTML document declares.
var declaredCharset = lazy.Regexp(`(?i)<(?:\?xml[^>]*encoding|meta[^>]*charset)=["']?([\w-]+)`)

// decodeText takes the charset from a byte order mark, else from the header, else from the document. It fails where it
// would have to replace a character.
func decodeText(body []byte, contentType string) (string, error) {
	const declarationWithin = 1024
	charset := charsetOf(contentType)
	if match := declaredCharset().FindSubmatch(body[:min(len(body), declarationWithin)]); charset == "" && match != nil && !utf8.Valid(body) {
		charset = string(match[1])
	}
	var decoder transform.Transformer = transform.Nop
	// ASCII is a part of UTF-8, and htmlindex would take it for Windows-1252.
	isUTF8 := strings.HasSuffix(strings.ToLower(charset), "ascii") && utf8.Valid(body)
	if encoding, err := htmlindex.Get(charset); err == nil && encoding != unicode.UTF8 && !isUTF8 {
		decoder = encoding.NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(decoder), body)
	replacement := []byte(string(utf8.RuneError))
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return "", errors.New("the response is not text")
	case err != nil || !utf8.Valid(text) || bytes.Count(text, replacement) > bytes.Count(body, replacement):
		return "", fmt.Errorf("the response is not text in %.40q", cmp.Or(charset, "UTF-8"))
	default:
		return string(text), nil
	}
}

func charsetOf(contentType string) string {
	_, parameters, _ := mime.ParseMediaType(contentType)
	return parameters["charset"]
}

// encodeText gives the body of a request the charset that its Content-Type names.
func encodeText(text, contentType string) (string, error) {
	charset := charsetOf(contentType)
	if charset == "" {
		return text, nil
	}
	encoding, err := htmlindex.Get(charset)
	if err == nil {
		text, err = encoding.NewEncoder().String(text)
	}
	if err != nil {
		return "", fmt.Errorf("the body cannot be written in the charset %.40q of Content-Type: use utf-8", charset)
	}
	return text, nil
}

// isUnfinishedJSON reports whether a JSON body ends too early. Nothing else shows that a body without a stated length
// has broken off.
func isUnfinishedJSON(response *http.Response, text string) bool {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return response.StatusCode != http.StatusPartialContent && (mediaType == "application/json" || strings.HasSuffix(mediaType, "+json")) &&
		errors.Is(json.NewDecoder(strings.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// saveFile writes to a temporary file and renames it, since another task may be waiting for path to appear.
func saveFile(path string, content io.Reader) (int64, error) {
	// If path is a symbolic link, the link is kept and the file that it points to is replaced.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := fs.FileMode(0o666)
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		// A pipe or a device is written to, not replaced.
		return writeFile(path, mode, content)
	} else if err == nil {
		// The new file gets the mode of the old one, so that a private file stays private.
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return 0, err
	}
	temporary := filesys.TemporarySibling(path)
	defer os.Remove(temporary)
	size, err := writeFile(temporary, mode, content)
	if err != nil {
		return 0, err
	}
	return size, os.Rename(temporary, path)
}

func writeFile(path string, mode fs.FileMode, content io.Reader) (int64, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(file, content)
	return size, errors.Join(err, file.Close())
}
