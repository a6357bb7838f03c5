package server

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime/multipart"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

// TestNoBadInputFailsTheServer puts odd values in each place of each request in turn. Postgres is the stricter database.
func TestNoBadInputFailsTheServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.Postgres(t), nil)
	admin := r.populate()[holder{role: models.RoleAdmin}]
	texts := []string{"\x00", "\xff", "'; DROP TABLE dags; --", strings.Repeat("é", 9000), "-1", "9223372036854775807", "0000-00-00", "9999-12-31", "0001-01-01", "%", "a/b"}
	values := []any{nil, -1, 1 << 40, 1e300, true, []any{nil}, []any{"\x00"}, map[string]any{"\x00": "\x00"}, ""}
	for _, text := range texts {
		values = append(values, text)
	}
	try := func(line, body string) {
		if got := r.call(admin, line, body); got.status != http.StatusOK {
			require.Less(t, got.status, http.StatusInternalServerError, "%.300q %.300q", line, body)
			r.problemIn(got)
		}
	}
	queries := queryNames(r)
	all := steps()
	// Requests that delete come last, so that the others still find the fixture.
	for _, id := range slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Or(cmp.Compare(all[b].line, all[a].line), cmp.Compare(a, b)) }) {
		s := all[id]
		path, _, _ := strings.Cut(s.line, "?")
		parts := strings.Split(path, "/")
		for _, text := range texts {
			for i := 1; i < len(parts) && id != "metrics"; i++ {
				try(strings.Join(slices.Replace(slices.Clone(parts), i, i+1, url.PathEscape(text)), "/"), s.body)
			}
			for _, name := range queries[id] {
				try(path+"?"+url.Values{name: {text}}.Encode(), s.body)
			}
		}
		var fields map[string]any
		if json.Unmarshal([]byte(s.body), &fields) != nil || id == "set-password" {
			continue
		}
		for _, body := range []string{"{", "[]", "null", `"x"`, "\xff", strings.Repeat("[", 20_000)} {
			try(s.line, body)
		}
		for name := range fields {
			for _, value := range values {
				changed := maps.Clone(fields)
				changed[name] = value
				try(s.line, string(must(json.Marshal(changed))(r)))
			}
		}
	}
}

func queryNames(r *rig) map[string][]string {
	type operation struct {
		ID         string `json:"operationId"`
		Parameters []struct{ Name, In string }
	}
	names := map[string][]string{}
	for _, methods := range get[struct {
		Paths map[string]map[string]operation
	}](r, nil, "GET openapi.json", "").Paths {
		for _, op := range methods {
			for _, parameter := range op.Parameters {
				if parameter.In == "query" {
					names[op.ID] = append(names[op.ID], parameter.Name)
				}
			}
		}
	}
	return names
}

func TestARefusalNamesTheField(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("sales", "daily.yaml", salesFile)
	admin := r.user("boss", "", models.RoleAdmin)
	for _, c := range []struct{ line, body, field string }{
		{"GET runs?limit=5000", "", "limit"},
		{"GET runs?state=nope", "", "state"},
		{"GET runs?stat=failed", "", "stat"},
		{"GET runs?cursor=abc", "", "cursor"},
		{"GET runs?from=soon", "", "from"},
		{"GET dags/%00", "", "dag_id"},
		{"POST " + salesDag + "/runs", `{"date":5}`, "date"},
		{"POST " + salesDag + "/runs", `{"param":{}}`, "param"},
		{"POST " + salesDag + "/runs", `{"params":{"other":1}}`, "params"},
		{"POST " + salesDag + "/runs", `{"run_id":"a b"}`, "run_id"},
		{"POST users", `{"name":"bob","password":"hunter2"}`, "password"},
		{"POST users", `{"name":"bob","password":["hunter2"]}`, "password"},
		{"PUT secrets/s", `{"value":"abc"}`, "value"},
	} {
		got := r.call(admin, c.line, c.body)
		require.Equal(t, http.StatusUnprocessableEntity, got.status, "%s: %s", c.line, got.body)
		assert.Equal(t, c.field, r.problemIn(got).Errors[0].Field, c.line)
		assert.NotContains(t, got.body, "hunter2")
	}
	r.refused(http.StatusNotFound, admin, "GET nothing", "")
	r.refused(http.StatusMethodNotAllowed, admin, "PUT dags", "")
	r.refused(http.StatusBadRequest, admin, "PUT vars/v", `{"value":`)
	r.refused(http.StatusRequestEntityTooLarge, nil, "POST session", strings.Repeat(" ", 100_000))
	r.refused(http.StatusNotFound, nil, "POST callbacks/unknown", "")
}

func TestABodyThatBreaksOffIsTheClientsFault(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	admin := r.user("boss", "", models.RoleAdmin)
	for request, status := range map[string]int{
		"PUT /api/v1/vars/v HTTP/1.1\r\nContent-Length: 100":                     http.StatusBadRequest,
		"POST /api/v1/projects/p/versions HTTP/1.1\r\nContent-Length: 100":       http.StatusUnprocessableEntity,
		"POST /api/v1/projects/p/versions HTTP/1.1\r\nContent-Length: 999999999": http.StatusRequestEntityTooLarge,
	} {
		conn := must(net.Dial("tcp", strings.TrimPrefix(r.url, "http://")))(r)
		fmt.Fprintf(conn, "%s\r\nHost: tideway\r\nAuthorization: %s\r\n\r\n{", request, admin["Authorization"])
		require.NoError(t, conn.(*net.TCPConn).CloseWrite())
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		assert.Equal(t, status, response.StatusCode, request)
		require.NoError(t, errors.Join(response.Body.Close(), conn.Close()))
	}
}

func TestTextThatNoDatabaseTakesIsRefusedInForms(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.Postgres(t), nil)
	admin := r.user("boss", "", models.RoleAdmin)
	for _, name := range []string{"a\x00", "a\xff"} {
		signIn := url.Values{"user": {name}, "password": {"hunter2!"}}.Encode()
		assert.Equal(t, http.StatusUnauthorized, r.call(nil, "POST /sign-in", signIn).status, "user %q", name)

		var body strings.Builder
		form := multipart.NewWriter(&body)
		require.NoError(t, errors.Join(form.WriteField("project", name), form.WriteField("archive", ""), form.Close()))
		got := r.call(admin.with("Content-Type", form.FormDataContentType()), "POST /forecast", body.String())
		assert.Equal(t, http.StatusUnprocessableEntity, got.status, "project %q", name)
	}
}
