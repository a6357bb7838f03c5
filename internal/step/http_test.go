package step

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_ = json.NewEncoder(w).Encode(object{
		"method": r.Method, "uri": r.RequestURI, "host": r.Host, "body": string(body),
		"type": r.Header.Get("Content-Type"), "key": r.Header.Get("X-Key"), "id": 9007199254740993,
	})
}

func TestHTTPRequests(t *testing.T) {
	url := serve(t, echo)
	for _, test := range []struct{ in, want object }{
		{object{}, object{"method": "GET", "uri": "/p?z=a%20b", "type": "", "id": 9007199254740993}},
		{object{"query": object{"a": list{1, "&="}, "b": true}}, object{"uri": "/p?z=a%20b&a=1&a=%26%3D&b=true"}},
		{object{"json": object{"n": 9007199254740993}}, object{"method": "POST", "type": "application/json", "body": `{"n":9007199254740993}`}},
		{object{"body": "Ü", "headers": object{"Content-Type": "text/csv; charset=utf-16le"}}, object{"body": "\uFFFD\x00"}},
		{object{"json": nil}, object{"method": "POST", "body": "null"}},
		{
			object{"method": "put", "body": "a,b", "expect": "200", "headers": object{"content-type": "text/csv", "X-Key": 7, "Host": "reports"}},
			object{"method": "PUT", "type": "text/csv", "body": "a,b", "key": "7", "host": "reports"},
		},
	} {
		test.in["url"] = url + "/p?z=a b"
		outputs := task(t, dag.HTTPStep, test.in).succeeded(t)
		assert.Equal(t, 200, outputs["status"])
		assert.Subset(t, outputs["json"], test.want)
	}
	assert.Subset(t, task(t, dag.HTTPStep, object{"url": url + "/é b/a%2Fb"}).succeeded(t)["json"], object{"uri": "/%C3%A9%20b/a%2Fb"})
}

func TestHTTPFailuresKeepCredentials(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "unknown token\n"+strings.TrimPrefix(r.Header.Get("X-Key"), "Bearer "), http.StatusForbidden)
	})
	in := object{"url": strings.Replace(url, "//", "//ann:s3cret1@", 1) + "/p?key=s3cret2", "headers": object{"X-Key": "Bearer s3cret3"}}
	failed := task(t, dag.HTTPStep, in)
	reason := "GET " + url + "/p gave 403 Forbidden, not 2xx: unknown token ***"
	assert.Equal(t, outcome{Result{State: Failed, Reason: reason, Excerpt: "GET " + url + "/p gave 403 Forbidden, not 2xx: ...", ExitCode: 1}, reason + "\n", object{"status": 403, "body": "unknown token\ns3cret3\n"}}, failed)
	sensor(t, dag.HTTPStep, in).ended(t, NotYet, "gave 403")
	sensor(t, dag.HTTPStep, object{"url": url, "expect": list{200, "403"}}).succeeded(t)

	for _, test := range []struct {
		in     object
		state  State
		reason string
	}{
		{object{"url": "http://ann:s3cret@" + closedAddress(t) + "/?key=s3cret"}, NotYet, "connection refused"},
		{object{"url": "http://" + closedAddress(t) + "/s3cret@host"}, NotYet, "connection refused"},
		{object{"url": "http://ann:s3cret/x@host"}, Failed, "url cannot be read"},
		{object{"url": url, "headers": object{"X-Key": "s3cret\r\nX-Admin: 1"}}, Failed, "the header X-Key holds a line break"},
		{object{"url": url, "method": "GET /"}, Failed, "method is"},
		{object{"url": url, "expect": "ok"}, Failed, `expect holds "ok"`},
		{object{"url": url, "save_to": ""}, Failed, "save_to: the path is empty"},
	} {
		o := sensor(t, dag.HTTPStep, test.in)
		o.ended(t, test.state, test.reason)
		assert.NotContains(t, o.log, "s3cret")
	}
}

func TestHTTPFailuresQuoteWhatIsNoCredential(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.UserAgent()+" sent "+r.Header.Get("Content-Type")+" for "+r.Header.Get("Accept"), http.StatusUnsupportedMediaType)
	})
	task(t, dag.HTTPStep, object{"url": url, "json": 1, "headers": object{"accept": "text/csv"}}).
		ended(t, Failed, "tideway sent application/json for text/csv")
}

func TestHTTPRedirects(t *testing.T) {
	elsewhere := serve(t, echo)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to, ok := map[string]string{"/here": "/echo", "/away": elsewhere, "/loop": "/loop"}[r.URL.Path]; ok {
			http.Redirect(w, r, to, http.StatusFound)
		} else {
			echo(w, r)
		}
	})
	for path, key := range map[string]string{"/here": "k", "/away": ""} {
		assert.Subset(t, task(t, dag.HTTPStep, object{"url": url + path, "headers": object{"X-Key": "k"}}).succeeded(t)["json"], object{"key": key})
	}
	assert.Equal(t, 302, task(t, dag.HTTPStep, object{"url": url + "/away", "expect": 302}).succeeded(t)["status"])
	task(t, dag.HTTPStep, object{"url": url + "/loop"}).ended(t, Failed, "more than 10 redirects")
}

func TestARedirectLosesNoRequest(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if status, err := strconv.Atoi(r.URL.Path[1:]); err == nil {
			http.Redirect(w, r, r.URL.Query().Get("to"), status)
		} else {
			echo(w, r)
		}
	})
	call := func(method, path string) outcome {
		return task(t, dag.HTTPStep, object{"url": url + path, "method": method, "body": "rows"})
	}
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE", "GET"} {
		for _, path := range []string{"/301?to=/new", "/302?to=/new", "/307?to=/302?to=/new"} {
			call(method, path).ended(t, Failed, "/new, which does not say that the request was carried out")
		}
		for _, path := range []string{"/307?to=/new", "/308?to=/new"} {
			assert.Subset(t, call(method, path).succeeded(t)["json"], object{"method": method, "body": "rows"})
		}
		assert.Subset(t, call(method, "/303?to=/302?to=/result").succeeded(t)["json"], object{"method": "GET", "uri": "/result"})
	}
	assert.Equal(t, 302, task(t, dag.HTTPStep, object{"url": url + "/302?to=/done", "method": "POST", "expect": 302}).succeeded(t)["status"])
	for _, path := range []string{"/302?to=/login", "/303?to=/users/sign_in", "/307?to=/accounts/Login/", "/303?to=/idp?SAMLRequest=x"} {
		call("POST", path).ended(t, Failed, "the sign-in page")
		task(t, dag.HTTPStep, object{"url": url + path}).ended(t, Failed, "the sign-in page")
	}
	task(t, dag.HTTPStep, object{"url": url + "/login"}).succeeded(t)
}

func TestCookiesFollowRedirects(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "7"})
			http.Redirect(w, r, "/data", http.StatusFound)
		}
		_, _ = fmt.Fprint(w, r.Header.Get("Cookie"))
	})
	assert.Equal(t, "own=1; session=7", task(t, dag.HTTPStep, object{"url": url, "headers": object{"Cookie": "own=1"}}).succeeded(t)["body"])
}

func TestTokensInAURLAreNotLogged(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/start" {
			http.Redirect(w, r, "/signed/Xq3s3cretT0k?sig=s3cret", http.StatusFound)
		} else {
			http.Error(w, "cannot GET "+r.RequestURI, http.StatusNotFound)
		}
	})
	for path, shown := range map[string]string{
		"/services/T024BE7LD/s3cretXXXXXXXX": "/services/***/***", "/api/v2/daily-sales/2026-01-05.csv?key=s3cret": "/api/v2/daily-sales/2026-01-05.csv",
		"/start": "/start",
	} {
		o := task(t, dag.HTTPStep, object{"url": url + path})
		o.ended(t, Failed, "GET "+url+shown+" gave 404")
		assert.NotContains(t, o.log, "s3cret")
	}
}

func TestCharsets(t *testing.T) {
	for _, test := range []struct {
		contentType, body string
		want              dag.Value
	}{
		{"text/plain; charset=iso-8859-1", "Gr\xfc\xdfe", "Grüße"},
		{`text/csv; charset="Windows-1251"`, "\xc4\xe0", "Да"},
		{"text/plain; charset=shift_jis", "\x94\x84", "売"},
		{"text/csv; charset=US-ASCII", "Grüße", "Grüße"},
		{"text/plain; charset=utf-16be", "\x00a", "a"},
		{"text/plain", "\xff\xfea\x00", "a"},
		{"text/plain; charset=unheard-of", "\xef\xbb\xbfé\uFFFD", "é\uFFFD"},
		{"text/xml", "<?xml encoding='latin1'?>\xe9", "<?xml encoding='latin1'?>é"},
		{"text/plain", "Gr\xfc\xdfe", nil},
		{"text/plain; charset=shift_jis", "\x94", nil},
	} {
		j := &job{log: io.Discard, outputs: object{}}
		j.setBody([]byte(test.body), test.contentType)
		assert.Equal(t, test.want, j.outputs["body"], test.contentType)
	}
}

func TestContentEncoding(t *testing.T) {
	zip := func(text string) string {
		var zipped strings.Builder
		w := gzip.NewWriter(&zipped)
		_, _ = io.WriteString(w, text)
		require.NoError(t, w.Close())
		return zipped.String()
	}
	const rows = "a,b\n"
	bodies := map[string]string{"/once": zip(rows), "/twice": zip(zip(rows)), "/cut": zip(rows)[:15], "/empty": ""}
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.WriteString(w, bodies[r.URL.Path])
	})
	t.Chdir(t.TempDir())
	for _, test := range [][3]string{{"/once", "x.csv", rows}, {"/once", "x.csv.gz", zip(rows)}, {"/twice", "y.csv.gz", zip(rows)}, {"/empty", "z", ""}} {
		task(t, dag.HTTPStep, object{"url": url + test[0], "save_to": test[1]}).succeeded(t)
		assert.Equal(t, test[2], contentOf(t, test[1]), test)
	}
	assert.Equal(t, rows, task(t, dag.HTTPStep, object{"url": url + "/once", "headers": object{"Accept-Encoding": "gzip, deflate"}}).succeeded(t)["body"])
	for _, name := range []string{"cut.csv", "cut.csv.gz"} {
		task(t, dag.HTTPStep, object{"url": url + "/cut", "save_to": name}).ended(t, Failed, "broke off")
		assert.NoFileExists(t, name)
	}
}

func TestHTTPBodies(t *testing.T) {
	large := strings.Repeat("x", maxBodyJSON+100)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/binary":
			_, _ = fmt.Fprint(w, "PK\x00\xff")
		case "/broken":
			w.Header().Set("Content-Length", fmt.Sprint(len(large)+1))
			_, _ = fmt.Fprint(w, large)
		case "/long":
			_, _ = fmt.Fprint(w, large[:maxBodyText+1])
		case "/unfinished":
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprint(w, `{"rows": [1, 2`)
		case "/part":
			w.WriteHeader(http.StatusPartialContent)
		case "/large":
			_, _ = fmt.Fprint(w, large)
		default:
			http.NotFound(w, r)
		}
	})
	path := filepath.Join(t.TempDir(), "new", "data")
	outputs := task(t, dag.HTTPStep, object{"url": url + "/large", "save_to": path}).succeeded(t)
	assert.Equal(t, object{"status": 200}, outputs)
	assert.Equal(t, object{"status": 200}, task(t, dag.HTTPStep, object{"url": url + "/long"}).succeeded(t))
	task(t, dag.HTTPStep, object{"url": url + "/broken"}).ended(t, Failed, "broke off")
	task(t, dag.HTTPStep, object{"url": url + "/unfinished"}).ended(t, Failed, "its JSON is unfinished")
	task(t, dag.HTTPStep, object{"url": url + "/part"}).ended(t, Failed, "only a part")
	assert.Len(t, contentOf(t, path), len(large))

	assert.Equal(t, object{"status": 200}, task(t, dag.HTTPStep, object{"url": url + "/binary", "save_to": path}).succeeded(t))
	task(t, dag.HTTPStep, object{"url": url + "/broken", "save_to": path}).ended(t, Failed, "was not saved")
	task(t, dag.HTTPStep, object{"url": url + "/none", "save_to": path}).ended(t, Failed, "404")
	assert.Equal(t, "PK\x00\xff", contentOf(t, path))
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestAStoppedCheckFails(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		stop()
		<-r.Context().Done()
	})
	perform(ctx, t, Request{Name: dag.HTTPStep, Check: true, Input: object{"url": url}}).ended(t, Failed, "the http step was stopped")
}
