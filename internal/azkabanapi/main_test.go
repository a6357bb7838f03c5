package azkabanapi_test

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap/zaptest"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/server"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

const (
	webURL    = "https://tideway.example/base"
	maxQueued = 3
)

var (
	// began is 18:00 on a Monday in the site's zone.
	began   = time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
	salesID = strconv.FormatInt(azkaban.ProjectID("sales"), 10)
)

// salesFiles define two flows, daily and write. In daily, extract comes before side and the embedded flow load.
var salesFiles = []string{
	"extract.job", "type=command\ncommand=true\nretries=1\nretry.backoff=60000",
	"side.job", "type=command\ncommand=true\ndependencies=extract",
	"load.job", "type=flow\nflow.name=write\ndependencies=extract",
	"daily.job", "type=noop\ndependencies=side,load",
	"check.job", "type=command\ncommand=true",
	"write.job", "type=command\ncommand=true\ndependencies=check",
}

// rig is a server with the project sales. No scheduler or worker runs: the rig's methods play their parts.
type rig struct {
	*testing.T
	// ctx carries an admin as its actor.
	ctx       context.Context
	store     *store.Store
	ops       *ops.Ops
	languages dag.Languages
	web, ajax http.Handler
	elapsed   atomic.Int64
	worker    *models.Worker
	// admin may do anything, and stranger nothing.
	admin, stranger client
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	return rigOn(t, filepath.Join(t.TempDir(), "tideway.db"))
}

func onBothDatabases(t *testing.T, test func(r *rig)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(newRig(t)) })
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(rigOn(t, testenv.Postgres(t)))
	})
}

func rigOn(t *testing.T, database string) *rig {
	t.Helper()
	r, site := &rig{T: t, ctx: ops.WithActor(t.Context(), auth.Operator("root"))}, azkaban.DefaultSite()
	site.Zone = must(time.LoadLocation("Asia/Shanghai"))(r)
	r.languages = azkaban.Languages(site)
	maps.Copy(r.languages, template.Languages())
	r.store = storetest.Open(t, store.Options{URL: database, Throwaway: true, Clock: func() time.Time { return began.Add(time.Duration(r.elapsed.Load())) }})
	r.ops = ops.New(ops.Config{Store: r.store, Languages: r.languages, Formats: []dag.Format{yaml.Format{}, azkaban.Format{Site: site}}, MaxQueuedRuns: maxQueued})
	s := must(server.New(server.Config{Config: api.Config{Ops: r.ops, Site: must(api.ParseSite(webURL))(r), Log: zaptest.NewLogger(t)}}))(r)
	r.web, r.ajax = s, s.Azkaban(site.Zone)
	r.worker = &models.Worker{Name: "w1", Session: "s1", Slots: 10, Queues: []models.QueueName{models.DefaultQueue}, Lease: time.Hour}
	require.NoError(t, r.store.Workers.Register(r.ctx, r.worker, ""))
	r.admin, r.stranger = r.user("boss", models.AllProjects, models.RoleAdmin), r.user("eve", "")
	r.deploy("sales", salesFiles...)
	return r
}

func must[T any](value T, err error) func(*rig) T {
	return func(r *rig) T {
		r.Helper()
		require.NoError(r, err)
		return value
	}
}

func (r *rig) wait(duration time.Duration) { r.elapsed.Add(int64(duration)) }

// at returns the time that many seconds after began, as the API writes it.
func at(seconds int) string { return strconv.FormatInt(began.UnixMilli()+int64(seconds)*1000, 10) }

// pass does what a scheduler would do now.
func (r *rig) pass() {
	term := storetest.Lead(r, r.store)
	planner := plan.New(must(r.store.Planner.Snapshot(r.ctx))(r), r.languages, r.store.Now())
	for range 3 {
		planner.Apply(must(term.Commit(r.ctx, planner.Next(r.store.Now()), must(r.store.Planner.Changes(r.ctx))(r)))(r))
	}
}

// begin claims a job's attempt, as a worker would.
func (r *rig) begin(job models.TaskID) models.AttemptKey {
	r.Helper()
	r.pass()
	key := r.attemptOf(job)
	require.NotNil(r, must(r.store.Attempts.Claim(r.ctx, key, r.worker, "claim"))(r))
	r.pass()
	return key
}

func (r *rig) attemptOf(job models.TaskID) models.AttemptKey {
	r.Helper()
	open := must(r.store.Attempts.Open(r.ctx))(r)
	found := slices.IndexFunc(open, func(a models.Attempt) bool { return a.TaskID == job })
	require.GreaterOrEqual(r, found, 0, "job %s has no open attempt", job)
	return open[found].AttemptKey
}

// end reports an attempt's result, a second later.
func (r *rig) end(key models.AttemptKey, state models.AttemptState) {
	r.Helper()
	r.wait(time.Second)
	result := claim.Result{Attempt: key, Token: "claim", State: state, Phase: models.PhaseRun, EndedAt: r.store.Now()}
	if state == models.AttemptFailed {
		result.Reason = "exit status 1"
	}
	require.True(r, must(r.store.Attempts.Finish(r.ctx, result))(r))
	r.pass()
}

func (r *rig) succeed(jobs ...models.TaskID) {
	r.Helper()
	for _, job := range jobs {
		r.end(r.begin(job), models.AttemptSuccess)
	}
}

// zipOf returns an archive of files, given as name, content, name, content.
func zipOf(files ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for pair := range slices.Chunk(files, 2) {
		file, _ := w.Create(pair[0])
		_, _ = io.WriteString(file, pair[1])
	}
	_ = w.Close()
	return out.String()
}

func (r *rig) deploy(project models.ProjectName, files ...string) {
	r.Helper()
	must(r.ops.Projects.Deploy(r.ctx, ops.Upload{Project: project, Archive: strings.NewReader(zipOf(files...))}))(r)
}

// deployFlow makes a Flow 2.0 project with the one flow f.
func (r *rig) deployFlow(project models.ProjectName, flow string) {
	r.Helper()
	r.deploy(project, "p.project", "azkaban-flow-version: 2.0", "f.flow", flow)
}

// audited returns the audit log's actors, actions and targets, oldest first, without the rig's own set-up.
func (r *rig) audited() (lines []string) {
	for _, e := range slices.Backward(must(r.ops.Audit.List(r.ctx, ops.AuditQuery{}))(r).Items) {
		if e.Actor != "root" {
			assert.Equal(r, "192.0.2.1", e.Address)
			target, _, _ := strings.Cut(e.Target, " manual__")
			lines = append(lines, fmt.Sprint(e.Actor, " ", e.Action, " ", target))
		}
	}
	return lines
}

// client sends its session, if it has one, as a parameter.
type client struct {
	rig     *rig
	session string
	header  http.Header
}

func (r *rig) nobody() client { return client{rig: r, header: http.Header{}} }

func (r *rig) user(name models.UserName, project models.ProjectName, roles ...models.Role) client {
	must(r.ops.Users.Create(r.ctx, ops.NewUser{Name: name, Project: project, Roles: roles}))(r)
	c := r.nobody()
	c.session = string(must(r.ops.Tokens.Create(r.ctx, ops.NewToken{Name: "test", User: name}))(r).Token)
	return c
}

// allBut returns a user who has every role on sales but one, and is no admin.
func (r *rig) allBut(role models.Role) client {
	roles := []models.Role{models.RoleRead, models.RoleWrite, models.RoleExecute, models.RoleSchedule}
	return r.user("no-"+models.UserName(role), "sales", slices.DeleteFunc(roles, func(other models.Role) bool { return other == role })...)
}

func (c client) with(name, value string) client {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

func (c client) byCookie() client {
	c = c.with("Cookie", "azkaban.browser.session.id="+c.session)
	c.session = ""
	return c
}

// encode takes parameters as name=value, unescaped.
func (c client) encode(parameters []string) string {
	values := url.Values{}
	if c.session != "" {
		values.Set("session.id", c.session)
	}
	for _, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		values.Set(name, value)
	}
	return values.Encode()
}

func (c client) get(path string, parameters ...string) answer {
	return c.send(http.MethodGet, path+"?"+c.encode(parameters), "", "")
}

const formType = "application/x-www-form-urlencoded"

func (c client) post(path string, parameters ...string) answer {
	return c.send(http.MethodPost, path, formType, c.encode(parameters))
}

func (c client) manager(call string, parameters ...string) answer {
	return c.get("/manager", append([]string{"ajax=" + call, "project=sales"}, parameters...)...)
}

// executor calls /executor. Unless the parameters say otherwise, the call is about execution 1 or the flow daily.
func (c client) executor(call string, parameters ...string) answer {
	return c.get("/executor", append([]string{"ajax=" + call, "project=sales", "flow=daily", "execid=1"}, parameters...)...)
}

// sendFile puts the file before all parameters, the session included.
func (c client) sendFile(name, mediaType, content string, parameters ...string) answer {
	var body strings.Builder
	w := multipart.NewWriter(&body)
	part, _ := w.CreatePart(textproto.MIMEHeader{"Content-Disposition": {multipart.FileContentDisposition("file", name)}, "Content-Type": {mediaType}})
	_, _ = io.WriteString(part, content)
	for name, values := range must(url.ParseQuery(c.encode(parameters)))(c.rig) {
		_ = w.WriteField(name, values[0])
	}
	_ = w.Close()
	return c.send(http.MethodPost, "/manager", w.FormDataContentType(), body.String())
}

func (c client) upload(project string, files ...string) answer {
	return c.sendFile("p.zip", "application/zip", zipOf(files...), "ajax=upload", "project="+project)
}

func (c client) send(method, target, contentType, body string) answer {
	request, recorder := httptest.NewRequest(method, "http://azkaban.example"+target, strings.NewReader(body)), httptest.NewRecorder()
	request.Header = c.with("Content-Type", contentType).header
	c.rig.ajax.ServeHTTP(recorder, request)
	return answer{t: c.rig.T, status: recorder.Code, header: recorder.Header(), body: recorder.Body.String()}
}

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// is requires status 200 and exactly this body.
func (a answer) is(format string, args ...any) {
	a.t.Helper()
	assert.Equal(a.t, http.StatusOK, a.status, a.body)
	assert.JSONEq(a.t, fmt.Sprintf(format, args...), a.body)
}

// at returns the JSON at a path of keys. In a list, a key picks the item with that id.
func (a answer) at(path ...string) answer {
	a.t.Helper()
	for _, key := range path {
		var fields map[string]json.RawMessage
		var items []json.RawMessage
		if json.Unmarshal([]byte(a.body), &items) == nil {
			fields = map[string]json.RawMessage{}
			for _, item := range items {
				fields[answer{t: a.t, body: string(item)}.text("id")] = item
			}
		} else {
			require.NoError(a.t, json.Unmarshal([]byte(a.body), &fields), a.body)
		}
		require.Contains(a.t, fields, key, a.body)
		a.body = string(fields[key])
	}
	return a
}

// text is at without the quotes of a string.
func (a answer) text(path ...string) (text string) {
	a.t.Helper()
	if text = a.at(path...).body; text[0] == '"' {
		require.NoError(a.t, json.Unmarshal([]byte(text), &text))
	}
	return text
}

// fails requires an error in the format errorKey.
func (a answer) fails(text string) {
	a.t.Helper()
	assert.Equal(a.t, http.StatusOK, a.status)
	assert.Equal(a.t, text, a.text("error"))
}

// failsByStatus requires an error in the format statusKey.
func (a answer) failsByStatus(text string) {
	a.t.Helper()
	a.is(`{"status": "error", "message": %q}`, text)
}

func (a answer) isMalformed(text string) {
	a.t.Helper()
	assert.Equal(a.t, http.StatusInternalServerError, a.status)
	assert.Contains(a.t, a.header.Get("Content-Type"), "text/html")
	assert.Contains(a.t, a.body, text)
}

func (a answer) cookie(name string) *http.Cookie {
	a.t.Helper()
	cookies := (&http.Response{Header: a.header}).Cookies()
	found := slices.IndexFunc(cookies, func(c *http.Cookie) bool { return c.Name == name })
	require.GreaterOrEqual(a.t, found, 0, "no cookie %s in %v", name, a.header)
	return cookies[found]
}

// redirectsWith checks an answer whose outcome is in a cookie.
func (a answer) redirectsWith(outcome, text string) {
	a.t.Helper()
	assert.Equal(a.t, http.StatusFound, a.status)
	assert.Contains(a.t, a.cookie("azkaban."+outcome+".message").Value, text)
}
