package step

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/models"
)

// checkTimeout keeps a server that does not answer from holding a worker slot for as long as the sensor may wait.
const checkTimeout = time.Minute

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
	if j.input.Has("save_to") {
		if saveTo, err = filesys.LocalPath(j.input.Text("save_to")); err != nil {
			return fmt.Errorf("save_to: %w", err)
		}
	}
	client := j.httpClient(expected)
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if err != nil {
		return stepio.NotYet(fmt.Errorf("%s: %w; check url, and that the server runs", shownCall(request), withoutURL(err)))
	}
	defer response.Body.Close()
	return j.receive(request, response, expected, saveTo)
}

func (j *job) httpClient(expected statusCodes) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// The step decompresses by itself. The transport would also decompress a file that is to be saved as it is, and
	// would decompress nothing if the task sets Accept-Encoding.
	transport.DisableCompression = true
	if j.check {
		transport.ResponseHeaderTimeout = checkTimeout
	}
	cookies, _ := cookiejar.New(nil) // It never fails.
	return &http.Client{Transport: transport, Jar: cookies, CheckRedirect: j.redirectPolicy(expected)}
}

// withoutURL drops the parts of the client's errors that quote a URL.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if strings.Contains(err.Error(), "Location header") {
		return errors.New("the server redirects to a URL that cannot be read")
	}
	return err
}

// receive reads a response to its end, and succeeds only if it is whole and is the answer that was asked for.
func (j *job) receive(request *http.Request, response *http.Response, expected statusCodes, saveTo string) error {
	j.outputs["status"] = response.StatusCode
	gave := strings.TrimSpace(fmt.Sprintf("%s gave %d %s", shownCall(request), response.StatusCode, http.StatusText(response.StatusCode)))
	brokeOff := func(err error) error {
		return stepio.NotYet(fmt.Errorf("%s, but the response broke off: %w", gave, err))
	}
	if err := checkRedirects(request, response, expected); err != nil {
		return stepio.NotYet(fmt.Errorf("%s%w", gave, err))
	}
	body, err := decompressed(response, saveTo)
	if err != nil {
		return stepio.NotYet(fmt.Errorf("%s, but %w", gave, err))
	}
	defer body.Close()
	head, err := io.ReadAll(io.LimitReader(body, maxBodyJSON+1))
	if err != nil {
		return brokeOff(err)
	}
	text := j.setBody(head, response.Header.Get("Content-Type"))
	switch {
	case !expected.allow(response.StatusCode):
		said := dag.Shorten(strings.Join(strings.Fields(hideCredentials(text, request, response.Request)), " "), 300)
		return stepio.NotYet(models.Quotef("%s, not %s", gave, expected).Because(models.Data(said).Cause()))
	case response.StatusCode == http.StatusPartialContent && len(expected) == 0 && request.Header.Get("Range") == "":
		return stepio.NotYet(fmt.Errorf("%s, which is only a part of the answer: list 206 under expect if that is enough", gave))
	case j.outputs["json"] == nil && len(head) <= maxBodyJSON && isUnfinishedJSON(response, text):
		return brokeOff(errors.New("its JSON is unfinished"))
	}
	j.logf("%s", gave)
	if saveTo == "" {
		if _, err := io.Copy(io.Discard, body); err != nil {
			return brokeOff(err)
		}
		return nil
	}
	size, err := saveFile(saveTo, io.MultiReader(bytes.NewReader(head), body))
	if _, local := errors.AsType[*fs.PathError](err); local {
		return fmt.Errorf("save_to: %w", err)
	} else if err != nil {
		return stepio.NotYet(fmt.Errorf("%s: the response was not saved: %w", shownCall(request), err))
	}
	j.logf("saved %s to %s", dag.Count(int(size), "byte"), saveTo)
	return nil
}
