package step

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
)

const (
	maxBodyText  = mebibyte
	maxBodyJSON  = 8 * mebibyte
	maxRedirects = 10
	// checkPatience keeps a silent server from holding a worker slot for as long as the sensor may wait.
	checkPatience = time.Minute
)

func (j *job) callHTTP(ctx context.Context) error {
	request, err := newHTTPRequest(ctx, j.input)
	if err != nil {
		return err
	}
	expected, err := expectedStatuses(j.input)
	if err != nil {
		return err
	}
	saveTo := ""
	if j.input.has("save_to") {
		if saveTo, err = filesys.LocalPath(j.input.text("save_to")); err != nil {
			return fmt.Errorf("save_to: %w", err)
		}
	}
	call := request.Method + " " + shownURL(request.URL)
	client := j.httpClient(expected)
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // The outer error quotes the URL.
	}
	if err != nil {
		return notYetError{fmt.Errorf("%s: %w; check url, and that the server runs", call, err)}
	}
	defer response.Body.Close()

	j.outputs["status"] = response.StatusCode
	status := strings.TrimSpace(fmt.Sprintf("%d %s", response.StatusCode, http.StatusText(response.StatusCode)))
	head, err := io.ReadAll(io.LimitReader(response.Body, maxBodyJSON+1))
	if err != nil {
		return notYetError{fmt.Errorf("%s: the response (%s) broke off: %w", call, status, err)}
	}
	text := j.setBody(head)
	if !expected.allow(response.StatusCode) {
		said := dag.Shorten(strings.Join(strings.Fields(hideCredentials(text, request)), " "), 300)
		return notYetError{errors.New(strings.TrimSuffix(fmt.Sprintf("%s gave %s, not %s: %s", call, status, expected, said), ": "))}
	}
	j.logf("%s gave %s", call, status)
	if saveTo == "" {
		return nil
	}
	size, err := saveFile(saveTo, io.MultiReader(bytes.NewReader(head), response.Body))
	if _, local := errors.AsType[*fs.PathError](err); local {
		return fmt.Errorf("save_to: %w", err)
	} else if err != nil {
		return notYetError{fmt.Errorf("%s: the response was not saved: %w", call, err)}
	}
	j.logf("saved %s to %s", dag.Count(int(size), "byte"), saveTo)
	return nil
}

func (j *job) httpClient(expected statusCodes) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if j.check {
		transport.ResponseHeaderTimeout = checkPatience
	}
	return &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if expected.allow(next.Response.StatusCode) {
			return http.ErrUseLastResponse
		}
		if len(earlier) > maxRedirects {
			return fmt.Errorf("there were more than %d redirects", maxRedirects)
		}
		next.Header.Del("Referer")
		// The client itself holds back only the well-known credentials.
		if first := earlier[0].URL; next.URL.Host != first.Host || first.Scheme == "https" && next.URL.Scheme != "https" {
			for name := range next.Header {
				if mayHoldCredential(name) {
					next.Header.Del(name)
				}
			}
		}
		j.logf("redirected to %s %s", next.Method, shownURL(next.URL))
		return nil
	}}
}

// setBody makes outputs of the start of a body, and returns it if it is text.
func (j *job) setBody(head []byte) string {
	if bytes.IndexByte(head, 0) >= 0 {
		j.logf(`the output "body" is left out: the response is not text`)
		return ""
	}
	text := strings.TrimPrefix(string(head), "\uFEFF")
	if len(head) > maxBodyJSON {
		j.logf(`there is no output "json" for a response of over %d MiB: use save_to`, maxBodyJSON/mebibyte)
	} else if value, ok := parseJSON(text); ok {
		j.outputs["json"] = value
	}
	if len(text) > maxBodyText {
		j.logf(`the output "body" holds only the first %d MiB of the response`, maxBodyText/mebibyte)
	}
	j.outputs["body"] = strings.ToValidUTF8(text[:min(len(text), maxBodyText)], "\uFFFD")
	return text
}

// saveFile shows no half-written file under path, for which another task may be waiting.
func saveFile(path string, content io.Reader) (int64, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		// A link, a pipe or a device is written to, not replaced.
		return writeFile(path, content)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return 0, err
	}
	temporary := filesys.TemporarySibling(path)
	defer os.Remove(temporary)
	size, err := writeFile(temporary, content)
	if err != nil {
		return 0, err
	}
	return size, os.Rename(temporary, path)
}

func writeFile(path string, content io.Reader) (int64, error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(file, content)
	return size, errors.Join(err, file.Close())
}
